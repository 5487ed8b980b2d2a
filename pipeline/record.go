package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/record"
	"emutrace/pipeline/internal/spool"
)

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

	NoTrace       []string
	TaskPointer   string
	StartAt       string
	StopAfter     Limit
	Stoppable     func(stop func())
	Interruptible func(pass func(os.Signal) (isTaken bool))
}

// ExitError says that a recorded [Program] failed.
type ExitError struct {
	Status int // as a shell gives it: 128 plus the signal, if one killed it
}

func (e *ExitError) Error() string { return fmt.Sprint("the program failed with status ", e.Status) }

// Record runs a Linux program under user-mode QEMU, and writes its calls to the file output. The
// command may also be a whole line of QEMU's, which is how firmware is run. It returns the program's
// exit status as a shell gives it, also with an error if the program has run. A run that meets a limit is written
// up to there, and the error is then a [*LimitError].
func Record(ctx context.Context, command []string, output string, o RecordOptions) (Summary, int, error) {
	p := Program{
		Command: command, QEMU: o.QEMU, Sysroot: o.Sysroot, Stderr: o.Stderr,
		Recorder: o.Recorder, Notice: o.Notice, Executed: o.Executed, StopAfter: o.StopAfter, Stoppable: o.Stoppable,
		Interruptible: o.Interruptible, NoTrace: o.NoTrace, TaskPointer: o.TaskPointer, StartAt: o.StartAt,
	}
	if err := checkProgram(&p); err != nil {
		return Summary{}, 0, err
	}
	if output == Stdio || slices.Contains(o.MoreOutputs, Stdio) {
		return Summary{}, 0, job.Usagef("stdout is the program's own; name a file with -o, before the program")
	}
	run := record.Run{Settings: settingsOf(o.Options), Program: p}
	targets, err := targetsOf(o.Options, run.Settings, output)
	if err != nil {
		return Summary{}, 0, err
	}
	if err := fillIn(targets, run); err != nil {
		return Summary{}, 0, err
	}
	var summary Summary
	status, err := run.Do(ctx, outputsOf(targets), func(j *job.Job) (err error) {
		summary, err = j.Convert(ctx, targets...)
		return err
	})
	return summary, status, err
}

// fillIn gives each run of a test runner its own outputs, and makes their folder, which others may be making too.
func fillIn(targets []job.Target, run record.Run) error {
	for i := range targets {
		path := &targets[i].Path
		if !strings.Contains(*path, "{name}") && !strings.Contains(*path, "{pid}") {
			continue
		}
		name, err := run.ProgramName()
		if err != nil {
			return err
		}
		*path = strings.NewReplacer("{name}", name, "{pid}", strconv.Itoa(os.Getpid())).Replace(*path)
		if err := os.MkdirAll(filepath.Dir(*path), 0o777); err != nil {
			return fmt.Errorf("cannot write %s: %w", *path, spool.Cause(err))
		}
	}
	return nil
}

func checkProgram(p *Program) error {
	if len(p.Command) == 0 {
		return job.Usagef("no program was given")
	}
	for _, glob := range p.NoTrace {
		if _, err := filepath.Match(glob, ""); err != nil {
			return job.Usagef("--no-trace %q is no glob", glob)
		}
	}
	return checkChoice("--recorder", p.Recorder, PluginRecorder, LogRecorder)
}

// withJob gives work the job of the program if there is one, and else that of the input.
func withJob(
	ctx context.Context, input string, p *Program, out job.Output, s job.Settings, work func(*job.Job) error,
) error {
	if p == nil {
		j, err := job.Begin(ctx, input, s, out)
		if err != nil {
			return err
		}
		defer j.Close()
		return work(j)
	}
	switch err := checkProgram(p); {
	case err != nil:
		return err
	case input != "":
		return job.Usagef("both an input (%s) and a program were given; give one", input)
	case s.Member != "":
		return job.Usagef("a program is not an archive, so --member does not apply")
	}
	run := record.Run{Settings: s, Program: *p}
	run.Stdout = cmp.Or(p.Stderr, io.Writer(os.Stderr))
	status, err := run.Do(ctx, []job.Output{out}, work)
	switch {
	case status == 0 || ctx.Err() != nil:
		return err
	case err == nil:
		return &ExitError{Status: status}
	}
	return fmt.Errorf("%w; %w", err, &ExitError{Status: status})
}
