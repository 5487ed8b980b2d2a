// Package process is the guest for a Linux program in user mode: what it means by a signal, a goroutine and a call of
// an imported function.
package process

import (
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/stack"
	"emutrace/pipeline/internal/symbolize"
)

// New returns the guest of a stream.
func New(start *execution.Start, names *symbolize.Namer, table *event.Table) (stack.Guest, stack.Traits) {
	const largestSignalFrame = 16 << 10
	g := &guest{names: names}
	traits := stack.Traits{Evidence: stack.ByBranch, HandlerFrame: largestSignalFrame}
	if start.GuessesSignals {
		traits.JudgesAll = true
		return newLogged(g, table, start), traits
	}
	return g, traits
}

// guest is for a source that knows every stack pointer and system call.
type guest struct {
	names   *symbolize.Namer
	decoder isa.Decoder
}

func (g *guest) Locate(space *stack.Space, b *execution.Block) stack.Place {
	at := stack.Place{Location: g.names.LocateInProcess(&space.Space, b.Address)}
	if b.Traps && isa.IsSignalReturn(b.Set, b.Number) && (at.Name == "" || at.File == symbolize.VDSOFile) {
		at.Location = g.names.LocateTrampoline(b.Address)
	}
	g.link(&at, b)
	at.IsWatched = roleOf(at.Name, &b.Code) != ordinary
	at.MovesStacks = goName(at.Name) == "runtime.mstart"
	return at
}

// link finds what a block has to do with dynamic linking.
func (g *guest) link(at *stack.Place, b *execution.Block) {
	linkage := g.decoder.Linkage(b.Set, b.Address, b.Bytes)
	at.Binds = linkage.Binds
	if linkage.Slot != isa.NoAddress {
		at.Import = g.names.Import(at.Location, int64(linkage.Slot-b.Address))
	}
	// All of a resolver is read, as a library also calls directly what this processor was not given.
	for _, address := range g.decoder.Linkage(b.Set, b.Address, g.names.ResolverCode(at.Location)).Addresses {
		g.names.Offer(at.Location, int64(address-b.Address))
	}
}

func (*guest) Hear(*execution.Note) {}

func (g *guest) Judge(s *stack.Step) stack.Verdict {
	switch {
	case g.isDelivery(s):
		return enterHandler
	case roleOf(s.From.Name, &s.From.Code) == endsPreemption && !s.IsAgain:
		return stack.Verdict{LeavesHandler: true, ClosingRule: byPreemption, Entry: stack.AskAgain}
	case s.IsResumed && s.To.Entry && isInjectedByGo(s.To.Name):
		return preempt(s)
	case s.IsResumed && !canResumeAt(s.From, s.To):
		// The block was cut short by a fault, or the handler has changed where it goes on.
		return stack.Verdict{Entry: stack.ByUnwinding}
	case s.FollowsLabels:
		return followGo(s)
	}
	return stack.Verdict{}
}

var enterHandler = stack.Verdict{Entry: stack.AsHandler, Role: stack.Handler, Rule: stack.BySignal}

func canResumeAt(from, to *stack.Block) bool {
	return from.CanReach(to.Address) && (!from.Holds(to.Address) || to.Address == from.Target)
}

// isDelivery tells a signal from a call of its handler by the signal's frame, which is larger than any that a block
// is likely to make as it calls through a pointer.
func (g *guest) isDelivery(s *stack.Step) bool {
	const smallestSignalFrame = 512
	if !s.IsHandler {
		return false
	}
	hasLeapt := max(s.SP, s.LastSP)-min(s.SP, s.LastSP) > smallestSignalFrame
	// A long jump out of one handler can give up as much of the stack as the next signal's frame takes.
	isStray := s.From.Ending != isa.Call && !s.FitsTailCall()
	return !s.From.CanReach(s.To.Address) || (hasLeapt || isStray) && s.From.Target != s.To.Address
}

func (*guest) Finish() {}
