package record

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"emutrace/pipeline/internal/input/plugin"
)

// This file passes the user's signals on to the guest. The first asks it to end, and it may take its time, as it does
// without us. The second kills it. Either way, what was recorded is written.

const (
	// echo is how far apart the copies of one signal may come. A wrapper such as timeout sends it to us, and then to
	// our process group.
	echo = 50 * time.Millisecond
	// writingTime is how long signals are ignored after the second, so that impatience does not cost the recording.
	writingTime = 10 * time.Second
)

// interrupts is the signals that a guest has been given so far.
type interrupts struct {
	witness       *witness // nil if there is none
	first, second time.Time
}

// pass takes a signal that this process has received. It reports false once the user is to have their way at once.
func (g *guest) pass(received os.Signal) (isTaken bool) {
	signal, _ := received.(syscall.Signal)
	g.mu.Lock()
	defer g.mu.Unlock()
	switch now := time.Now(); {
	case g.first.IsZero():
		g.first = now
		if !g.isDropped {
			g.noteSignal(signal)
			time.AfterFunc(echo, func() { g.relay(signal) })
			time.AfterFunc(time.Second, g.sayWaiting)
		}
	case now.Sub(g.first) < echo:
	case g.second.IsZero():
		g.second = now
		if !g.isDropped {
			g.outcome.Stopped(byCaller, "SIGKILL")
			g.kill()
		}
	default:
		return now.Sub(g.second) < writingTime
	}
	return true
}

func (g *guest) noteSignal(signal syscall.Signal) {
	name := plugin.SignalName(signal)
	g.outcome.Stopped(fmt.Sprintf(bySignal, name), name)
}

// relay sends the guest a signal, unless it has had that already. To many programs a second one means to give up
// a clean shutdown.
func (g *guest) relay(signal syscall.Signal) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.isDropped {
		return
	}
	wentToGroup := g.witness.dismiss() != 0
	switch {
	case g.hasEnded && !wentToGroup:
		g.recorder.SignalChildren(signal)
	case !g.hasEnded && (!wentToGroup || !isInOurGroup(g.process.Pid)):
		_ = g.process.Signal(signal) // it may just have ended
	}
}

func (g *guest) sayWaiting() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.isDropped && g.second.IsZero() {
		g.notice("waiting for the program to end; a second signal kills it, and the recording is still written")
	}
}

// witness is an idle process in our process group. A signal does not say whether it was sent to us alone, as by kill,
// or to the guest too, as by Ctrl-C. Only the latter ends the witness.
type witness struct {
	input   io.Closer
	ended   chan exit
	leaving sync.Once
	signal  syscall.Signal
}

// startWitness returns nil if it cannot. Every signal is then passed on.
func startWitness(ctx context.Context) *witness {
	cmd := command(context.WithoutCancel(ctx), "cat")
	input, err := cmd.StdinPipe()
	w := &witness{input: input, ended: make(chan exit, 1)}
	if err != nil || start(cmd, func(end exit) { w.ended <- end }) != nil {
		return nil
	}
	return w
}

// dismiss ends the witness, and returns the signal that had ended it before, or 0.
func (w *witness) dismiss() syscall.Signal {
	if w == nil {
		return 0
	}
	w.leaving.Do(func() {
		_ = w.input.Close() // it may have ended
		w.signal = (<-w.ended).Signal
	})
	return w.signal
}
