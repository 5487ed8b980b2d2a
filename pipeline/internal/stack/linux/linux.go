// Package linux is the guest for a whole system on AArch64 or x86-64: what its kernel means by an exception, a signal
// and a thunk. The stream says which task runs, and has no stack pointers.
package linux

import (
	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/stack"
	"emutrace/pipeline/internal/stack/process"
	"emutrace/pipeline/internal/symbolize"
)

var (
	byException       = event.NewRule("an entry to the kernel")
	byExceptionReturn = event.NewRule("return from the kernel's handler")
	byExec            = event.NewRule("the task executes a program")
)

// New returns the guest of a stream.
func New(start *execution.Start, names *symbolize.Namer, table *event.Table) (stack.Guest, stack.Traits) {
	user, _ := process.New(&execution.Start{}, names, table)
	g := &guest{
		names: names, outcome: &table.Outcome, user: user, set: start.Set,
		parts: map[uint64]part{}, signals: map[event.ThreadID][]part{},
	}
	return g, stack.Traits{Evidence: stack.ByWord, SwitchesAtOnce: true}
}

type guest struct {
	names   *symbolize.Namer
	outcome *ending.Log
	user    stack.Guest // locates the code of processes
	set     isa.Set
	parts   map[uint64]part // by the address of a block
	// signals has what the kernel has done for each thread since that last ran in user mode.
	signals map[event.ThreadID][]part
	// returning means that this step has left the kernel for user mode.
	returning bool
}

const kernelHalf = 1 << 63

func (g *guest) Locate(space *stack.Space, b *execution.Block) stack.Place {
	if b.Address < kernelHalf {
		at := g.user.Locate(space, b)
		at.IsWatched = false
		if process.ChangesStacks(at.Name) {
			g.outcome.Infer(ending.Guessed, at.File+" changes stacks by itself, as Go and fibers do, which is not followed "+
				"in a whole system; its own stacks cannot be trusted")
		}
		return at
	}
	at := stack.Place{Location: g.locateInKernel(space, b.Address)}
	p := partOf(g.set, at.Location, b)
	if p != ordinary {
		g.parts[b.Address] = p
	}
	at.IsWatched = p != ordinary || b.Ending == isa.ExceptionReturn
	if b.Ending == isa.Branch && b.Target >= kernelHalf && b.Target != isa.NoAddress && g.set == isa.X86 {
		at.Returns = p != thunk && isReturnThunk(g.locateInKernel(space, b.Target).Name)
	}
	return at
}

func (g *guest) locateInKernel(space *stack.Space, address uint64) event.Location {
	if m := space.Find(address); m != nil {
		return g.names.LocateIn(event.Kernel, m.Path, m.FileOffset(address))
	}
	return g.names.LocateIn(event.Kernel, event.KernelFile, address)
}

func (*guest) Hear(*execution.Note) {}

func (*guest) Finish() {}

func (g *guest) Judge(s *stack.Step) stack.Verdict {
	g.returning = g.returning && s.IsAgain
	arrives := g.parts[s.To.Address]
	switch {
	case s.From.Ending == isa.ExceptionReturn && s.From.Kernel && !s.IsAgain && !s.From.IsCut:
		return g.leaveKernel(s, arrives)
	case g.returning && len(g.signals[s.Thread]) > 0:
		return g.nextSignal(s)
	case arrives.isEntry() && begins(s):
		return g.enterKernel(arrives)
	case arrives == thunk:
		return stack.Verdict{Entry: stack.Passing}
	case arrives == inVectors && s.From.Ending == isa.Return:
		return stack.Verdict{Entry: stack.InPlace} // a trampoline goes on to the real vector in this way
	case s.To.Kernel:
		g.noteArrival(s, arrives)
	case len(s.Frames) > 0 && s.Frames.Top().Role == stack.Barrier:
		return stack.Verdict{Entry: stack.AsFrame, Role: stack.Handler, Rule: stack.BySignal}
	case s.IsResumed && !s.From.CanReach(s.To.Address) && !s.From.Holds(s.To.Address):
		// A signal's handler has changed where the code goes on.
		return stack.Verdict{Entry: stack.ByUnwinding}
	}
	return stack.Verdict{}
}

// begins is false where the kernel's own code has led to a vector.
func begins(s *stack.Step) bool {
	from, to := s.From, s.To
	goesOn := to.Address == from.Next && to.Function == from.Function || from.IsCut && from.Holds(to.Address)
	return !from.Kernel || !goesOn && to.Address != from.Target
}

func (g *guest) enterKernel(vector part) stack.Verdict {
	if vector&narrow != 0 {
		g.outcome.Infer(ending.Guessed, "a 32-bit program has run, whose stacks cannot be trusted")
	}
	v := stack.Verdict{Entry: stack.AsHandler, Role: stack.Reached, Rule: byException}
	if vector&interrupt != 0 {
		v.Role = stack.Interruption
	}
	return v
}

// leaveKernel is applied before the next block is looked at, as that may be another entry.
func (g *guest) leaveKernel(s *stack.Step, arrives part) stack.Verdict {
	start := s.Frames.KernelStart()
	hasBarrier := start > 0 && s.Frames[start-1].Role == stack.Barrier
	leave := stack.Verdict{LeavesHandler: true, ClosingRule: byExceptionReturn, Entry: stack.AskAgain}
	switch {
	case hasBarrier && s.Frames[start-1].Block.Kernel:
		return leave
	case !hasBarrier && s.To.Kernel && !arrives.isEntry():
		return stack.Verdict{} // a core that starts changes its privilege in this way
	case s.HasExecuted:
		delete(g.signals, s.Thread)
		return stack.Verdict{Stack: stack.ExecutedStack, ClosingRule: byExec, Entry: stack.AskAgain}
	}
	g.returning = true
	if !hasBarrier {
		// The task has entered the kernel before the recording began.
		leave = stack.Verdict{Closes: len(s.Frames) - start, ClosingRule: byExceptionReturn, DropsBranch: true}
		leave.Entry = stack.AskAgain
	}
	return leave
}

func (g *guest) nextSignal(s *stack.Step) stack.Verdict {
	queue := g.signals[s.Thread]
	g.signals[s.Thread] = queue[1:]
	if len(queue) == 1 {
		delete(g.signals, s.Thread)
	}
	if queue[0] == endsSignal {
		return stack.Verdict{LeavesHandler: true, ClosingRule: stack.BySignalReturn, Entry: stack.AskAgain}
	}
	return stack.Verdict{Suspends: true, Entry: stack.AskAgain}
}

// noteArrival follows the call of a function that matters. An interrupt may come first, but its start runs once.
func (g *guest) noteArrival(s *stack.Step, function part) {
	switch function {
	case deliversSignal, endsSignal:
		if s.From.Function != s.To.Function {
			g.signals[s.Thread] = append(g.signals[s.Thread], function)
		}
	case panics:
		g.outcome.Died("panic", "the kernel panicked"+callerOf(s.Frames))
	}
}

func callerOf(frames stack.Frames) string {
	if len(frames) == 0 || frames.Top().Block.Name == "" {
		return ""
	}
	return " in " + frames.Top().Block.Name
}
