package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/record"
)

// Recorder is a way to learn what QEMU executes. If none is chosen, it is the plugin where that works.
type Recorder string

// The recorders.
const (
	PluginRecorder Recorder = record.Plugin // fast; it needs a C compiler once, and a QEMU with plugins
	LogRecorder    Recorder = record.Log    // slow, and blind to switches of stack; any QEMU will do
)

// Limit says when a run is stopped, which is a normal end with status 0. A field that is 0 sets no limit.
type Limit struct {
	Time         time.Duration // on the host's clock
	Instructions uint64        // the run ends with the block in which they are reached
}

// RecordOptions are the settings of [Record]. Stdin and Stdout are the program's.
// The other fields are as in [Program].
type RecordOptions struct {
	Options
	QEMU     string
	Sysroot  string
	Stderr   io.Writer
	Recorder Recorder
	Notice   func(line string)
	Executed func(instructions uint64)

	StopAfter Limit
	Stoppable func(stop func())
}

// Program is a program that [Report], [Info] or [Dump] records in place of reading an input, which
// must then be "". It reads the Stdin of the options. If it fails, its result is still written and
// returned, with an error that wraps an [*ExitError].
type Program struct {
	Command  []string  // a Linux program and its arguments, or a whole line of QEMU's
	QEMU     string    // the emulator; if empty, qemu-ARCH on the PATH
	Sysroot  string    // the guest's libraries; if empty, QEMU_LD_PREFIX, the host's or Debian's for cross compilers
	Stderr   io.Writer // takes both of the program's outputs; os.Stderr if nil
	Recorder Recorder
	// Notice, if not nil, is told before the run why the log is used, or how to leave QEMU's console.
	Notice func(line string)
	// Executed, if not nil, is told a few times a second how far the run is, from another goroutine.
	Executed  func(instructions uint64)
	StopAfter Limit
	// Stoppable, if not nil, is called once firmware runs. Calling stop, at any time and from any goroutine,
	// ends the run as StopAfter does. The end of the context abandons it.
	Stoppable func(stop func())
}

// ExitError says that a recorded [Program] failed.
type ExitError struct {
	Status int // as a shell gives it: 128 plus the signal, if one killed it
}

func (e *ExitError) Error() string { return fmt.Sprint("the program failed with status ", e.Status) }

// Record runs a Linux program under user-mode QEMU, and writes its calls to the file output. The
// command may also be a whole line of QEMU's, which is how firmware is run. It returns the program's
// exit status as a shell gives it, also with an error if the program has run.
func Record(ctx context.Context, command []string, output string, o RecordOptions) (Summary, int, error) {
	p := Program{
		Command: command, QEMU: o.QEMU, Sysroot: o.Sysroot, Stderr: o.Stderr,
		Recorder: o.Recorder, Notice: o.Notice, Executed: o.Executed, StopAfter: o.StopAfter, Stoppable: o.Stoppable,
	}
	if err := p.check(); err != nil {
		return Summary{}, 0, err
	}
	if output == Stdio {
		return Summary{}, 0, job.Usagef("stdout is the program's own; name a file with -o, before the program")
	}
	if err := cmp.Or(checkExtension(o.Format, output), o.check()); err != nil {
		return Summary{}, 0, err
	}
	run := p.run(o.settings())
	out := run.Output(output)
	var summary Summary
	status, err := run.Do(ctx, out, func(j *job.Job) (err error) {
		summary, err = j.Convert(ctx, formatOf(o.Format, output), out)
		return err
	})
	return summary, status, err
}

func (p *Program) check() error {
	if len(p.Command) == 0 {
		return job.Usagef("no program was given")
	}
	return checkChoice("--recorder", p.Recorder, PluginRecorder, LogRecorder)
}

func (p *Program) run(s job.Settings) record.Run {
	return record.Run{
		Settings: s, Command: p.Command, QEMU: p.QEMU, Sysroot: p.Sysroot, Recorder: string(p.Recorder),
		Stderr: cmp.Or(p.Stderr, io.Writer(os.Stderr)), Notice: p.Notice, Executed: p.Executed,
		StopAfter: record.Limit(p.StopAfter), Stoppable: p.Stoppable,
	}
}

// withJob gives work the job of the program if there is one, and else that of the input.
func withJob(
	ctx context.Context, input string, p *Program, out job.Output, s job.Settings, work func(*job.Job) error,
) error {
	if p == nil {
		j, err := job.Begin(ctx, input, out, s)
		if err != nil {
			return err
		}
		defer j.Close()
		return work(j)
	}
	switch err := p.check(); {
	case err != nil:
		return err
	case input != "":
		return job.Usagef("both an input (%s) and a program were given; give one", input)
	case s.Member != "":
		return job.Usagef("a program is not an archive, so --member does not apply")
	}
	run := p.run(s)
	run.Stdout = run.Stderr
	status, err := run.Do(ctx, out, work)
	switch {
	case status == 0 || ctx.Err() != nil:
		return err
	case err == nil:
		return &ExitError{Status: status}
	}
	return fmt.Errorf("%w; %w", err, &ExitError{Status: status})
}
