package qemuplugin

import (
	"cmp"
	"context"
	"errors"
	"time"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/source"
)

const (
	// childCheck is how often children are looked for. They leave no mark when they end.
	childCheck = 50 * time.Millisecond
	// childPatience is how long children may sleep once the program itself has ended.
	childPatience = 3 * time.Second
)

// live is a session as a source.
type live struct {
	*Session
	in *source.Input
}

func (l live) Read(ctx context.Context, sink event.Sink) error {
	p, err := newProgram(l.in, sink)
	if err != nil {
		return err
	}
	defer p.root.Close()
	r := newReader(l.memory, p, l.limit)
	if err := l.follow(ctx, r, p); err != nil {
		if ctx.Err() != nil {
			killChildren(r.lookAtStreams())
		}
		return err
	}
	if p.root.Now == 0 {
		return errors.New("QEMU did not run it")
	}
	p.warnOfExecs()
	p.root.Names.WarnOfGaps()
	return p.root.Finish()
}

// follow reads until the program and its children have ended.
func (l live) follow(ctx context.Context, r *reader, p *program) error {
	lastWord, lastCheck := time.Now(), time.Now()
	var pace pace
	rootIsOpen := true
	for {
		exited := l.exited.Load()
		words, err := r.round()
		if err := cmp.Or(err, p.root.Err(), ctx.Err()); err != nil {
			return err
		}
		l.instructions.Store(p.root.Now)
		open := r.open()
		if r.isAtLimit() || exited && l.stopped.Load() {
			l.reachedLimit.Store(r.isAtLimit())
			killChildren(open)
			return nil
		}
		if exited && rootIsOpen && !hasUnread(open, rootProcess) {
			rootIsOpen = false
			if l.signal != 0 {
				p.died(signalName(l.signal), open)
			}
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
			l.in.Table.MarkPartial("a child was still asleep " + childPatience.String() +
				" after the program had ended, and what it does later is not traced")
			return nil
		}
		pace.after(words)
	}
}

// killChildren ends the forked processes of a run that is interrupted, which would otherwise go on unrecorded.
func killChildren(streams []*stream) {
	for _, s := range streams {
		if pid := s.pid.Load(); s.process.Load() != rootProcess && isRecorded(pid) {
			kill(pid)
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
