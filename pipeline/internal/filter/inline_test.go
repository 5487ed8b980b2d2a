package filter

import (
	"strings"
	"testing"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
)

// inlined runs a script of "+f", "-f", "!f" and blocks through the filter. A block lists the chain of each
// instruction, as in ".,a,ab": one in no inlined call, one in a, and one in b inside a. Each takes one tick.
func inlined(t *testing.T, script string, next func(event.Sink) event.Sink) string {
	t.Helper()
	table := &event.Table{Timing: event.Timing{End: 99}}
	_, _ = table.AddThread(event.Thread{})
	for name := 'a'; name <= 'z'; name++ {
		_, _ = table.AddMethod(event.Method{Label: event.Label{Name: string(name)}})
	}
	var events []event.Event
	var now uint64
	for word := range strings.FieldsSeq(script) {
		e := event.Event{Wall: now, CPU: now, Action: event.Run}
		if action := strings.IndexByte("+-!", word[0]); action >= 0 {
			e.Action, e.Method = event.Action(action), event.MethodID(word[1]-'a')
		} else {
			code := codeOf(word)
			e.Method = event.MethodID(table.AddCode(code))
			now += uint64(len(code.Instructions))
		}
		events = append(events, e)
	}
	stream := &eventtest.Validator{Table: table}
	filter := NewInline(next(stream), table, false)
	if err := filter.Write(events); err != nil {
		t.Fatal(err)
	}
	if err := filter.Close(); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, e := range stream.Events {
		got = append(got, eventtest.Spell(table, e)+string(rune('0'+e.CPU)))
	}
	return strings.Join(got, " ")
}

func codeOf(block string) (code event.Code) {
	for chain := range strings.SplitSeq(block, ",") {
		at := new(event.Position)
		for _, name := range strings.Trim(chain, ".") {
			at.Inlined = append(at.Inlined, event.InlinedCall{Method: event.MethodID(name - 'a')})
		}
		code.Instructions = append(code.Instructions, event.Instruction{At: at})
	}
	return code
}

func TestInlinedCallsBecomeFrames(t *testing.T) {
	for name, c := range map[string][2]string{
		"inside a block":      {"+f .,a,ab,a,. -f", "+f0 +a1 +b2 -b3 -a4 -f5"},
		"across blocks":       {"+f a a b -f", "+f0 +a0 -a2 +b2 -b3 -f3"},
		"across a real call":  {"+f a +g . -g a . -f", "+f0 +a0 +g1 -g2 -a3 -f4"},
		"in a recursive call": {"+f a +f a -f -f", "+f0 +a0 +f1 +a1 -a2 -f2 -a2 -f2"},
		"unwound":             {"+f a +g b !g . -f", "+f0 +a0 +g1 +b1 !b2 !g2 -a2 -f3"},
	} {
		if got := inlined(t, c[0], func(s event.Sink) event.Sink { return s }); got != c[1] {
			t.Errorf("%s: got %s, want %s", name, got, c[1])
		}
	}
}

func TestLaterFiltersSeeInlinedFrames(t *testing.T) {
	got := inlined(t, "+f a,b,b,. -f", func(s event.Sink) event.Sink { return NewDropBrief(s, 2) })
	if want := "+f0 +b1 -b3 -f4"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
