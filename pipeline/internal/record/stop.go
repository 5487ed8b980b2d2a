package record

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/term"

	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/input/plugin"
	"emutrace/pipeline/internal/words"
	"emutrace/pipeline/option"
)

// The reasons to stop.
const (
	byCaller       = "the run was stopped"
	byTime         = "the run was stopped after %v"
	byInstructions = "the run was stopped after %s"
	bySignal       = "the run was stopped by %s"
)

// guest is a QEMU that has been started.
type guest struct {
	recorder    recorder
	outcome     *ending.Log
	isBoard     bool
	limit       option.Limit
	notice      func(line string)
	process     *os.Process
	terminate   context.CancelFunc
	stopTelling func()
	ended       chan exit

	mu sync.Mutex
	// isStopped means that we have ended it at a limit, and isDropped that its ending has been noted.
	hasEnded, isStopped, isDropped bool
	interrupts

	finishing sync.Once
	end       exit
}

// startGuest starts QEMU. The end of ctx ends it.
func (r Run) startGuest(ctx context.Context, l *launch, rec recorder, outcome *ending.Log) (*guest, error) {
	ctx, terminate := context.WithCancel(ctx)
	g := &guest{recorder: rec, outcome: outcome, isBoard: l.Board != nil, limit: r.StopAfter, terminate: terminate}
	g.ended = make(chan exit, 1)
	g.notice = func(string) {}
	if r.Notice != nil {
		g.notice = r.Notice
	}
	options, files := rec.Attach()
	cmd := command(ctx, l.Emulator, l.arguments(options...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = r.Stdin, r.Stdout, r.Stderr
	cmd.ExtraFiles = files
	restore := func() {}
	if g.isBoard {
		if l.Board.TakesCtrlC && isTerminal(r.Stdin) {
			g.notice("QEMU's console takes Ctrl-C; Ctrl-A x ends the run and keeps the recording")
		}
		restore = lendConsole(cmd)
	}
	if r.Interruptible != nil {
		// On a busy machine the program can be well on its way before start returns, so signals are taken from here on.
		launched := make(chan struct{})
		defer close(launched)
		g.witness = startWitness(ctx)
		r.Interruptible(func(signal os.Signal) bool {
			<-launched
			return g.process != nil && g.pass(signal)
		})
	}
	err := start(cmd, func(end exit) {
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
		g.witness.dismiss()
		rec.Release()
		return nil, err
	}
	g.process = cmd.Process
	rec.Started(cmd.Process.Pid)
	g.stopTelling = r.tellProgress(rec)
	if g.limit.Time > 0 {
		timer := time.AfterFunc(g.limit.Time, func() { g.stop(fmt.Sprintf(byTime, g.limit.Time)) })
		context.AfterFunc(ctx, func() { timer.Stop() })
	}
	if r.Stoppable != nil {
		r.Stoppable(func() { g.stop(byCaller) })
	}
	return g, nil
}

// stop ends the run on purpose, and keeps what was recorded.
func (g *guest) stop(reason string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.isDropped || g.isStopped || g.isBoard && g.hasEnded {
		return
	}
	g.isStopped = true
	if g.isBoard {
		g.outcome.Stopped(reason, "SIGTERM", "SIGKILL")
		g.terminate() // QEMU then writes out its disks
		return
	}
	// A program could ignore any other signal, or spend the end of its trace in a handler.
	g.outcome.Stopped(reason, "SIGKILL")
	g.kill()
}

// kill ends QEMU and all that it has started. The caller holds the lock.
func (g *guest) kill() {
	if !g.hasEnded {
		killFamily(g.process.Pid)
		_ = g.process.Kill() // for a system on which the family is not known
	}
	g.recorder.Stop()
}

// finish stops recording, waits for the guest to end, and notes how it did. A run that we have stopped has status 0.
func (g *guest) finish() exit {
	g.finishing.Do(func() {
		isAtLimit := g.limit.Instructions > 0 && g.recorder.Instructions() >= g.limit.Instructions
		if isAtLimit {
			reason := fmt.Sprintf(byInstructions, words.Count(g.limit.Instructions, "instruction"))
			g.outcome.Stopped(reason) // even if QEMU, which runs ahead of the reader, has ended by itself
			g.stop(reason)
		}
		g.stopTelling()
		g.recorder.Release()
		g.end = <-g.ended
		g.mu.Lock()
		defer g.mu.Unlock()
		g.isDropped = true
		// A program may end so soon after Ctrl-C that our own copy of the signal is still on its way.
		if signal := g.witness.dismiss(); signal != 0 {
			g.noteSignal(signal)
		}
		g.terminate()
		if isAtLimit || g.isStopped && (g.end.Signal == syscall.SIGKILL || g.end.Signal == syscall.SIGTERM) {
			g.end = exit{}
		}
		g.noteExit()
	})
	return g.end
}

func (g *guest) noteExit() {
	if g.end.Signal == 0 {
		g.outcome.Exited(g.end.Status)
		return
	}
	signal := plugin.SignalName(g.end.Signal)
	g.outcome.Died(signal, "the program died of "+signal)
}

func isTerminal(stream io.Reader) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
