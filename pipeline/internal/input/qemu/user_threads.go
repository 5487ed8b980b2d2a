package qemu

import (
	"cmp"
	"errors"
	"io"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/isa"
	"emutrace/symbols"
)

// userRun writes what a program's log says. This file has its blocks and threads.
type userRun struct {
	*input.Process
	in     *input.Input
	images map[string]*symbols.Image // of other files; nil for what is not an ELF file

	latest map[uint64]*translation // by guest address
	byHost map[uint64]*translation
	// afterCalls holds the addresses that follow a system call.
	afterCalls map[uint64]bool
	threads    []*thread // by QEMU's number; nil if that is free
	living     int
	exits      int // that no thread has been found for
	sawCalls   bool
	// stops counts, by address, the stopped blocks whose thread is not yet known.
	stops      map[uint64]int
	vdsoStarts map[string]uint64 // of its functions, by name
	signals
}

type translation struct {
	isa.Code
	id                 uint32
	isExit, endsSignal bool // its system call is known to be exit, or sigreturn
}

// thread is a thread as the log shows it.
type thread struct {
	cpu  uint32
	last *translation
	// wasStopped means that the last block did not run, and maybeStopped that it or another thread's did not.
	wasStopped, maybeStopped bool
	signalsSeen              uint64
}

// isInCall is true of a thread whose last block has ended in a system call that returns to it.
func (t *thread) isInCall() bool { return t.last.Traps && !t.wasStopped && !t.last.endsSignal }

// errAtLimit ends the parsing once the instructions that were asked for have run.
var errAtLimit = errors.New("the limit is reached")

func parseUser(in *input.Input, log io.Reader, sink execution.Sink) error {
	start := execution.Start{GuessesSignals: true, Advice: "for right ones use " + withThePlugin}
	process, err := input.NewProcess(in, sink, start)
	if err != nil {
		return err
	}
	defer process.Programs.Close()
	r := &userRun{
		Process: process, in: in, images: map[string]*symbols.Image{},
		latest: map[uint64]*translation{}, byHost: map[uint64]*translation{}, afterCalls: map[uint64]bool{},
		stops: map[uint64]int{}, vdsoStarts: map[string]uint64{}, signals: signals{handled: map[string]bool{}},
	}
	err = parseUserLog(log, r)
	switch isUnfinished := errors.Is(err, errUnfinished); {
	case errors.Is(err, errAtLimit), isUnfinished && in.Table.Outcome.IsStopped() && !r.diedOfSignal():
		err = nil
	case isUnfinished:
		err = r.explainEnding(err)
	}
	return cmp.Or(in.Forgive(err), r.Err(), in.JudgeBuild(r.Programs.Misfits()...))
}

// explainEnding accepts the other ways for a program to end than exit_group.
func (r *userRun) explainEnding(err error) error {
	switch {
	case r.living <= r.exits:
		return nil
	case r.diedOfSignal():
		r.die()
		return nil
	case !r.sawCalls && r.threads[0] != nil && r.threads[0].isInCall():
		return userLacking("strace")
	}
	return err
}

// translated defines a block.
func (r *userRun) translated(set isa.Set, address uint64, code []byte) error {
	b := r.DefineCode(set, address, code)
	r.latest[address] = &translation{
		Code: b.Code, id: b.ID, isExit: b.Traps && b.Number == r.Architecture.Calls.Exit,
		endsSignal: b.Traps && isa.IsSignalReturn(r.Architecture.Set, b.Number),
	}
	if b.Traps {
		r.afterCalls[b.End()] = true
	}
	return r.Err()
}

// entered says that a CPU is about to run the translation at a host address.
func (r *userRun) entered(number int, host, address uint64) error {
	to, err := r.translationAt(host, address)
	if err != nil {
		return err
	}
	if t := *event.At(&r.threads, event.ThreadID(number)); t != nil && t.isInCall() {
		if !r.sawCalls && address == t.last.End() {
			return userLacking("strace")
		}
		// Only a new thread begins after one system call when it went into another.
		if r.afterCalls[address] && address != t.last.End() && address != t.last.Address {
			r.retire(number)
		}
	}
	if r.threads[number] == nil {
		r.threads[number] = &thread{cpu: uint32(number + 1), signalsSeen: r.count}
		r.Note(execution.Note{Kind: execution.Begin, CPU: r.threads[number].cpu, Space: input.FirstSpace})
		r.living++
	}
	r.enter(r.threads[number], to)
	if r.in.IsAtLimit() {
		return cmp.Or(r.Err(), errAtLimit)
	}
	return r.Err()
}

func (r *userRun) translationAt(host, address uint64) (*translation, error) {
	if known := r.byHost[host]; known != nil && known.Address == address {
		return known, nil
	}
	latest := r.latest[address]
	switch {
	case len(r.latest) == 0:
		return nil, userLacking("in_asm")
	case latest == nil:
		return nil, errNeverDescribed(address)
	case len(r.byHost) == execution.MaxBlocks:
		return nil, execution.ErrTooManyBlocks
	}
	r.byHost[host] = latest
	return latest, nil
}

// enter writes an open step, as the log may yet say that the block did not run.
func (r *userRun) enter(t *thread, to *translation) {
	isDiverted := t.signalsSeen != r.count && !t.last.CanReach(to.Address)
	if t.maybeStopped && r.stops[t.last.Address] > 0 && (to.Address == t.last.Address || isDiverted) {
		r.stops[t.last.Address]--
		r.stop(t)
	}
	r.noteHandling(t, to)
	r.Step(t.cpu, to.id, 0, true)
	*t = thread{cpu: t.cpu, last: to, signalsSeen: r.count}
}

func (r *userRun) stop(t *thread) {
	t.wasStopped = true
	r.Write(&execution.Cut{CPU: t.cpu, At: isa.NoAddress, NothingRan: true})
}

// stopped says that some CPU that was about to run a block did not. If several were, their next blocks tell.
func (r *userRun) stopped(address uint64) {
	var candidates []*thread
	for _, t := range r.threads {
		if t != nil && t.last.Address == address && !t.wasStopped {
			candidates = append(candidates, t)
		}
	}
	if len(candidates) == 1 {
		r.stop(candidates[0])
		return
	}
	for _, t := range candidates {
		t.maybeStopped = true
	}
	if len(candidates) > 0 {
		r.stops[address]++
	}
}

// called tells of a system call by some thread. The threads that are at an exit
// end once there have been as many exits.
func (r *userRun) called(name string) {
	r.sawCalls = true
	if name != "exit" {
		return
	}
	r.exits++
	var leaving []int
	for number, t := range r.threads {
		if t != nil && t.last.isExit && !t.wasStopped {
			leaving = append(leaving, number)
		}
	}
	if len(leaving) <= r.exits {
		for _, number := range leaving {
			r.retire(number)
		}
	}
}

func (r *userRun) retire(number int) {
	r.Note(execution.Note{Kind: execution.Exit, CPU: r.threads[number].cpu})
	r.threads[number] = nil
	r.living--
	r.exits = max(r.exits-1, 0)
}
