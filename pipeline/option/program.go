package option

import (
	"io"
	"os"
	"time"
)

// Recorder is a way to learn what QEMU executes. If none is chosen, it is the plugin where that works.
type Recorder string

// The recorders.
const (
	PluginRecorder Recorder = "plugin" // fast; it needs a C compiler once, and a QEMU with plugins
	LogRecorder    Recorder = "log"    // slow, and blind to switches of stack; any QEMU will do
)

// Limit says when a run is stopped, with status 0. A field that is 0 sets no limit.
type Limit struct {
	Time         time.Duration // on the host's clock
	Instructions uint64        // the run ends with the block in which they are reached
}

// Program is a program that Report, Info or Dump records in place of reading an input, which
// must then be "". It reads the Stdin of the options. If it fails, its result is still written and
// returned, with an error that wraps an ExitError.
type Program struct {
	Command  []string  // a Linux program and its arguments, or a whole line of QEMU's
	QEMU     string    // the emulator; if empty, qemu-ARCH on the PATH
	Sysroot  string    // the guest's libraries; if empty, QEMU_LD_PREFIX, the host's or Debian's for cross compilers
	Stderr   io.Writer // takes both of the program's outputs; os.Stderr if nil
	Recorder Recorder
	// NoTrace has globs of the names or paths of executed programs that are to run natively.
	NoTrace []string
	// TaskPointer is the variable in which a kernel that is not known keeps the address of its running task.
	TaskPointer string
	// StartAt is a program or a kernel function from whose first run on a whole Linux system is recorded.
	StartAt string
	// Notice, if not nil, is told before the run why the log is used, or how to leave QEMU's console.
	Notice func(line string)
	// Executed, if not nil, is told a few times a second how far the run is, from another goroutine.
	Executed  func(instructions uint64)
	StopAfter Limit
	// Stoppable, if not nil, is called once the program runs. Calling stop, at any time and from any goroutine,
	// ends the run as StopAfter does. The end of the context abandons it.
	Stoppable func(stop func())
	// Interruptible, if not nil, is called just before the program starts. From another goroutine, give pass the
	// signals by which the user ends this process. The first goes to the program and the second kills it, and the result
	// is written either way. If pass does not take a signal, the user has waited for that in vain.
	Interruptible func(pass func(os.Signal) (isTaken bool))
}
