package record

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/input/qemu"
	"emutrace/pipeline/internal/job"
)

// logRecorder reads QEMU's text log through a pipe.
//
// The log is one of the guest's own descriptors, and goes into whatever file takes
// its number once it is closed. So all low numbers are filled first. A guest that
// closes a few of them leaves the log alone, and one that closes all would have to
// open hundreds of files to reach it.
type logRecorder struct {
	kind                *input.Kind
	items               string
	log, logEnd, filler *os.File
	descriptor          int // the number that QEMU gets when it opens the log
	pid                 int
	container           *archive.Input
	instructions        atomic.Uint64
	draining            sync.WaitGroup
}

func newLogRecorder(ctx context.Context, l *launch) (recorder, error) {
	if l.LogOption != "" {
		return nil, fmt.Errorf("recording by the log needs QEMU's log to itself; leave out %s", l.LogOption)
	}
	if l.Board != nil && l.Board.TaskPointer != "" {
		return nil, errors.New("only the plugin can read the guest's memory; leave out --task-pointer")
	}
	r := &logRecorder{kind: &qemu.UserLog, items: qemu.UserItems}
	r.descriptor = min(500, descriptorLimit()/2)
	if l.Board != nil {
		// Registers are slow to log, but nothing in a program says for sure that it has no tasks.
		r.kind, r.items = &qemu.BoardLog, qemu.BoardItemsWithRegisters
	} else if _, end := ask(ctx, l.Emulator, []string{"-d", r.items, "-version"}); end.Status != 0 {
		// QEMU takes its options in order, and stops at an item that it lacks.
		r.items = qemu.UserItemsWithoutTrace
	}
	var err error
	r.filler, err = os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	r.log, r.logEnd, err = os.Pipe()
	if err != nil {
		return nil, errors.Join(err, r.filler.Close())
	}
	return r, nil
}

func (r *logRecorder) Attach() ([]string, []*os.File) {
	const standardDescriptors = 3
	fillers := slices.Repeat([]*os.File{r.filler}, max(r.descriptor-1-standardDescriptors, 0))
	return []string{"-D", fmt.Sprintf("/dev/fd/%d", r.descriptor-1), "-d", r.items}, append(fillers, r.logEnd)
}

func (r *logRecorder) Started(pid int) {
	r.pid = pid
	_ = r.logEnd.Close() // the log ends when QEMU's copies are closed too
}

func (r *logRecorder) Open(
	ctx context.Context, name string, live input.Input, s job.Settings,
) (*job.Job, error) {
	s.Stdin = r
	in, err := s.OpenContainer(ctx, job.Stdio)
	if err != nil {
		return nil, err
	}
	r.container = in
	if len(in.Traces) != 1 || !qemu.UserLog.Recognize(in.Traces[0].Head) && !r.kind.Recognize(in.Traces[0].Head) {
		return nil, job.Blame(name, errNotRun)
	}
	live.Trace, live.Container = in.Traces[0], in
	j := job.New(name, r.kind, live, s)
	j.Source = countedSource{j.Source, &r.instructions}
	return j, nil
}

// Read reads the log. If that ends, its number is put out of the guest's reach.
func (r *logRecorder) Read(p []byte) (int, error) {
	n, err := r.log.Read(p)
	if errors.Is(err, io.EOF) {
		limitDescriptors(r.pid, r.descriptor)
	}
	return n, err
}

func (r *logRecorder) Instructions() uint64 { return r.instructions.Load() }

func (r *logRecorder) Stop() { killWriters(r.log, r.descriptor) }

// SignalChildren does nothing, as a log ends at a fork.
func (r *logRecorder) SignalChildren(syscall.Signal) {}

func (r *logRecorder) Ended(syscall.Signal) {}

func (r *logRecorder) Release() {
	if r.pid != 0 {
		r.draining.Go(func() { _, _ = io.Copy(io.Discard, r) }) // Close ends it
	}
}

func (r *logRecorder) Close() {
	_ = errors.Join(r.log.Close(), r.logEnd.Close(), r.filler.Close()) // we wrote to none of them
	r.draining.Wait()
	if r.container != nil {
		r.container.Close()
	}
}

// countedSource notes the time of its latest event, which is in instructions.
type countedSource struct {
	input.Source
	latest *atomic.Uint64
}

func (s countedSource) Read(ctx context.Context, sink event.Sink) error {
	return s.Source.Read(ctx, countingSink{sink, s.latest})
}

type countingSink struct {
	event.Sink
	latest *atomic.Uint64
}

func (s countingSink) Write(batch []event.Event) error {
	if len(batch) > 0 {
		s.latest.Store(max(s.latest.Load(), batch[len(batch)-1].Wall))
	}
	return s.Sink.Write(batch)
}
