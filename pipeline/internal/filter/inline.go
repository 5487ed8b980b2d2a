package filter

import (
	"slices"

	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/event"
)

var ruleInlined = event.NewRule("the debug information puts this instruction in another inlined call")

// Inline makes frames of inlined calls. They lie on the frame of the real function that holds
// their code, and stay open across the calls and interrupts that begin in them.
type Inline struct {
	table     *event.Table
	out       *event.Emitter
	keepsRuns bool
	switches  bool // the next sink wants them

	threads   []inlineThread
	parts     [][]part // by code
	positions map[event.Line]*event.Position
	sites     map[event.Line]event.CodeID
}

type inlineThread struct {
	open  []event.InlinedCall   // on the innermost real frame
	outer [][]event.InlinedCall // the same for the real frames below
	// held is the last run, which cannot be divided before the next event shows how long it took.
	held  event.Event
	holds bool
}

// part is the instructions of some code that lie in a row in one inlined call, or in none.
type part struct {
	chain     []event.InlinedCall
	first, of int // the index of its first instruction, and how many the whole has
	code      event.CodeID
	sites     []event.CodeID // from which each call of the chain is made
}

// NewInline returns the filter. The runs that it passes on, if it keeps them, have no inlined calls.
func NewInline(next event.Sink, table *event.Table, keepsRuns bool) *Inline {
	return &Inline{
		table: table, out: event.NewEmitter(next), keepsRuns: keepsRuns, switches: event.WantsSwitches(next),
		positions: map[event.Line]*event.Position{}, sites: map[event.Line]event.CodeID{},
	}
}

// WantsSwitches is true, as a run that was held past a switch would come after other threads' later events.
func (f *Inline) WantsSwitches() bool { return true }

func (f *Inline) Write(batch []event.Event) error {
	for i := range batch {
		e := &batch[i]
		t := event.At(&f.threads, e.Thread)
		if t.holds {
			f.divide(t, e)
		}
		t.holds = e.Action == event.Run
		switch e.Action {
		case event.Run:
			t.held = *e
		case event.Enter:
			t.outer = append(t.outer, t.open)
			t.open = nil
			*f.out.Add() = *e
		case event.Exit, event.Unwind:
			f.closeTo(t, 0, *e)
			t.open = t.outer[len(t.outer)-1]
			t.outer = t.outer[:len(t.outer)-1]
			*f.out.Add() = *e
		case event.Switch:
			if f.switches {
				*f.out.Add() = *e
			}
		}
	}
	return f.out.Err()
}

// divide passes on a thread's held run, part by part.
func (f *Inline) divide(t *inlineThread, next *event.Event) {
	parts := f.partsOf(t.held.Code())
	for i := range parts {
		p := &parts[i]
		at := t.held
		if p.first > 0 {
			before := event.Share(next.CPU-at.CPU, p.first, p.of)
			at.CPU += before
			at.Wall = min(at.Wall+before, next.Wall)
		}
		f.moveTo(t, p, at)
		f.run(p.code, at)
	}
}

// moveTo leaves and enters inlined calls until those of a part are open.
func (f *Inline) moveTo(t *inlineThread, p *part, at event.Event) {
	common := 0
	for common < min(len(t.open), len(p.chain)) && t.open[common] == p.chain[common] {
		common++
	}
	at.Rule = ruleInlined
	at.Action = event.Exit
	f.closeTo(t, common, at)
	at.Action = event.Enter
	for i := common; i < len(p.chain); i++ {
		f.run(p.sites[i], at)
		at.Method = p.chain[i].Method
		*f.out.Add() = at
	}
	t.open = p.chain
}

// closeTo ends inlined calls with copies of an exit, until depth are left.
func (f *Inline) closeTo(t *inlineThread, depth int, exit event.Event) {
	for _, call := range slices.Backward(t.open[depth:]) {
		exit.Method = call.Method
		*f.out.Add() = exit
	}
}

func (f *Inline) run(code event.CodeID, at event.Event) {
	if f.keepsRuns {
		*f.out.Add() = event.Event{
			Wall: at.Wall, CPU: at.CPU, Method: event.MethodID(code), Thread: at.Thread, Action: event.Run,
		}
	}
}

func (f *Inline) partsOf(id event.CodeID) []part {
	parts := event.At(&f.parts, event.MethodID(id))
	if *parts == nil {
		*parts = f.split(f.table.Code(id))
	}
	return *parts
}

func (f *Inline) split(code *event.Code) (parts []part) {
	all := code.Instructions
	if len(all) == 0 {
		return []part{{}}
	}
	for first, end := 0, 0; first < len(all); first = end {
		p := part{chain: chainOf(all[first]), first: first, of: len(all)}
		plain := event.Code{File: code.File}
		for ; end < len(all) && slices.Equal(chainOf(all[end]), p.chain); end++ {
			plain.Instructions = append(plain.Instructions, f.withoutChain(all[end]))
		}
		p.code = f.table.AddCode(plain)
		for _, call := range p.chain {
			p.sites = append(p.sites, f.siteAt(call.From))
		}
		parts = append(parts, p)
	}
	return parts
}

func chainOf(in event.Instruction) []event.InlinedCall {
	if in.At == nil {
		return nil
	}
	return in.At.Inlined
}

func (f *Inline) withoutChain(in event.Instruction) event.Instruction {
	if in.At != nil {
		in.At = f.positionAt(in.At.Line)
	}
	return in
}

func (f *Inline) positionAt(line event.Line) *event.Position {
	if f.positions[line] == nil {
		f.positions[line] = &event.Position{Line: line}
	}
	return f.positions[line]
}

func (f *Inline) siteAt(line event.Line) event.CodeID {
	if f.sites[line] == event.NoCode {
		f.sites[line] = f.table.AddCode(event.Code{From: f.positionAt(line)})
	}
	return f.sites[line]
}

func (f *Inline) Close() error {
	if len(f.sites) > 0 {
		f.table.Outcome.Infer(ending.InlinedCalls, ending.EstimatedInlinedCalls.Text)
	}
	return f.out.Close()
}
