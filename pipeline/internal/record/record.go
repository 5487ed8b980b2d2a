// Package record runs a Linux program or firmware under QEMU, and makes a job of its calls as they
// happen. They come from our plugin where that can be built and loaded, and otherwise from QEMU's
// log. It runs once, and does not outlive this process. A Linux program runs to its end even if the
// job fails; firmware, which may have no end, does not.
package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"
	"time"

	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/naming"
	"emutrace/pipeline/internal/spool"
)

// The names of the recorders.
const (
	Plugin = "plugin"
	Log    = "log"
)

// Run is one run of a program. The Stdin and Stdout of its settings are the program's.
type Run struct {
	job.Settings
	Command       []string // a program, or a line of QEMU's
	QEMU, Sysroot string   // found if empty
	Recorder      string   // Plugin or Log; if empty, the first that works
	Stderr        io.Writer
	Notice        func(line string)         // if not nil, is told what the user should know before the run
	Executed      func(instructions uint64) // if not nil, is told a few times a second
	StopAfter     Limit
	Stoppable     func(stop func()) // if not nil, is given the way to stop firmware once that runs
}

// recorder is a way to learn what QEMU executes. Its methods are listed in the order of their use.
type recorder interface {
	// Attach returns QEMU's options, and its descriptors from 3 on.
	Attach() ([]string, []*os.File)
	Started(pid int)
	Open(ctx context.Context, name string, library *naming.Library, s job.Settings) (*job.Job, error)
	// Instructions may be called from any goroutine until Release.
	Instructions() uint64
	// Stop says that QEMU is about to be ended on purpose. It may be called from any goroutine.
	Stop()
	// Ended is called from another goroutine, before or after Release.
	Ended(syscall.Signal)
	// Release lets a guest that still runs go on unrecorded.
	Release()
	Close()
}

// Do runs the program and gives work the job, which can be read once and whose result will go to out.
// It returns the program's exit status as a shell gives it, also with an error if the program has run.
func (r Run) Do(ctx context.Context, out job.Output, work func(*job.Job) error) (int, error) {
	l, err := r.launch()
	if err != nil {
		return 0, err
	}
	l.StopAfter = r.StopAfter.Instructions
	r.Progress = func(float64) {} // no share is known, and a bar would be drawn over the program's output
	r.Symbols.ELF = cmp.Or(r.Symbols.ELF, l.Program)
	if l.Board != nil {
		r.Symbols.ELF, r.Symbols.MoreELF = l.Board.Programs[0], l.Board.Programs[1:]
		r.Sharing.Read.Add(l.Board.Files...)
	}
	if info, err := os.Stat(l.Sysroot); err == nil && info.IsDir() {
		r.Symbols.Roots = append(slices.Clip(r.Symbols.Roots), l.Sysroot)
	}
	r.Sharing.Read.Add(l.Program, l.Emulator)
	if err := r.Prepare(job.Stdio, out); err != nil {
		return 0, err
	}
	library, err := r.OpenLibrary(ctx)
	if err != nil {
		return 0, err
	}
	defer library.Close()
	if err := l.useLibrary(library); err != nil {
		return 0, err
	}
	rec, err := r.chooseRecorder(ctx, l)
	if err != nil {
		return 0, err
	}
	defer rec.Close()
	g, err := r.startGuest(ctx, l, rec)
	if err != nil {
		return 0, fmt.Errorf("cannot run %s: %w", l.Emulator, spool.Cause(err))
	}
	j, err := rec.Open(ctx, job.InputName(l.Program), library, r.Settings)
	if err == nil {
		j.Source = liveSource{Source: j.Source, in: j.Input, recorder: rec, finish: g.finish}
		err = work(j)
	}
	if errors.Is(err, syscall.EPIPE) { // as in any pipeline, a reader that leaves ends the writer
		g.terminate()
		g.finish()
		return 0, err
	}
	if err != nil && l.Board != nil {
		g.stop()
	}
	end := g.finish()
	if err != nil && end.Signal != 0 && ctx.Err() == nil && j != nil {
		// A stack that overflows is also too deep for some formats, and the death is the greater news.
		err = fmt.Errorf("%s; then: %w", cmp.Or(j.Table.Partial(), diedOf(end.Signal)), err)
	}
	return end.Status, cmp.Or(err, end.Err)
}

func (r Run) chooseRecorder(ctx context.Context, l *launch) (recorder, error) {
	if r.Recorder == Log {
		return newLogRecorder(ctx, l)
	}
	rec, err := newPluginRecorder(ctx, l)
	blocked, isBlocked := errors.AsType[*obstacle](err)
	switch {
	case !isBlocked:
		return rec, err
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case r.Recorder == Plugin:
		return nil, fmt.Errorf("--recorder plugin cannot work: %w, or use --recorder log", err)
	}
	if r.Notice != nil {
		r.Notice(fmt.Sprintf("recording by QEMU's log, which is slow, as %s; for the fast path, %s",
			blocked.Cause, blocked.WayOut))
	}
	return newLogRecorder(ctx, l)
}

func (r Run) tellProgress(rec recorder) (stop func()) {
	if r.Executed == nil {
		return func() {}
	}
	const interval = 250 * time.Millisecond
	done := make(chan struct{})
	go func() {
		for {
			select {
			case <-time.After(interval):
				r.Executed(rec.Instructions())
			case <-done:
				return
			}
		}
	}()
	return func() { done <- struct{}{} }
}
