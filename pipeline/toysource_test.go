package pipeline_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/naming"
	"emutrace/pipeline/internal/source"
	"emutrace/symbols"
)

// toySource follows "Adding a source" in docs/architecture.md. Its trace lists the addresses of executed blocks.
type toySource struct {
	in    *source.Input
	trace string
}

func (s toySource) Read(_ context.Context, sink event.Sink) error {
	names := naming.NewNamer(s.in.Library, s.in.Table)
	m := callstack.New(s.in.Table, names, nil, sink)
	ids := map[string]callstack.BlockID{}
	function := func(name string, start uint64, endings ...isa.Ending) {
		known := symbols.Function{Name: name, Start: start, Sized: true}
		for i, ending := range endings {
			address := start + 4*uint64(i)
			id := m.Define(isa.NewBlock(address, 4, ending))
			m.Locate(id, names.LocateAs(event.Native, "toy", known, address))
			ids[strconv.FormatUint(address, 10)] = id
		}
	}
	function("main", 0, isa.Call, isa.Call, isa.Branch)
	function("recurse", 100, isa.Branch, isa.Call, isa.Return)
	function("tail", 200, isa.Branch)
	function("leaf", 300, isa.Return)

	thread := m.NewThread(event.Thread{PID: 1, Process: 1, Name: "toy"})
	m.Switch(thread)
	for _, address := range strings.Fields(s.trace) {
		id, ok := ids[address]
		if !ok {
			return diag.Damaged(fmt.Errorf("no block starts at %s", address))
		}
		thread.Enter(id)
		m.Now++
	}
	return m.Finish()
}

func TestToySourceWithCallRecursionAndTailCall(t *testing.T) {
	kind := source.Kind{Name: "toy", Open: func(in *source.Input) source.Source {
		return toySource{in: in, trace: "0 100 104 100 108 108 4 200 300 8"}
	}}
	var settings job.Settings
	library, err := settings.OpenLibrary(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	j := job.New("toy", &kind, source.Input{Library: library}, settings)
	defer j.Close()
	stream := &eventtest.Validator{Table: j.Table}
	if err := j.Stream(t.Context(), stream, 0); err != nil {
		t.Fatal(err)
	}
	var events []string
	for _, e := range stream.Events {
		events = append(events, fmt.Sprintf("%s@%d", eventtest.Spell(j.Table, e), e.Wall))
	}
	// The inner call branches to its own return address, 108, and must stay open until that block returns.
	const want = "+main@0 +recurse@1 +recurse@3 -recurse@5 -recurse@6 +tail@7 +leaf@8 -leaf@9 -tail@9 -main@10"
	if got := strings.Join(events, " "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
