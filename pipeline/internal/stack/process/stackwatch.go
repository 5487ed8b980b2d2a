package process

import (
	"slices"
	"strings"

	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/stack"
)

// stackWatch notices a program that changes stacks, which cannot be followed without the stack pointer.
type stackWatch struct {
	outcome       *ending.Log
	advice        string
	changesStacks bool
	links         map[uint64]bool // the addresses that follow calls
}

// stackChangers are the functions by which well-known libraries make or resume a fiber. Neither setcontext
// nor longjmp is among them, as those may only leave calls.
var stackChangers = map[string]bool{
	"swapcontext": true, "makecontext": true, "libucontext_swapcontext": true,
	"runtime.mcall": true, "runtime.gogo": true, "runtime.mcall.abi0": true, "runtime.gogo.abi0": true,
	"jump_fcontext": true, "ontop_fcontext": true, // Boost.Context
	"co_switch": true, "coro_transfer": true, "_mco_switch": true, "acosw": true, "coctx_swap": true,
	"slp_switch": true, "coroutine_transfer": true, // greenlet and Ruby
}

// ChangesStacks reports whether a symbol is one of those.
func ChangesStacks(symbol string) bool { return stackChangers[strings.TrimPrefix(symbol, "__")] }

// noteBlock looks at a block that is about to run for the first time.
func (w *stackWatch) noteBlock(symbol string, b *isa.Code) {
	if b.Ending == isa.Call {
		w.links[b.Link()] = true
	}
	if ChangesStacks(symbol) {
		w.warnOfStackChange("it runs " + symbol)
	}
}

// noteBranch looks for a return into a function that has no open call. Both longjmp
// and exceptions go to one that has, and a handler's return does not come here.
func (w *stackWatch) noteBranch(s *stack.Step) {
	ending, to := s.From.Ending, s.To
	mayReturn := ending == isa.Return || ending == isa.StackSwitch || ending == isa.Jump
	if !mayReturn || w.changesStacks || to.Entry || to.Name == "" || !to.Sized {
		return
	}
	// The seldom used part of a function has a symbol of its own.
	const coldPart = ".cold"
	for _, f := range slices.Backward(s.Frames) {
		if f.Role == stack.Barrier {
			continue
		}
		if f.ReturnTo == to.Address || f.Block.Name == to.Name ||
			strings.HasPrefix(f.Block.Name, to.Name) && strings.Contains(f.Block.Name, coldPart) {
			return
		}
	}
	if w.links[to.Address] && !strings.Contains(to.Name, coldPart) {
		w.warnOfStackChange("it returns into " + to.Name + ", which has no open call")
	}
}

func (w *stackWatch) warnOfStackChange(evidence string) {
	if w.changesStacks {
		return
	}
	w.changesStacks = true
	w.outcome.Infer(ending.Guessed, "the program changes stacks ("+evidence+") "+
		"and a QEMU log has no stack pointer, so its stacks cannot be trusted; "+w.advice)
}
