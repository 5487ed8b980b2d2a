package qemulog

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/guest/linux"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/source"
	"emutrace/symbols"
)

// run feeds what a log says to a process. This file has blocks and threads;
// files.go has mappings, signals.go signals, and stacks.go changes of stack.
type run struct {
	*linux.Process
	in     *source.Input
	images map[string]*symbols.Image // of other files; nil for what is not an ELF file

	latest map[uint64]*translation // by guest address
	byHost map[uint64]*translation
	// afterCalls holds the addresses that follow a system call, and which call it is.
	afterCalls map[uint64]linux.SystemCall
	cpus       []*cpu // by number; nil if free
	living     int
	exits      int // that no thread has been found for
	sawCalls   bool
	// stops counts, by address, the stopped blocks whose thread is not yet known.
	stops map[uint64]int
	signals
	stackWatch
}

type translation struct {
	linux.Block
	lastWentTo uint64
}

// cpu is a thread as the log shows it.
type cpu struct {
	*callstack.Thread
	entered uint64 // the address of its latest block
	position
	interruptions []interruption
	signalsSeen   uint64
	resumed       bool // it has run no block since a signal handler
}

// position is a block whose branch is still to be followed.
type position struct {
	last *translation
	// uncharged counts its instructions until they go on the clock, as the log may yet say that it did not run.
	uncharged    uint64
	maybeStopped bool
}

// errAtLimit ends the parsing once the instructions that were asked for have run.
var errAtLimit = errors.New("the limit is reached")

// read writes the calls in a log to sink, and closes it.
func read(in *source.Input, log io.Reader, sink event.Sink) error {
	process, err := linux.NewProcess(in.Table, in.Library, in.Mapped, sink)
	if err != nil {
		return err
	}
	defer process.Close()
	r := &run{
		Process: process, in: in, images: map[string]*symbols.Image{},
		latest: map[uint64]*translation{}, byHost: map[uint64]*translation{},
		afterCalls: map[uint64]linux.SystemCall{}, stops: map[uint64]int{},
		stackWatch: stackWatch{links: map[uint64]bool{}},
		signals:    signals{handlers: map[uint64]bool{}, handled: map[string]bool{}},
	}
	err = parse(log, r)
	switch isUnfinished := errors.Is(err, errUnfinished); {
	case errors.Is(err, errAtLimit), isUnfinished && in.Stopped != nil && in.Stopped():
		err = nil
	case isUnfinished:
		err = r.explainEnding(err)
	}
	if err := in.Forgive(err); err != nil {
		return err
	}
	for _, c := range r.cpus {
		if c != nil {
			r.charge(c)
		}
	}
	r.Names.WarnOfGaps()
	return r.Finish()
}

// explainEnding accepts the other ways for a program to end than exit_group.
func (r *run) explainEnding(err error) error {
	switch {
	case r.living <= r.exits:
		return nil
	case r.diedOfSignal():
		linux.MarkDeath(r.in.Table, r.name, r.victims()...)
		return nil
	case !r.sawCalls && r.cpus[0] != nil && r.cpus[0].last.Traps:
		return lacking("strace")
	}
	return err
}

// translated defines a block.
func (r *run) translated(set isa.Set, address uint64, code []byte) error {
	b := r.Define(set, address, code)
	if b.Traps {
		r.afterCalls[b.End()] = max(r.afterCalls[b.End()], b.SystemCall)
	}
	r.noteBlock(&b)
	r.latest[address] = &translation{Block: b}
	return r.Err()
}

