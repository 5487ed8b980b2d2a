package hprof

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/words"
)

// WriteText is [Write] for the text form, as the agent lays it out.
func WriteText(w io.Writer, p *profile.Profile, depth int) error {
	if err := CheckSize(p, depth); err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, 1<<16)
	created := dateOf(p.Table).UTC().Format(time.ANSIC)
	fmt.Fprintf(out, "%s1.0.1, created %s\n\nCPU samples from emutrace.\n", magic, created)
	for _, note := range ending.Notes(p.Table.Outcome.Ending()) {
		fmt.Fprintln(out, words.Printable(note.String()))
	}
	fmt.Fprint(out, "\n--------\n\n")
	serials := threadSerials(p.Table)
	frames := spellings(p)
	for _, id := range p.Children(profile.Root) {
		serial := serials[p.Nodes[id].Thread]
		name := words.Printable(p.Thread(id).TitleAs(serial))
		fmt.Fprintf(out, "THREAD START (obj=%x, id = %d, name=\"%s\", group=\"main\")\n", serial, serial, name)
	}
	for _, id := range p.Children(profile.Root) {
		fmt.Fprintf(out, "THREAD END (id = %d)\n", serials[p.Nodes[id].Thread])
	}
	var lines []string // by method
	for method, frame := range frames {
		*event.At(&lines, method) = fmt.Sprintf("\t%s(%s)\n", frame.method(), frame.place())
	}
	stacks, total := Stacks(p, depth, func(id profile.NodeID) uint64 { return p.Nodes[id].Self })
	for i, s := range stacks {
		fmt.Fprintf(out, "TRACE %d: (thread=%d)\n", firstTrace+i, serials[s.Thread])
		for method := range s.methods() {
			_, _ = out.WriteString(lines[method]) // Flush returns the error
		}
	}
	fmt.Fprintf(out, "CPU SAMPLES BEGIN (total = %d) %s\nrank   self  accum   count trace method\n", total, created)
	var sum uint64
	for i, s := range stacks {
		sum += s.Count
		method := frames[p.Nodes[s.innermost].Method].method()
		fmt.Fprintf(out, "%4d %5.2f%% %5.2f%% %7d %5d %s\n",
			i+1, words.Percent(s.Count, total), words.Percent(sum, total), s.Count, firstTrace+i, method)
	}
	fmt.Fprintln(out, "CPU SAMPLES END")
	return out.Flush()
}

func (s spelling) method() string { return words.Printable(s.class + "." + s.name) }

// place returns the source and line. It has no parentheses, as readers take the last pair to enclose it.
func (s spelling) place() string {
	source := words.Printable(strings.NewReplacer("(", "[", ")", "]").Replace(cmp.Or(s.source, "Unknown Source")))
	if s.line > 0 {
		return fmt.Sprintf("%s:%d", source, s.line)
	}
	return source + ":Unknown line"
}
