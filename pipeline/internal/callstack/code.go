package callstack

import (
	"iter"

	"emutrace/pipeline/internal/event"
)

// Coder is a [Namer] that knows where in the source instructions come from.
type Coder interface {
	// Code returns the code of some instructions in a row, or NoCode if none has a position.
	Code(at event.Location, sizes iter.Seq[int]) event.CodeID
}

// codeTail is some code without its first instructions.
type codeTail struct {
	whole   event.CodeID
	skipped uint32
}

// Describe gives the sizes of a located block's instructions. They are read only if the table asks for runs.
func (m *Machine) Describe(id BlockID, sizes iter.Seq[int]) {
	coder, knowsCode := m.names.(Coder)
	if !m.table.WantsRuns || !knowsCode {
		return
	}
	b := &m.blocks[id]
	b.site.code = coder.Code(b.site.Location, sizes)
	m.hasCode = m.hasCode || b.site.code != event.NoCode
}

// Execute says that the thread runs a block's instructions from now on, for a source that takes a step itself.
// It leaves out the first ones, which were counted before.
func (t *Thread) Execute(id BlockID, skipped uint32) {
	site := t.m.blocks[id].site
	if !t.m.hasCode || site == nil {
		return
	}
	code := t.codeAt(site)
	if skipped > 0 && code != event.NoCode {
		code = t.m.tailOf(code, skipped)
		if code == event.NoCode {
			return
		}
	}
	t.run(code, t.now())
}

// tailOf returns NoCode if no instruction is left.
func (m *Machine) tailOf(whole event.CodeID, skipped uint32) event.CodeID {
	key := codeTail{whole, skipped}
	tail, known := m.tails[key]
	if !known {
		if code := m.table.Code(whole); int(skipped) < len(code.Instructions) {
			tail = m.table.AddCode(event.Code{File: code.File, Instructions: code.Instructions[skipped:]})
		}
		m.tails[key] = tail
	}
	return tail
}

// codeAt returns NoCode where the time goes to another frame than that of the site, as it does to a Java method's.
func (t *Thread) codeAt(site *Site) event.CodeID {
	if t.entering || t.interpreting && !site.Kernel || len(t.stack) == 0 || t.Top().shownAt == hidden {
		return event.NoCode
	}
	return site.code
}

func (t *Thread) run(code event.CodeID, at moment) {
	if code == event.NoCode && !t.inCode {
		return
	}
	t.inCode = code != event.NoCode
	*t.m.out.Add() = event.Event{
		Wall: at.wall, CPU: at.cpu, Method: event.MethodID(code), Thread: t.ID, Action: event.Run,
	}
}

// executeQuiet is [Thread.Execute] for some steps, none of which changes the stack.
func (t *Thread) executeQuiet(start uint64, steps []Step) {
	m := t.m
	for _, step := range steps {
		if site := m.blocks[step.Block].site; t.inCode || site.code != event.NoCode {
			m.Now = start + uint64(step.Delay)
			t.run(t.codeAt(site), t.now())
		}
	}
}
