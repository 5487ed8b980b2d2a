package agent

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"slices"
	"sync"
	"time"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/format/hprof"
	"emutrace/pipeline/internal/profile"
)

// Agent holds the trace and the settings from which a front end is answered.
type Agent struct {
	Tape  *Tape
	Depth int
	// Speed is the wall time that is played in a second. If it is 0, all is played
	// at the first command that looks at samples, with the settings made until then.
	Speed float64
	// Dump is the input if that is a binary hprof file, and else nil.
	Dump     *hprof.File
	OpenDump hprof.Opener
}

type session struct {
	Agent
	out    *hprof.Encoder
	began  time.Time
	counts []uint64 // by node
	played bool     // to the end
}

// Serve answers commands until the front end says to exit or leaves. It closes conn.
func (a Agent) Serve(ctx context.Context, conn net.Conn) error {
	p := a.Tape.Profile()
	out := hprof.NewEncoder(conn, p, a.Dump, a.Depth)
	s := &session{Agent: a, out: out, began: time.Now(), counts: make([]uint64, len(p.Nodes))}
	serving, stop := context.WithCancel(ctx)
	commands := make(chan command)
	reader := &commandReader{conn: conn, in: bufio.NewReader(conn), idSize: out.IDSize()}
	var goroutines sync.WaitGroup
	goroutines.Go(func() { readCommands(serving, reader, commands) })
	goroutines.Go(func() {
		<-serving.Done()
		_ = conn.Close() // the answers have been flushed, or serving has failed
	})
	err := s.run(serving, commands)
	stop()
	goroutines.Wait()
	if _, frontEndLeft := errors.AsType[*net.OpError](err); frontEndLeft || errors.Is(err, io.ErrClosedPipe) {
		err = nil
	}
	return cmp.Or(ctx.Err(), err)
}

func readCommands(ctx context.Context, r *commandReader, commands chan<- command) {
	for c := (command{}); c.err == nil; {
		if c.tag == endOfCommands {
			_, _ = io.Copy(io.Discard, r.in) // only the end matters now
			c = command{err: io.EOF}
		} else {
			c = r.next()
		}
		select {
		case commands <- c:
		case <-ctx.Done():
			return
		}
	}
}

func (s *session) run(ctx context.Context, commands <-chan command) error {
	const pace = 100 * time.Millisecond
	ticker := time.NewTicker(pace)
	defer ticker.Stop()
	s.announceThreads()
	commandsEnded := false
	for {
		if commandsEnded && s.played {
			s.sendSamples(0) // as a VM does when its program ends
			return s.out.Flush()
		}
		if err := s.out.Flush(); err != nil {
			return err
		}
		var c command
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		case c = <-commands:
		}
		switch {
		case c.tag == exit || errors.Is(c.err, io.EOF):
			return nil
		case c.err != nil:
			return c.err
		}
		commandsEnded = commandsEnded || c.tag == endOfCommands
		if err := cmp.Or(s.play(c), s.answer(c)); err != nil {
			return err
		}
	}
}

// announceThreads starts the threads at once, unless they are to appear as the trace is played.
func (s *session) announceThreads() {
	for id := range s.Tape.Profile().Table.Threads() {
		if s.Dump != nil || s.Speed == 0 && id < len(s.Tape.tracks) && s.Tape.tracks[id].used {
			s.out.StartThread(event.ThreadID(id))
		}
	}
}

// play brings the samples up to date before a command.
func (s *session) play(c command) error {
	table := s.Tape.Profile().Table
	until := uint64(math.MaxUint64)
	if s.Speed > 0 {
		if elapsed := time.Since(s.began).Seconds() * s.Speed; elapsed < float64(table.End-table.Start) {
			until = table.Start + uint64(elapsed)
		}
	} else if !c.needsSamples() {
		return nil
	}
	s.played = until == math.MaxUint64
	for id := range s.Tape.tracks {
		t := &s.Tape.tracks[id]
		if !t.used || until < t.first {
			continue
		}
		s.out.StartThread(event.ThreadID(id))
		if until >= t.last {
			s.out.EndThread(event.ThreadID(id))
		}
		if err := t.play(until, s.counts); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) answer(c command) error {
	switch c.tag {
	case dumpHeap:
		return s.out.HeapDump(s.OpenDump)
	case allocSites:
		return s.out.AllocSites(s.OpenDump, c.word, c.cutoff)
	case heapSummary:
		s.out.HeapSummary()
	case dumpTraces:
		stacks, _ := s.stacks()
		for _, stack := range stacks {
			s.out.Trace(stack)
		}
	case cpuSamples:
		s.sendSamples(c.cutoff)
	case control:
		s.control(c)
	default:
	}
	return nil
}

func (s *session) control(c command) {
	switch c.word {
	case clearSamples:
		clear(s.counts)
	case setDepth:
		s.Depth = min(int(c.depth), hprof.MaxDepth)
	case samplingOn, samplingOff:
		for _, object := range c.thread {
			found := false
			for id := range s.Tape.tracks {
				if object == 0 || s.out.ThreadObject(event.ThreadID(id)) == object {
					s.Tape.tracks[id].muted = c.word == samplingOff
					found = true
				}
			}
			if found {
				break
			}
		}
	}
}

func (s *session) stacks() ([]hprof.Stack, uint64) {
	return hprof.Stacks(s.Tape.Profile(), s.Depth, func(id profile.NodeID) uint64 { return s.counts[id] })
}

func (s *session) sendSamples(cutoff float32) {
	stacks, total := s.stacks()
	isRare := func(stack hprof.Stack) bool { return float32(float64(stack.Count)/float64(total)) < cutoff }
	s.out.Samples(slices.DeleteFunc(stacks, isRare), total)
}
