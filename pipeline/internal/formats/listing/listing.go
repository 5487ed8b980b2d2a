// Package listing prints a stream for people to read.
package listing

import (
	"bufio"
	"fmt"
	"io"
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/words"
)

// Calls is a sink that prints every entry and exit, indented by its depth.
type Calls struct {
	out     *bufio.Writer
	table   *event.Table
	explain bool
	names   []string
	// A line cannot wait for the namesakes to come, so a function is told only from those before it.
	namesakes event.Namesakes
	entered   [][]uint64 // for each thread, its time at each open call's entry
	current   *event.ThreadID
}

// NewCalls returns the sink. With explain, each line ends in the rule that opened or closed the frame.
func NewCalls(out io.Writer, table *event.Table, explain bool) *Calls {
	return &Calls{out: bufio.NewWriterSize(out, 1<<16), table: table, explain: explain}
}

func (c *Calls) Write(batch []event.Event) error {
	for i := range batch {
		if err := c.print(&batch[i]); err != nil {
			return err
		}
	}
	return nil
}

func (c *Calls) print(e *event.Event) error {
	if c.current == nil {
		fmt.Fprintf(c.out, "%12s %12s  %s\n", "WALL", "THREAD", "CALL")
	}
	if c.current == nil || *c.current != e.Thread {
		c.current = new(e.Thread)
		fmt.Fprintf(c.out, "%25s  == %s\n", "", words.Printable(c.table.Thread(e.Thread).Caption()))
	}
	name := event.At(&c.names, e.Method)
	if *name == "" {
		m := c.table.Method(e.Method)
		c.namesakes.Add(m)
		*name = words.Printable(c.namesakes.Placed(m).Title())
	}
	entered := event.At(&c.entered, e.Thread)
	depth := len(*entered)
	if e.Action == event.Enter {
		*entered = append(*entered, e.CPU)
		fmt.Fprintf(c.out, "%12d %12d  %s> %s", e.Wall, e.CPU, words.Indent(depth), *name)
	} else {
		how := ""
		if e.Action == event.Unwind {
			how = ", unwound"
		}
		took := e.CPU - (*entered)[depth-1]
		*entered = (*entered)[:depth-1]
		fmt.Fprintf(c.out, "%12d %12d  %s< %s (%d%s)", e.Wall, e.CPU, words.Indent(depth-1), *name, took, how)
	}
	if c.explain {
		fmt.Fprintf(c.out, "  # %s", e.Rule)
	}
	return c.out.WriteByte('\n') // which also reports any earlier error
}

func (c *Calls) Close() error { return c.out.Flush() }

// Stacks is a sink that keeps the calls that are open at a wall time, after all
// that happened at it.
type Stacks struct {
	Table *event.Table
	At    uint64

	open [][]event.Event
	used event.Used
}

func (s *Stacks) Write(batch []event.Event) error {
	for _, e := range batch {
		switch open := event.At(&s.open, e.Thread); {
		case e.Wall > s.At:
		case e.Action == event.Enter:
			*open = append(*open, e)
			s.used.Add(e.Method)
		default:
			*open = (*open)[:len(*open)-1]
		}
	}
	return nil
}

func (s *Stacks) Close() error { return nil }

// Print writes each thread's calls, the innermost first.
func (s *Stacks) Print(w io.Writer) error {
	table := words.NewTable("rrl", "DEPTH", "ENTERED", "CALL")
	stacks := slices.DeleteFunc(s.open, func(stack []event.Event) bool { return len(stack) == 0 })
	shown := s.Table.Shown(s.used.IDs)
	for _, stack := range stacks {
		table.Add("", "", "== "+s.Table.Thread(stack[0].Thread).Caption())
		for depth, e := range slices.Backward(stack) {
			table.Add(fmt.Sprint(depth), fmt.Sprint(e.Wall), shown[e.Method].Title())
		}
	}
	text := table.String()
	if len(stacks) == 0 {
		text = fmt.Sprintf("No call is open at %d.\n", s.At)
	}
	_, err := io.WriteString(w, text)
	return err
}
