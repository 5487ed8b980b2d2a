package stack

import (
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
)

// Guest has the rules that depend on an operating system or a processor. It may keep a state of its own, and never
// changes the engine's.
type Guest interface {
	// Locate says what a block is, once. One with no instructions stands for an address that has not run yet.
	Locate(space *Space, b *execution.Block) Place
	// Hear is told of each note, before the engine acts on it.
	Hear(*execution.Note)
	// Judge is asked about a step that enters or leaves a watched block, or that follows a trap, a handler or
	// the announcement of a switch, and about those that its traits ask for.
	Judge(*Step) Verdict
	// Finish may warn of what the whole run has shown.
	Finish()
}

// Traits are the ways of a guest that the engine follows by itself.
type Traits struct {
	Evidence Evidence
	// JudgesStrays asks for each step to where the last block cannot lead for certain, and JudgesAll for every step.
	JudgesStrays, JudgesAll bool
	// StacksRegisters is true of Cortex-M, which pushes registers as it enters a handler.
	StacksRegisters bool
	// HandlerFrame is the most that is pushed on a stack before a handler begins on it.
	HandlerFrame uint64
	// StackAlignment is what the calling convention asks of the stack pointer.
	StackAlignment uint64
	NeverExits     bool
	// SwitchesAtOnce means that the stream tells of a switch at the very block where the kernel makes it.
	SwitchesAtOnce bool
}

// Evidence is what shows that a CPU has gone to another stack.
type Evidence uint8

// The kinds of evidence.
const (
	ByWord        Evidence = iota // the guest says so
	ByBranch                      // a branch lands with a stack pointer that does not fit
	ByReplacement                 // likewise, but only after an instruction has replaced the stack pointer
)

// Place is what a guest makes of a block.
type Place struct {
	event.Location
	// Binds means that the block jumps to a lazy-binding resolver, and Import is
	// the function that its closing branch or call asks for.
	Binds  bool
	Import string
	// Returns means that its closing branch goes to a thunk that returns for it.
	Returns bool
	// IsWatched has the guest asked about each step to the block and from it.
	IsWatched bool
	// MovesStacks means that it is of a runtime that copies stacks, so that from now on only labels tell them apart.
	MovesStacks bool
}

// Step is a question to a guest: a CPU that ran From goes on at To. The guest must change nothing in it.
type Step struct {
	CPU      uint32
	Thread   event.ThreadID
	From, To *Block
	Frames   Frames // of the running stack
	// SP is the stack pointer as To begins, and LastSP that as From did. They are 0 if the source does not know it.
	SP, LastSP uint64
	// IsTrap means that the source has said that To begins a handler. Resume is where the interrupted code would
	// have gone on, or isa.NoAddress.
	IsTrap bool
	Resume uint64
	// IsHandler means that the source has said that a handler begins at To.
	IsHandler bool
	// IsResumed means that a handler has ended since From, which it had interrupted.
	IsResumed bool
	// IsAgain means that the engine has done as the last verdict said, and asks again about the same step.
	IsAgain bool
	// IsForetold means that To is only where a branch has led, which is completed before a handler begins.
	IsForetold bool
	// SPReplaced means that the stack pointer was replaced since the last call, return or indirect jump.
	SPReplaced bool
	// IsSwitching means that the kernel has announced a switch, which is not yet complete.
	IsSwitching bool
	// HasExecuted means that the thread has given up its program, and is not yet back in user mode.
	HasExecuted bool
	// IsOwnStack means that the running stack is the one that the CPU began on.
	IsOwnStack bool
	// FollowsLabels means that the space has a runtime whose labels tell stacks apart.
	FollowsLabels bool
	// GuessesTasks means that tasks have been switched with no stack pointer to tell them by.
	GuessesTasks bool

	e *Engine
}

// IsTaken reports whether From has branched.
func (s *Step) IsTaken() bool { return len(s.Frames) > 0 && !s.From.fallsThroughTo(s.To) }

// FitsTailCall reports whether the stack pointer may be the one that the innermost function was entered with.
func (s *Step) FitsTailCall() bool { return s.e.running.fitsTailCall() }

// IsAwaited reports whether some stack waits to go on at To.
func (s *Step) IsAwaited() bool {
	_, misfit := s.e.bestFit(s.To)
	return misfit != tooFar || s.e.callerAt(s.To) != nil
}

// StaysOnStack reports whether the stack pointer is the one that the innermost handler has interrupted, and not just
// one that a task begins with.
func (s *Step) StaysOnStack() bool {
	t := s.e.running
	return s.SP != 0 && s.e.staysOnStack(t) && (!t.isFiber() || s.SP != t.meter.top)
}

// FollowsCall reports whether a call returns to To. It is for firmware.
func (s *Step) FollowsCall() bool { return s.e.afterCalls[s.To.Address] }

// Verdict is a guest's answer. The engine does as its fields say, in their order. The zero Verdict follows the branch.
type Verdict struct {
	// Closes is how many of the innermost frames end, and ClosingRule says why.
	Closes      int
	ClosingRule event.Rule
	// DropsBranch means that From is forgotten, as it has not led to To.
	DropsBranch bool
	// EndsStack means that all of the running stack's calls end, by ClosingRule.
	EndsStack bool

	Stack StackChoice
	// CarriesBranch means that From goes with the CPU to that stack.
	CarriesBranch bool
	// LeavesHandler ends the innermost handler by ClosingRule, and makes the block that it interrupted From.
	LeavesHandler bool
	// Suspends puts From in a barrier, for a handler that has yet to begin.
	Suspends bool
	// NamesStack gives the stack the name of To.
	NamesStack bool

	Entry Entry
	Role  Role       // of the frame that Entry opens
	Rule  event.Rule // why it opens
	Via   uint64     // for AsHandlerAfterBranch
	// AwaitsResume has the handler's barrier remember Resume as where it returns to.
	AwaitsResume bool
}

// StackChoice says which stack goes on.
type StackChoice uint8

// The choices of stack.
const (
	SameStack        StackChoice = iota
	OwnStack                     // the one that the CPU began on
	LabelledStack                // the one that has the CPU's label, which may be new
	AnnouncedStack               // that of the thread which the kernel has announced
	ResetStack                   // the CPU's own, after all calls have ended by ClosingRule
	ExecutedStack                // that of the program which it has executed, once all calls have ended by ClosingRule
	InterruptedStack             // the one that was interrupted with this stack pointer, if there is one
)

// Entry says how code goes on at To.
type Entry uint8

// The ways to go on.
const (
	ByTheBranch Entry = iota
	AsFrame           // in a new frame
	AsHandler         // in a new frame behind a barrier, which keeps From pending
	// AsHandlerAfterBranch first takes From to Via, where no instruction has run yet.
	AsHandlerAfterBranch
	FromException // on whichever stack waits for it
	InPlace       // in the innermost frame, or one that takes its place
	ByUnwinding   // in a frame of its function, if there is one
	AskAgain
	Passing // the block counts, and From stays pending
	Ignored // the block runs again, and does not count
)
