package plugin

import (
	"cmp"
	"context"
	"errors"
	"syscall"
	"time"

	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/input"
)

const (
	// childCheck is how often children are looked for. They leave no mark when they end.
	childCheck = 50 * time.Millisecond
	// childPatience is how long children may sleep once the program itself has ended.
	childPatience = 3 * time.Second
)

func (s *Session) parseProgram(ctx context.Context, in *input.Input, sink execution.Sink) error {
	p, err := newProgram(s, in, sink)
	if err != nil {
		return err
	}
	defer p.root.Programs.Close()
	r := newReader(s.memory, p, in)
	err = s.follow(ctx, r, p)
	if ctx.Err() != nil {
		signalChildren(r.lookAtStreams(), syscall.SIGKILL)
	}
	if err := cmp.Or(err, p.held.release(ctx, p.nameLate)); err != nil {
		return err
	}
	if in.Elapsed() == 0 {
		return errNeverRan
	}
	p.finish(s.endingSignal())
	return cmp.Or(p.Err(), in.JudgeBuild(p.root.Programs.Misfits()...))
}

var errNeverRan = errors.New("QEMU did not run it")

// follow reads until the program and its children have ended.
func (s *Session) follow(ctx context.Context, r *reader, p *program) error {
	lastWord, lastCheck := time.Now(), time.Now()
	var pace pace
	rootIsOpen := true
	for {
		exited := s.exited.Load()
		words, err := r.round()
		if err := cmp.Or(err, p.Err(), ctx.Err()); err != nil {
			return err
		}
		s.instructions.Store(p.in.Elapsed())
		open := r.open()
		if r.in.IsAtLimit() || exited && s.stopped.Load() {
			signalChildren(open, syscall.SIGKILL)
			return nil
		}
		if signal := s.forChildren.Swap(0); signal != 0 {
			signalChildren(open, syscall.Signal(signal))
		}
		if exited && rootIsOpen && !hasUnread(open, rootProcess) {
			rootIsOpen = false
			lastWord, lastCheck = time.Now(), time.Time{}
		}
		if time.Since(lastCheck) > childCheck {
			lastCheck = time.Now()
			closeEnded(open, rootIsOpen)
		}
		switch {
		case !rootIsOpen && len(open) == 0 && words == 0:
			return nil
		case words > 0:
			lastWord = time.Now()
		case !rootIsOpen && time.Since(lastWord) > childPatience:
			p.in.Table.Outcome.Qualify(ending.Untraced, "a child was still asleep "+childPatience.String()+
				" after the program had ended, and what it does later is not traced")
			return nil
		}
		pace.after(words)
	}
}

// signalChildren sends a signal to each forked process that is still recorded.
func signalChildren(streams []*stream, signal syscall.Signal) {
	signalled := map[uint64]bool{}
	for _, s := range streams {
		if pid := s.pid.Load(); s.process.Load() != rootProcess && !signalled[pid] && isRecorded(pid) {
			signalled[pid] = true
			kill(pid, signal)
		}
	}
}

func hasUnread(streams []*stream, process uint64) bool {
	for _, s := range streams {
		if s.process.Load() == process && s.next < s.end {
			return true
		}
	}
	return false
}

// closeEnded closes the streams of the processes that are gone. The next round reads the rest of them.
func closeEnded(streams []*stream, rootIsOpen bool) {
	recorded := map[uint64]bool{0: true} // by pid, which a child has not set before it runs
	for _, s := range streams {
		if s.process.Load() == rootProcess {
			s.closed = s.closed || !rootIsOpen
			continue
		}
		pid := s.pid.Load()
		if _, known := recorded[pid]; !known {
			recorded[pid] = isRecorded(pid)
		}
		s.closed = s.closed || !recorded[pid]
	}
}
