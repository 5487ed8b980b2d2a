// Package callgrind writes profiles for KCachegrind and callgrind_annotate: each function's
// time by line, and its calls by the line that made them. Threads are summed.
package callgrind

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/words"
)

// unknown is the readers' name for a file that is not known.
const unknown = "???"

// Write writes a profile. Time that has no line is on line 0 of its function's file.
func Write(to io.Writer, p *profile.Profile) error {
	w := &writer{out: bufio.NewWriterSize(to, 1<<16), objects: aliases{}, files: aliases{}, names: aliases{}}
	w.writeHeader(p)
	for _, f := range sum(p) {
		w.writeFunction(f)
	}
	fmt.Fprintf(w.out, "\ntotals: %d\n", p.Time())
	return w.out.Flush()
}

type writer struct {
	out                   *bufio.Writer // keeps its first error for Flush
	objects, files, names aliases
	file                  string // that the next cost is in
}

// aliases numbers names, so that each is spelled once and none is mistaken for a number.
type aliases map[string]int

func (a aliases) of(name string) string {
	if number, known := a[name]; known {
		return fmt.Sprintf("(%d)", number)
	}
	a[name] = len(a) + 1
	return fmt.Sprintf("(%d) %s", a[name], words.Printable(cmp.Or(strings.TrimSpace(name), unknown)))
}

func (w *writer) writeHeader(p *profile.Profile) {
	fmt.Fprint(w.out, "# callgrind format\nversion: 1\ncreator: emutrace\n")
	for _, sentence := range p.Table.Outcome.Ending().Sentences() {
		fmt.Fprintf(w.out, "desc: Note: %s\n", words.Printable(sentence))
	}
	fmt.Fprintf(w.out, "desc: Clock: %s time\n", p.Table.Clock())
	unit := p.Unit
	if unit == event.Samples {
		fmt.Fprint(w.out, "desc: Calls: not counted in samples, so each is given as 1\n")
	}
	name := string(unit)
	if unit == event.Instructions {
		name = "Ir" // as valgrind has it, so that the two can be compared
	}
	fmt.Fprintf(w.out, "positions: line\nevent: %s : %s\nevents: %[1]s\nsummary: %[3]d\n", name, unit, p.Time())
}

func (w *writer) writeFunction(f *function) {
	fmt.Fprintf(w.out, "\nob=%s\nfl=%s\nfn=%s\n", w.objects.of(f.object), w.files.of(f.file), w.names.of(f.name))
	w.file = f.file
	for _, line := range slices.SortedFunc(maps.Keys(f.self), f.compareLines) {
		w.enterFile(f, line)
		fmt.Fprintf(w.out, "%d %d\n", line.Number, f.self[line])
	}
	inOrder := func(a, b call) int { return cmp.Or(f.compareLines(a.from, b.from), a.callee.rank-b.callee.rank) }
	for _, c := range slices.SortedFunc(maps.Keys(f.calls), inOrder) {
		w.enterFile(f, c.from)
		fmt.Fprintf(w.out, "cob=%s\ncfi=%s\ncfn=%s\n",
			w.objects.of(c.callee.object), w.files.of(c.callee.file), w.names.of(c.callee.name))
		// After a count of 0, callgrind_annotate would take the cost for the caller's own.
		cost := f.calls[c]
		fmt.Fprintf(w.out, "calls=%d %d\n%d %d\n", max(cost.count, 1), c.callee.line, c.from.Number, cost.time)
	}
	w.enterFile(f, event.Line{})
}

// enterFile changes to the file of an inlined line, or back to the function's own.
func (w *writer) enterFile(f *function, line event.Line) {
	switch file := cmp.Or(line.File, f.file); file {
	case w.file:
	case f.file:
		fmt.Fprintf(w.out, "fe=%s\n", w.files.of(file))
		w.file = file
	default:
		fmt.Fprintf(w.out, "fi=%s\n", w.files.of(file))
		w.file = file
	}
}
