package stack

import (
	"emutrace/pipeline/internal/event"
)

// codePart is some code's instructions from index first up to end.
type codePart struct {
	whole      event.CodeID
	first, end int
}

// execute says that the thread runs a block's instructions from now on, from index first up to end.
func (t *thread) execute(b *Block, first, end int) {
	if !t.e.hasCode {
		return
	}
	code := t.codeAt(b)
	if isWhole := first == 0 && end == b.Instructions; !isWhole && code != event.NoCode {
		code = t.e.codeOf(codePart{code, first, end})
		if code == event.NoCode {
			return
		}
	}
	t.run(code, t.now())
}

// codeOf returns NoCode for a part that has no instructions.
func (e *Engine) codeOf(part codePart) event.CodeID {
	id, known := e.parts[part]
	if !known {
		whole := e.table.Code(part.whole)
		if end := min(part.end, len(whole.Instructions)); part.first < end {
			id = e.table.AddCode(event.Code{File: whole.File, Instructions: whole.Instructions[part.first:end]})
		}
		e.parts[part] = id
	}
	return id
}

// codeAt returns NoCode where the time goes to another frame than that of the block, as it does to a Java method's.
func (t *thread) codeAt(b *Block) event.CodeID {
	if t.entering || t.interpreting && !b.Kernel || len(t.stack) == 0 || t.stack.Top().shownAt == hidden {
		return event.NoCode
	}
	return b.code
}

func (t *thread) run(code event.CodeID, at moment) {
	if code == event.NoCode && !t.inCode {
		return
	}
	t.inCode = code != event.NoCode
	*t.e.out.Add() = event.Event{
		Wall: at.wall, CPU: at.cpu, Method: event.MethodID(code), Thread: t.id, Action: event.Run,
	}
}
