package execution

import "strings"

// Note is something that the guest has said or done, beside running blocks. Its kind says which fields count.
type Note struct {
	Kind               NoteKind
	Time               uint64 // in a stream whose steps have times
	CPU, Space, Thread uint32
	Address            uint64
	Value, Other       uint64
	Text               string
}

// NoteKind says what a note means.
type NoteKind uint8

// The kinds of note. Their numbers are stored, so a new one goes last.
const (
	// NewSpace makes Space, as a copy of the space Value unless that is 0. Other is its pid, if threads are declared.
	NewSpace NoteKind = iota
	// FreeSpace says that nothing uses Space any more.
	FreeSpace
	// Program says that Space runs the file Text, from its entry at Address.
	Program
	// AddSymbol gives the name Text to generated code at Address in Space, and RemoveSymbol takes it away.
	AddSymbol
	RemoveSymbol

	// Begin adds CPU, with an empty stack named Text in Space. It is a core, or a thread of a process.
	Begin
	// Fork adds the CPU Value in Space, with a copy of the stack of CPU.
	Fork
	// Exit ends CPU, whose number is then free.
	Exit
	// Halt ends the last step of CPU at Time, and Idle says that no CPU runs until Time.
	Halt
	Idle

	// Handler says that a handler of signals or interrupts begins at Address.
	Handler
	// Signal says that some thread is about to be given the signal Text.
	Signal
	// SignalReturn says that CPU has left its innermost handler by a system call.
	SignalReturn
	// SystemCall says that CPU makes the system call with the number Value.
	SystemCall
	// Label says that Address is what the guest knows the running stack of CPU by, such as Go's g.
	Label
	// Task says that a kernel has chosen for CPU the task whose record is at Address, or none if that is 0. Where they
	// are known, Text is its name, and its stack reaches from Value up to Other.
	Task

	// Declare adds Thread, with the pid Value, in the process Other, and named Text.
	Declare
	// Switch says that the kernel is about to give CPU to Thread in Space. If Value is 1, the one before has exited.
	Switch
	// Exec says that Thread gives up its program, and goes on in Space. Under Linux, it is then a new thread with the
	// pid Value and the name Text.
	Exec
	// Gap says that blocks are missing here: tracing was switched off, or if Value is 1, the rest are damaged.
	Gap

	// EnterMethod, ExitMethod and UnwindMethod are a VM's report of the method at Address in Space, on Thread.
	// If Value is 1, it is a native one.
	EnterMethod
	ExitMethod
	UnwindMethod
	// MethodsLost says that the VM's later reports are damaged.
	MethodsLost

	// Blame says that CPU may be where its space met a fatal signal.
	Blame
	// Died says that Space died of the signal Text. If Value is 1 that came from outside, so of several CPUs that
	// were cut off, none is to blame.
	Died
	// Tick only says that the run has reached Time.
	Tick
	// Execute makes Space, for a program named Text with the instruction set Other, in the place of the space Value.
	Execute
	// Exited says that the process of Space has asked to end with the status Value.
	Exited
	// Name says that the program calls Thread, or else the thread CPU, by the name Text.
	Name
	// Reset says that CPU begins at Address after a reset, as it is about to.
	Reset
	// Sleep says that no CPU has run for Value ticks of the guest's own clock, and that CPU wakes.
	Sleep
	// Clone says that the thread on CPU has made Thread. If Value is 1 that is a process, and has a copy of its stack.
	Clone
)

var noteNames = strings.Fields(`new-space free-space program add-symbol remove-symbol begin fork exit halt idle
	handler signal signal-return system-call label task declare switch exec gap
	enter-method exit-method unwind-method methods-lost blame died tick execute exited name reset sleep clone`)

// IsOfMethods reports whether notes of the kind come from a Java VM.
func (k NoteKind) IsOfMethods() bool { return k >= EnterMethod && k <= MethodsLost }
