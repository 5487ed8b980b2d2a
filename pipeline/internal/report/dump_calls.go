package report

// This file prints a stream for people to read.

import (
	"bufio"
	"fmt"
	"io"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/words"
)

// callLister is a sink that prints every entry and exit, indented by its depth.
type callLister struct {
	out     *bufio.Writer
	table   *event.Table
	explain bool
	names   []string
	// A line cannot wait for the namesakes to come, so a function is told only from those before it.
	namesakes event.Namesakes
	entered   [][]uint64 // for each thread, its time at each open call's entry
	current   *event.ThreadID
}

// newCallLister returns the sink. With explain, each line ends in the rule that opened or closed the frame.
func newCallLister(out io.Writer, table *event.Table, explain bool) *callLister {
	return &callLister{out: bufio.NewWriterSize(out, 1<<16), table: table, explain: explain}
}

func (c *callLister) Write(batch []event.Event) error {
	for i := range batch {
		if err := c.print(&batch[i]); err != nil {
			return err
		}
	}
	return nil
}

func (c *callLister) print(e *event.Event) error {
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

func (c *callLister) Close() error { return c.out.Flush() }
