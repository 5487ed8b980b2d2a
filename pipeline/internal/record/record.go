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
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"time"

	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/spool"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/pipeline/option"
)

// Run is one run of a program. The Stdin and Stdout of its settings are the program's.
type Run struct {
	job.Settings
	option.Program
}

// recorder is a way to learn what QEMU executes. Its methods are listed in the order of their use.
type recorder interface {
	// Attach returns QEMU's options, and its descriptors from 3 on.
	Attach() ([]string, []*os.File)
	Started(pid int)
	Open(ctx context.Context, name string, live input.Input, s job.Settings) (*job.Job, error)
	// Instructions may be called from any goroutine until Release.
	Instructions() uint64
	// Stop ends the children that outlive a program which is being killed, and SignalChildren sends them a signal.
	// Both may be called from any goroutine.
	Stop()
	SignalChildren(syscall.Signal)
	// Ended is called from another goroutine, before or after Release.
	Ended(syscall.Signal)
	// Release lets a guest that still runs go on unrecorded.
	Release()
	Close()
}

// Do runs the program and gives work the job, which can be read once and whose result will go to outputs.
// It returns the program's exit status as a shell gives it, also with an error if the program has run.
func (r Run) Do(ctx context.Context, outputs []job.Output, work func(*job.Job) error) (int, error) {
	r.Stderr = cmp.Or(r.Stderr, io.Writer(os.Stderr))
	l, err := r.launch()
	if err != nil {
		return 0, err
	}
	if r.StartAt != "" && !l.bootsLinux() {
		return 0, job.Usagef("--start-at is for a whole Linux system; for a part of another run, use --focus")
	}
	r.Progress = func(float64) {} // no share is known, and a bar would be drawn over the program's output
	var absent []string
	r.Symbols, absent = symbolize.FilledIn(r.Symbols, filepath.Dir(l.Program), filepath.Base(l.Program))
	r.addFilesOf(l)
	if err := r.Prepare(job.Stdio, outputs...); err != nil {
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
	table := &event.Table{Live: true}
	g, err := r.startGuest(ctx, l, rec, &table.Outcome)
	if err != nil {
		return 0, fmt.Errorf("cannot run %s: %w", l.Emulator, spool.Cause(err))
	}
	live := input.Input{Library: library, Table: table, StopAfter: r.StopAfter.Instructions}
	j, err := rec.Open(ctx, job.InputName(l.Program), live, r.Settings)
	if err == nil {
		j.GoWithout(absent)
		j.Source = liveSource{Source: j.Source, job: j, guest: g}
		err = work(j)
	}
	if errors.Is(err, syscall.EPIPE) { // as in any pipeline, a reader that leaves ends the writer
		g.terminate()
		g.finish()
		return 0, err
	}
	if err != nil && l.Board != nil {
		g.stop(byCaller)
	}
	end := g.finish()
	if died := table.Outcome.Ending(); err != nil && died.Signal != "" && ctx.Err() == nil {
		// The death is the greater news, and no output may be left to tell of it.
		err = fmt.Errorf("%s; then: %w", died.Reason, err)
	}
	if j != nil && j.Loss != nil {
		err = job.Join(j.Blame(j.Loss), err)
	}
	if l.bootsLinux() && table.Outcome.Ending().How == ending.Died {
		end.Status = max(end.Status, 1) // QEMU itself ends well after a panic
	}
	return end.Status, cmp.Or(err, end.Err)
}

// addFilesOf adds the files that a launch has names in, and keeps outputs off all that it reads.
func (r *Run) addFilesOf(l *launch) {
	switch {
	case l.bootsLinux() && len(r.Roots) == 0 && l.Board.Initrd != "":
		r.Roots = []string{l.Board.Initrd}
	case l.bootsLinux():
	case l.Board != nil:
		r.ELF = l.Board.Programs[0]
		r.MoreELF = l.Board.Programs[1:]
	case isLibraryOf(r.ELF, l.Program):
		r.ELF, r.MoreELF = l.Program, symbolize.ELFFiles(r.Symbols)
	default:
		r.ELF = cmp.Or(r.ELF, l.Program)
	}
	if l.Board != nil {
		r.Sharing.Read.Add(l.Board.Files...)
	}
	if info, err := os.Stat(l.Sysroot); err == nil && info.IsDir() {
		r.Roots = append(slices.Clip(r.Roots), l.Sysroot)
	}
	r.Sharing.Read.Add(l.Program, l.Emulator)
}

var sharedLibrary = regexp.MustCompile(`\.so(\.\d+)*(\.debug)?$`)

func isLibraryOf(file, program string) bool {
	return sharedLibrary.MatchString(file) && !sharedLibrary.MatchString(program)
}

// ProgramName returns the name of the file that a command runs, also if that is a line of QEMU's.
func (r Run) ProgramName() (string, error) {
	l, err := r.launch()
	if err != nil {
		return "", err
	}
	return filepath.Base(cmp.Or(l.Script, l.Program)), nil
}

func (r Run) chooseRecorder(ctx context.Context, l *launch) (recorder, error) {
	if r.Recorder == option.LogRecorder && l.bootsLinux() {
		return nil, job.Usagef("only the plugin can follow a whole Linux system; leave out --recorder log")
	}
	if r.Recorder == option.LogRecorder {
		return newLogRecorder(ctx, l)
	}
	rec, err := newPluginRecorder(ctx, l)
	blocked, isBlocked := errors.AsType[*obstacle](err)
	switch {
	case !isBlocked:
		return rec, err
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case l.bootsLinux():
		return nil, fmt.Errorf("only the plugin can follow a whole Linux system, but %w", err)
	case r.Recorder == option.PluginRecorder:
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
