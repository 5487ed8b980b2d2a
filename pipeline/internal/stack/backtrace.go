package stack

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
)

// backtrace spells the open calls in one line, the innermost first, with source lines where there are some.
// A recursion is counted, and the middle of a deep stack is left out.
func (t *thread) backtrace(knowsCuts bool) string {
	const innermost, outermost = 20, 6
	if t.e.err() != nil {
		return ""
	}
	calls := t.openCalls(knowsCuts)
	var names []string
	for i, call := range calls {
		switch omitted := len(calls) - innermost - outermost; {
		case omitted <= 1 || i < innermost || i >= innermost+omitted:
			names = append(names, t.e.spell(call)...)
		case i == innermost:
			names = append(names, fmt.Sprintf("(%d more)", omitted))
		}
	}
	return strings.Join(names, " <- ")
}

// openCall is one frame of a backtrace, or several alike in a row.
type openCall struct {
	entry   *Block
	address uint64 // at which it waits; isa.NoAddress if that is not known
	count   int
}

func (t *thread) openCalls(knowsCuts bool) (calls []openCall) {
	lastRun := func(b *Block) uint64 {
		if !knowsCuts {
			return isa.NoAddress
		}
		return b.lastRun()
	}
	address := lastRun(t.pending)
	for _, f := range slices.Backward(t.stack) {
		if f.Role == Barrier {
			address = lastRun(f.Block)
			continue
		}
		last := len(calls) - 1
		switch {
		case f.shownAt == hidden:
		case last >= 0 && calls[last].entry.method == f.Block.method:
			calls[last].count++
		default:
			calls = append(calls, openCall{f.Block, address, 1})
		}
		// A function that has made a tail call does not wait anywhere.
		address = isa.NoAddress
		if f.ReturnTo != isa.NoAddress && f.tails == 0 {
			address = f.ReturnTo - 1
		}
	}
	return calls
}

// spell returns a call's function, after those inlined into it where it waits.
func (e *Engine) spell(call openCall) (names []string) {
	var frames []event.SourceFrame
	if call.address != isa.NoAddress {
		at := call.entry.Location
		at.Offset += call.address - call.entry.Address
		frames = e.names.Source(at)
	}
	if frames == nil {
		frames = []event.SourceFrame{{}}
	}
	for _, frame := range frames {
		var facts []string
		if frame.Line.Number > 0 {
			facts = append(facts, fmt.Sprintf("%s:%d", path.Base(frame.Line.File), frame.Line.Number))
		}
		if call.count > 1 && frame.Inlined == "" {
			facts = append(facts, fmt.Sprint(call.count, " calls"))
		}
		name := cmp.Or(frame.Inlined, e.nameAt(call.entry))
		if facts != nil {
			name += " (" + strings.Join(facts, ", ") + ")"
		}
		names = append(names, name)
	}
	return names
}

// nameAt returns the name of the function at a block.
func (e *Engine) nameAt(s *Block) string {
	method := e.methodAt(s, false)
	if e.err() != nil {
		return ""
	}
	return shortName(e.table.Method(method))
}

func shortName(method *event.Method) string {
	if method.Unnamed {
		return method.QualifiedName()
	}
	return method.Name
}
