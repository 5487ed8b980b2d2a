package record

import (
	"context"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/term"
)

// Limit says when a run is stopped. A field that is 0 sets no limit.
type Limit struct {
	Time         time.Duration
	Instructions uint64
}

// guest is a QEMU that has been started.
type guest struct {
	recorder    recorder
	isBoard     bool
	limit       Limit
	process     *os.Process
	terminate   context.CancelFunc
	stopTelling func()
	ended       chan ending

	mu                             sync.Mutex
	hasEnded, isStopped, isDropped bool

	finishing sync.Once
	end       ending
}

// startGuest starts QEMU. The end of ctx ends it.
func (r Run) startGuest(ctx context.Context, l *launch, rec recorder) (*guest, error) {
	ctx, terminate := context.WithCancel(ctx)
	g := &guest{recorder: rec, isBoard: l.Board != nil, limit: r.StopAfter, terminate: terminate}
	g.ended = make(chan ending, 1)
	options, files := rec.Attach()
	cmd := command(ctx, l.Emulator, l.arguments(options...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = r.Stdin, r.Stdout, r.Stderr
	cmd.ExtraFiles = files
	restore := func() {}
	if g.isBoard {
		if l.Board.TakesCtrlC && isTerminal(r.Stdin) && r.Notice != nil {
			r.Notice("QEMU's console takes Ctrl-C; Ctrl-A x ends the run and keeps the recording")
		}
		restore = lendConsole(cmd)
	}
	err := start(cmd, func(end ending) {
		restore()
		g.mu.Lock()
		g.hasEnded = true
		g.mu.Unlock()
		rec.Ended(end.Signal)
		g.ended <- end
	})
	if err != nil {
		restore()
		terminate()
		rec.Release()
		return nil, err
	}
	g.process = cmd.Process
	rec.Started(cmd.Process.Pid)
	g.stopTelling = r.tellProgress(rec)
	if g.limit.Time > 0 {
		timer := time.AfterFunc(g.limit.Time, g.stop)
		context.AfterFunc(ctx, func() { timer.Stop() })
	}
	if g.isBoard && r.Stoppable != nil {
		r.Stoppable(g.stop)
	}
	return g, nil
}

// stop ends the run on purpose, so that what was recorded is a whole result.
func (g *guest) stop() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.isDropped || g.isStopped || g.isBoard && g.hasEnded {
		return
	}
	g.isStopped = !g.hasEnded
	g.recorder.Stop()
	if g.isBoard {
		g.terminate() // QEMU then writes out its disks
		return
	}
	// A program could ignore any other signal, or spend the end of its trace in a handler.
	if !g.hasEnded {
		killFamily(g.process.Pid)
	}
	if log, ok := g.recorder.(*logRecorder); ok {
		killWriters(log.log, log.descriptor)
	}
}

// finish stops recording, and waits for the guest to end. A run that was stopped has ended well.
func (g *guest) finish() ending {
	g.finishing.Do(func() {
		isAtLimit := g.limit.Instructions > 0 && g.recorder.Instructions() >= g.limit.Instructions
		if isAtLimit {
			g.stop()
		}
		g.stopTelling()
		g.recorder.Release()
		g.end = <-g.ended
		g.mu.Lock()
		defer g.mu.Unlock()
		g.isDropped = true
		g.terminate()
		if isAtLimit || g.isStopped && (g.end.Signal == syscall.SIGKILL || g.end.Signal == syscall.SIGTERM) {
			g.end = ending{}
		}
	})
	return g.end
}

func isTerminal(stream io.Reader) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
