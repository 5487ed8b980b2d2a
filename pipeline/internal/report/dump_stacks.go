package report

import (
	"fmt"
	"io"
	"math"
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/words"
)

// AtEnd is the time at which [Stacks] keeps each thread's last stack.
const AtEnd = math.MaxUint64

// stackLister is a sink that keeps the calls that are open at a wall time, after all
// that happened at it.
type stackLister struct {
	Table *event.Table
	At    uint64

	open [][]event.Event
	used event.Used
	// lastClosed has, for each thread, the entries of the calls that its last events have closed, innermost first.
	lastClosed [][]closedCall
}

type closedCall struct{ entry, exit event.Event }

func (s *stackLister) Write(batch []event.Event) error {
	for _, e := range batch {
		switch open := event.At(&s.open, e.Thread); {
		case e.Wall > s.At:
		case e.Action == event.Enter:
			*open = append(*open, e)
			s.used.Add(e.Method)
			closed := event.At(&s.lastClosed, e.Thread)
			*closed = (*closed)[:0]
		default:
			closed := event.At(&s.lastClosed, e.Thread)
			*closed = append(*closed, closedCall{(*open)[len(*open)-1], e})
			*open = (*open)[:len(*open)-1]
		}
	}
	return nil
}

// Close opens again, for [AtEnd], the calls that only the end of the trace has closed.
func (s *stackLister) Close() error {
	if s.At != AtEnd {
		return nil
	}
	all := slices.Concat(s.lastClosed...)
	var end uint64
	for _, call := range all {
		end = max(end, call.exit.Wall)
	}
	// A stored trace does not say which of its last exits were made up, so those at its end all count.
	saysWhich := slices.ContainsFunc(all, func(call closedCall) bool { return call.exit.Rule == event.OpenAtEnd })
	for _, call := range slices.Backward(all) {
		if call.exit.Rule == event.OpenAtEnd || !saysWhich && call.exit.Wall == end {
			s.open[call.exit.Thread] = append(s.open[call.exit.Thread], call.entry)
		}
	}
	return nil
}

// Print writes each thread's calls, the innermost first.
func (s *stackLister) Print(w io.Writer) error {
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
	if len(stacks) == 0 && s.At == AtEnd {
		text = "No call is open at the end.\n"
	} else if len(stacks) == 0 {
		text = fmt.Sprintf("No call is open at %d.\n", s.At)
	}
	_, err := io.WriteString(w, text)
	return err
}
