package qemulog

import (
	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/guest/linux"
	"emutrace/pipeline/internal/isa"
	"slices"
	"strings"
)

// withThePlugin is the way out of all that a log cannot show.
const withThePlugin = "'emutrace record --recorder plugin'"

// stackWatch notices a program that changes stacks, which cannot be followed without the stack pointer.
type stackWatch struct {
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

// noteBlock looks at a block that is about to run for the first time.
func (r *run) noteBlock(b *linux.Block) {
	if b.Ending == isa.Call {
		r.links[b.Link()] = true
	}
	if stackChangers[strings.TrimPrefix(b.Site.Name, "__")] {
		r.warnOfStackChange("it runs " + b.Site.Name)
	}
}

// noteBranch looks for a return into a function that has no open call. Both longjmp
// and exceptions go to one that has, and a handler's return does not come here.
func (r *run) noteBranch(c *cpu, to *callstack.Site) {
	ending := c.last.Ending
	mayReturn := ending == isa.Return || ending == isa.StackSwitch || ending == isa.Jump
	if !mayReturn || r.changesStacks || to.Entry || to.Name == "" || !to.Sized || c.Depth() == 0 {
		return
	}
	// The seldom used part of a function has a symbol of its own.
	const coldPart = ".cold"
	for _, f := range slices.Backward(c.Frames()) {
		if f.Role == callstack.Barrier {
			continue
		}
		if f.ReturnTo == to.Address || f.Site.Name == to.Name ||
			strings.HasPrefix(f.Site.Name, to.Name) && strings.Contains(f.Site.Name, coldPart) {
			return
		}
	}
	if r.links[to.Address] && !strings.Contains(to.Name, coldPart) {
		r.warnOfStackChange("it returns into " + to.Name + ", which has no open call")
	}
}

func (r *run) warnOfStackChange(evidence string) {
	if r.changesStacks {
		return
	}
	r.changesStacks = true
	r.in.Table.Warn("the program changes stacks (" + evidence + ") and a QEMU log has no stack pointer, " +
		"so its stacks cannot be trusted; for right ones use " + withThePlugin)
}
