package stack

import "emutrace/pipeline/internal/event"

// The explanations of the engine's own events.
var (
	byCall         = event.NewRule("call")
	byReturn       = event.NewRule("return to a frame's address")
	byTailCall     = event.NewRule("jump to a function's start: a tail call")
	byLongChain    = event.NewRule("a chain of tail calls grew too long")
	byStub         = event.NewRule("a stub gives way to its target")
	byJumpOut      = event.NewRule("jump into a function on the stack")
	byJumpAside    = event.NewRule("jump into the middle of another function")
	byArrival      = event.NewRule("code runs here with no call to it")
	byUnseenCaller = event.NewRule("return to a caller that began before the trace")
	byStackPointer = event.NewRule("the stack pointer is in an outer frame")
	byNewStack     = event.NewRule("a new stack begins")
	byFiberEnd     = event.NewRule("a stack's first function returns")
	byStackReuse   = event.NewRule("a new stack takes this one's place")
	byThreadLimit  = event.NewRule("too many stacks are alive at once")
	byMethodRecord = event.NewRule("the VM's method record")
	byOuterExit    = event.NewRule("the VM reports the exit of an outer method")
	byJavaFrame    = event.NewRule("a Java frame covers or uncovers it")
	byFork         = event.NewRule("a child begins with its parent's stack")
	byThreadExit   = event.NewRule("the thread exits")
	byNewProgram   = event.NewRule("a boot loader gives up its stack and starts a program")
	byTaskSwitch   = event.NewRule("an interrupt returns to another task")
	byTracingOff   = event.NewRule("tracing is switched off")
	byDamage       = event.NewRule("a damaged stream ends")
	ByEndOfTrace   = event.NewRule("the trace ends")
)

// The explanations that guests share with the engine.
var (
	BySignal          = event.NewRule("signal handler")
	BySignalReturn    = event.NewRule("return from a signal handler")
	ByInterruptReturn = event.NewRule("return from an interrupt")
	ByUnknownStack    = event.NewRule("the kernel goes on with a stack that was not seen")
)
