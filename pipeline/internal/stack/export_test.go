package stack

import (
	"slices"

	"emutrace/pipeline/internal/event"
)

// TurnOffFastPath has the engine take each step by all the rules.
func (e *Engine) TurnOffFastPath() { e.isReference = true }

// GiveLines makes a block one that has source positions.
func (e *Engine) GiveLines(id uint32) {
	b := e.blocks[id]
	at := &event.Position{Line: event.Line{File: "app.c", Number: int(id)}}
	b.code = e.table.AddCode(
		event.Code{Instructions: slices.Repeat([]event.Instruction{{Offset: b.Address, At: at}}, b.Instructions)},
	)
	e.hasCode = true
}