// entered says that a CPU is about to run the translation at a host address.
func (r *run) entered(number int, host, address uint64) error {
	to := r.byHost[host]
	if to == nil || to.Address != address {
		to = r.latest[address]
		switch {
		case len(r.latest) == 0:
			return lacking("in_asm")
		case to == nil:
			return diag.Damaged(fmt.Errorf("the block at %#x runs but was never described", address))
		case len(r.byHost) == callstack.MaxBlocks:
			return callstack.ErrTooManyBlocks
		}
		r.byHost[host] = to
	}
	if c := *event.At(&r.cpus, event.ThreadID(number)); c != nil && c.last.Traps {
		if !r.sawCalls && address == c.last.End() {
			return lacking("strace")
		}
		// Only a new thread begins after one system call when it went into another.
		if r.afterCalls[address] != linux.NoCall && address != c.last.End() && address != c.last.Address && !c.resumed {
			r.retire(number)
		}
	}
	if r.cpus[number] == nil {
		facts := event.Thread{PID: int64(len(r.Threads()) + 1), Process: 1, Name: path.Base(r.Program)}
		r.cpus[number] = &cpu{Thread: r.NewThread(facts), position: before(to), signalsSeen: r.count}
		r.living++
	}
	r.enter(r.cpus[number], to)
	if r.in.StopAfter > 0 && r.Now+r.cpus[number].uncharged >= r.in.StopAfter {
		return cmp.Or(r.Err(), errAtLimit)
	}
	return r.Err()
}

// before returns the position of a thread that is about to run a block, with no branch pending.
func before(next *translation) position {
	empty := isa.Code{Block: isa.NewBlock(next.Address, 0, isa.FallThrough), Target: isa.NoAddress}
	return position{last: &translation{Block: linux.Block{Code: empty}}}
}

func (c *cpu) begin(b *translation) {
	c.position = position{last: b, uncharged: uint64(b.Instructions)}
	c.resumed = false
}

// enter follows the branch to a block. That holds even if the block is then stopped.
func (r *run) enter(c *cpu, to *translation) {
	if c.maybeStopped && to.Address == c.last.Address && r.stops[to.Address] > 0 {
		r.stops[to.Address]--
		c.position = before(to)
	}
	c.entered = to.Address
	if r.count > 0 && r.followSignal(c, to) {
		return
	}
	r.charge(c)
	if c.last.CanReach(to.Address) {
		r.noteBranch(c, to.Site)
		c.Pending = c.last.ID
		c.Follow(to.Site)
		c.last.lastWentTo = to.Address
	} else {
		// The block was cut short by a fault, or a handler has changed where it goes on.
		c.Land(to.Site)
	}
	c.begin(to)
}

func (r *run) switchTo(c *cpu) {
	if r.Running() != c.Thread {
		r.Switch(c.Thread)
	}
}

// charge puts a thread's last block on the clocks.
func (r *run) charge(c *cpu) {
	r.switchTo(c)
	if c.uncharged > 0 {
		c.Execute(c.last.ID, 0)
	}
	r.Now += c.uncharged
	c.uncharged = 0
}

// stopped says that some CPU that was about to run a block did not.
func (r *run) stopped(address uint64) {
	var candidates []*cpu
	for _, c := range r.cpus {
		if c != nil && c.entered == address && (c.resumed || c.uncharged > 0) {
			candidates = append(candidates, c)
		}
	}
	if len(candidates) > 1 {
		r.stops[address]++
	}
	for _, c := range candidates {
		switch {
		case c.resumed: // it is in the trampoline, which may run any number of times
		case len(candidates) == 1:
			c.position = before(c.last)
		default:
			c.maybeStopped = true
		}
	}
}

// called tells of a system call by some thread. The threads that are at an exit
// end once there have been as many exits.
func (r *run) called(name string) {
	r.sawCalls = true
	if name != "exit" {
		return
	}
	r.exits++
	var leaving []int
	for number, c := range r.cpus {
		if c != nil && c.last.SystemCall == linux.ThreadExit {
			leaving = append(leaving, number)
		}
	}
	if len(leaving) <= r.exits {
		for _, number := range leaving {
			r.retire(number)
		}
	}
}

func (r *run) retire(number int) {
	r.charge(r.cpus[number])
	r.cpus[number].End(linux.ByThreadExit)
	r.cpus[number] = nil
	r.living--
	r.exits = max(r.exits-1, 0)
}
