package process

import (
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/stack"
)

// logged is the guest for a QEMU log. That does not say which thread took a signal, nor whether it had a handler,
// so those are told from where a thread goes next.
type logged struct {
	*guest
	set        isa.Set
	handlers   map[uint64]bool // that have been seen to return
	signals    int
	signal     string         // the latest
	seen       map[uint32]int // how many signals there had been at each CPU's last step
	signalOf   map[uint64]string
	handled    map[string]bool // the signals whose handler has been seen to return
	lastWentTo map[*stack.Block]uint64
	// afterTrampolines has the addresses that follow a call of sigreturn.
	afterTrampolines map[uint64]bool
	stackWatch
}

func newLogged(g *guest, table *event.Table, start *execution.Start) *logged {
	return &logged{
		guest: g, set: start.Set, handlers: map[uint64]bool{},
		seen: map[uint32]int{}, signalOf: map[uint64]string{}, handled: map[string]bool{},
		lastWentTo: map[*stack.Block]uint64{}, afterTrampolines: map[uint64]bool{},
		stackWatch: stackWatch{outcome: &table.Outcome, advice: start.Advice, links: map[uint64]bool{}},
	}
}

func (l *logged) Locate(space *stack.Space, b *execution.Block) stack.Place {
	at := l.guest.Locate(space, b)
	at.MovesStacks = false // with no labels, they cannot be followed
	if l.returnsFromSignal(&b.Code) {
		l.afterTrampolines[b.End()] = true
	}
	l.noteBlock(at.Name, &b.Code)
	return at
}

func (l *logged) returnsFromSignal(c *isa.Code) bool {
	return c.Traps && isa.IsSignalReturn(l.set, c.Number)
}

func (l *logged) Hear(n *execution.Note) {
	switch n.Kind {
	case execution.Signal:
		l.signals++
		l.signal = n.Text
	case execution.Begin:
		l.seen[n.CPU] = l.signals
	}
}

func (l *logged) Judge(s *stack.Step) stack.Verdict {
	if len(s.Frames) == 0 {
		return stack.Verdict{}
	}
	if l.signals > 0 {
		if verdict, isOfSignal := l.judgeSignal(s); isOfSignal {
			return verdict
		}
	}
	if !s.From.CanReach(s.To.Address) {
		// The block was cut short by a fault, or a handler has changed where it goes on.
		return stack.Verdict{Entry: stack.ByUnwinding}
	}
	if s.From.Ending != isa.FallThrough && s.From.Target == isa.NoAddress {
		l.noteBranch(s)
		l.lastWentTo[s.From] = s.To.Address
	}
	return stack.Verdict{}
}

// judgeSignal judges a step that begins or ends a handler, and reports whether it is one.
func (l *logged) judgeSignal(s *stack.Step) (verdict stack.Verdict, isOfSignal bool) {
	toTrampoline := s.To.Traps && l.afterTrampolines[s.To.End()]
	wasStopped := s.From.Instructions == 0
	if s.Frames.Top().Role == stack.Trampoline && (l.returnsFromSignal(&s.From.Code) || wasStopped) && !s.IsAgain {
		if wasStopped && toTrampoline {
			return verdict, true
		}
		return stack.Verdict{LeavesHandler: true, ClosingRule: stack.BySignalReturn, Entry: stack.AskAgain}, true
	}
	justSignalled := l.seen[s.CPU] != l.signals
	l.seen[s.CPU] = l.signals
	switch {
	case toTrampoline:
		return l.enterTrampoline(s), true
	case l.isHandler(s, justSignalled):
		l.signalOf[s.To.Address] = l.signal
		return enterHandler, true
	}
	return verdict, false
}

// enterTrampoline closes the innermost handler's frames. A trampoline that runs again, after its system call was put
// off, has none to close.
func (l *logged) enterTrampoline(s *stack.Step) stack.Verdict {
	handler := s.Frames.InnermostBarrier() + 1
	if handler == 0 || handler == len(s.Frames) || !l.returnsFromSignal(&s.To.Code) ||
		s.IsResumed && s.From.Ending != isa.Return {
		return stack.Verdict{Entry: stack.Ignored}
	}
	address := s.Frames[handler].Block.Address
	l.handlers[address] = true
	l.handled[l.signalOf[address]] = true
	return stack.Verdict{
		Closes: len(s.Frames) - handler, ClosingRule: stack.BySignalReturn,
		Entry: stack.AsFrame, Role: stack.Trampoline, Rule: stack.BySignalReturn,
	}
}

// isHandler may take the target of an indirect call for a handler. Little is lost
// by that: its caller is the same, and its return ends it.
func (l *logged) isHandler(s *stack.Step, justSignalled bool) bool {
	from, to := s.From, s.To
	isKnown := l.handlers[to.Address]
	switch {
	case !justSignalled && !s.IsResumed:
		return false
	case to.Sized && !to.Entry, to.Address == from.Target:
		return false
	case to.Address == from.End() && (from.Ending == isa.FallThrough || !to.Entry || !isKnown):
		return false
	case from.Holds(to.Address) && (to.Address > from.Address || !isKnown):
		return false // the block runs again, after a fault or a system call
	case !from.CanReach(to.Address):
		return true
	case from.Ending == isa.Return:
		isReturnAddress := slices.ContainsFunc(s.Frames, func(f stack.Frame) bool { return f.ReturnTo == to.Address })
		return to.Entry || (justSignalled || isKnown) && !isReturnAddress
	}
	return isKnown || justSignalled && to.Address != l.lastWentTo[from] && !l.handled[l.signal]
}
