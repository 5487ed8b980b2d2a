// Package stacktest runs scripts of execution through the engine, for the tests of the engine, its guests and the parsers.
package stacktest

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/stack"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/pipeline/option"
)

// Rebuild runs a parser of a text through the engine.
func Rebuild(
	in *input.Input, text string, parse func(*input.Input, io.Reader, execution.Sink) error, sink event.Sink,
) error {
	return job.Rebuild(context.Background(), in, func(_ context.Context, in *input.Input, out execution.Sink) error {
		return parse(in, strings.NewReader(text), out)
	}, sink)
}

// Check runs a script, and returns its stream. A script is the text form of an execution stream, in which each line
// ends with "|" and the frames that it opens (+), closes (-) or unwinds (!). "2:+f" is on the thread with pid 2.
//
// A place may be written by name, as in "main" or "main+8". Each new name is a function of 256 bytes in the file
// /app, which has no symbol if the name starts with "anon". After the first line, which must be the start record,
// the file is mapped into space 1, and CPU 1 begins there. Under Linux it runs thread 1, and "k.name" is in the kernel.
func Check(t *testing.T, script string) *eventtest.Validator {
	t.Helper()
	lines := strings.Split(strings.TrimSpace(script), "\n")
	var text string
	seen := 0
	for i, line := range lines {
		record, want, _ := strings.Cut(line, "|")
		text += record + "\n"
		// What a line has done is what comes before the exits that end the stream there.
		v, before := run(t, text)
		var got []string
		for _, e := range v.Events[seen:before] {
			got = append(got, spell(v.Table, e))
		}
		seen = before
		if !slices.Equal(got, strings.Fields(want)) {
			t.Fatalf("line %d, %q: got %q, want %q", i+1, strings.TrimSpace(record), got, strings.Fields(want))
		}
	}
	v, _ := run(t, text)
	return v
}

// Frames runs a script that has no frames beside it, and returns those that it opens and closes.
func Frames(t *testing.T, script string) (*event.Table, string) {
	t.Helper()
	v, _ := run(t, script)
	var all []string
	for _, e := range v.Events {
		all = append(all, spell(v.Table, e))
	}
	return v.Table, strings.Join(all, " ")
}

func spell(table *event.Table, e event.Event) string {
	if pid := table.Thread(e.Thread).PID; pid != 1 {
		return fmt.Sprint(pid, ":", eventtest.Spell(table, e))
	}
	return eventtest.Spell(table, e)
}

func run(t *testing.T, script string) (v *eventtest.Validator, beforeTheEnd int) {
	t.Helper()
	v = &eventtest.Validator{Table: new(event.Table)}
	if err := Run(v.Table, script, v); err != nil {
		t.Fatal(err)
	}
	isOfEnd := func(e event.Event) bool { return e.Rule == stack.ByEndOfTrace }
	if i := slices.IndexFunc(v.Events, isOfEnd); i >= 0 {
		return v, i
	}
	return v, len(v.Events)
}

// Run writes the calls of a script, which has no frames beside it, to a sink.
func Run(table *event.Table, script string, sink event.Sink) error {
	library, err := symbolize.Open(context.Background(), option.Symbols{}, symbolize.Sharing{})
	if err != nil {
		return err
	}
	defer library.Close()
	scan := func(_ *input.Input, text io.Reader, out execution.Sink) error { return execution.Scan(text, out) }
	return Rebuild(&input.Input{Library: library, Table: table}, Expand(script), scan, sink)
}

var place = regexp.MustCompile(`(?m)(^\s*|(?:target|address|at|resume)=)([A-Za-z_][\w.]*)(?:\+(\d+))?(\s|$)`)

// Expand returns the plain text form of a script.
func Expand(script string) string {
	const firstAddress, functionBytes = 0x10000, 0x100
	const kernelAddress, kernelFunctionBytes = 0xffff800000000000, 0x800
	start, rest, _ := strings.Cut(strings.TrimSpace(script), "\n")
	head := start + "\nnew-space space=1\nmap space=1 start=0x10000 end=0x20000 path=/app\n"
	addresses := map[string]uint64{}
	rest = place.ReplaceAllStringFunc(rest, func(match string) string {
		parts := place.FindStringSubmatch(match)
		before, name, after := parts[1], parts[2], parts[4]
		if execution.IsKeyword(name) {
			return match
		}
		if inKernel, isInKernel := strings.CutPrefix(name, "k."); isInKernel && addresses[name] == 0 {
			addresses[name] = kernelAddress + kernelFunctionBytes*uint64(len(addresses))
			head += fmt.Sprintf("function file=[kernel] from=%d start=%[1]d sized name=%s\n", addresses[name], inKernel)
		}
		if addresses[name] == 0 {
			offset := functionBytes * uint64(len(addresses))
			addresses[name] = firstAddress + offset
			head += fmt.Sprintf("function file=/app from=%d start=%[1]d", offset)
			if !strings.HasPrefix(name, "anon") {
				head += " sized name=" + name
			}
			head += "\n"
		}
		offset, _ := strconv.ParseUint(parts[3], 10, 64) // none is 0
		return fmt.Sprintf("%s%#x%s", before, addresses[name]+offset, after)
	})
	if strings.Contains(start, "guest=linux") {
		return head + "declare thread=1 value=1 other=1 text=app\nswitch cpu=1 space=1 thread=1\n" + rest + "\n"
	}
	return head + "begin cpu=1 space=1 text=app\n" + rest + "\n"
}
