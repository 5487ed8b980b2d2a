package callstack

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"path"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/formats/qemulog"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/naming"
	"emutrace/symbols"
)

const maxTranslations = 1 << 22

// QEMULog is the log of a program that ran under user-mode QEMU.
type QEMULog struct {
	In      io.Reader
	Library *naming.Library // with the program's file
	// Forgive is given what ended the log early, and returns nil to keep what came before.
	Forgive func(error) error
	Mapped  func(process int64, m symbols.Mapping) // as in Recording
}

// userMode feeds a log to a builder. This file has blocks and threads;
// qemuspace.go has files, and qemusignal.go signals.
type userMode struct {
	*builder
	QEMULog
	program string
	image   *symbols.Image
	code    naming.File               // of the program
	images  map[string]*symbols.Image // of other files; nil for what is not one
	space   symbols.Space
	arm     isa.ARM

	latest map[uint64]*translation // by address
	byHost map[uint64]*translation
	// afterCalls holds the addresses that follow a system call, and which it is.
	afterCalls map[uint64]isa.SystemCall
	cpus       []*cpu // by number; nil if free
	living     int
	exits      int // that no thread has been found for
	sawCalls   bool
	// stops counts, by address, the stopped blocks whose thread is not yet known.
	stops map[uint64]int
	signals
}

type translation struct {
	block
	target       uint64 // of a fixed branch
	lastWentTo   uint64
	systemCall   isa.SystemCall
	instructions uint64
}

// cpu is a thread as the log shows it.
type cpu struct {
	*thread
	entered uint64 // the address of its latest block
	position
	interruptions []interruption
	signalsSeen   uint64
	resumed       bool // it has run no block since a signal handler
}

// position is a block whose branch is still to be followed.
type position struct {
	last *translation
	// owed is its instructions that are not yet on the clock: the log may take them back.
	owed         uint64
	maybeStopped bool
}

// Rebuild writes the program's calls to sink, and closes it.
func (log QEMULog) Rebuild(table *event.Table, sink event.Sink) error {
	table.Timing = event.Timing{Unit: event.Instructions}
	u := &userMode{
		builder: newBuilder(table, log.Library, sink), QEMULog: log, latest: map[uint64]*translation{}, byHost: map[uint64]*translation{},
		images: map[string]*symbols.Image{}, afterCalls: map[uint64]isa.SystemCall{}, stops: map[uint64]int{},
		signals: signals{handlers: map[uint64]bool{}, handled: map[string]bool{}},
	}
	if u.program, u.image = log.Library.Program(); u.image == nil {
		return errors.New("a QEMU log does not name its program; give that with --elf")
	}
	if Architecture(u.image) == "" {
		return ErrArchitecture
	}
	var err error
	if u.code, err = log.Library.OpenProgram(); err != nil {
		return err
	}
	defer u.code.Close()
	err = qemulog.Read(log.In, u)
	if errors.Is(err, qemulog.ErrUnfinished) {
		err = u.explainEnding(err)
	}
	if err = log.Forgive(err); err != nil {
		return err
	}
	for _, c := range u.cpus {
		if c != nil {
			u.charge(c)
		}
	}
	return u.finish()
}

// Architecture returns QEMU's name for a program's machine, or "" if its logs cannot be read.
func Architecture(image *symbols.Image) string {
	switch {
	case image.ByteOrder != elf.ELFDATA2LSB || (image.Class == elf.ELFCLASS32) != (image.Machine == elf.EM_ARM):
		return ""
	case image.Machine == elf.EM_ARM:
		return "arm"
	case image.Machine == elf.EM_AARCH64:
		return "aarch64"
	case image.Machine == elf.EM_RISCV:
		return "riscv64"
	}
	return ""
}

// ErrArchitecture is the refusal of a program for any other.
var ErrArchitecture = errors.New("the program is not for little-endian 32-bit ARM, AArch64 or RISC-V 64")

// explainEnding accepts the other ways for a program to end than exit_group.
func (u *userMode) explainEnding(err error) error {
	switch {
	case u.living <= u.exits || u.diedOfSignal():
		return nil
	case !u.sawCalls && u.cpus[0] != nil && u.cpus[0].last.systemCall != isa.NoCall:
		return qemulog.Lacking("strace")
	}
	return err
}

func (u *userMode) Translated(address uint64, code []uint32, narrow bool) error {
	var c isa.Code
	switch {
	case len(u.latest) == maxTranslations:
		return errTooManyBlocks
	case u.image.Machine == elf.EM_AARCH64:
		c = isa.AArch64(address, code)
	case u.image.Machine == elf.EM_RISCV:
		c = isa.RISCV64(address, code)
	case narrow:
		c = u.arm.ThumbCode(address, code)
	default:
		c = u.arm.Code(address, code)
	}
	if c.SystemCall != isa.NoCall {
		u.afterCalls[c.End()] = max(u.afterCalls[c.End()], c.SystemCall)
	}
	k := &translation{block: block{Block: c.Block}, target: c.Target, systemCall: c.SystemCall, instructions: uint64(len(code))}
	at := u.names.Locate(&u.space, address)
	if at.File == u.program {
		u.compareCode(at.Offset, code, narrow)
	}
	if c.SystemCall == isa.SignalReturn && at.Name == "" {
		at = u.names.SignalTrampoline(address)
	}
	k.locate(newSite(at, address))
	u.latest[address] = k
	return nil
}

var errTooManyBlocks = diag.OverLimit("too many blocks", maxTranslations, "", "trace a shorter run")

func (u *userMode) Entered(number int, host, address uint64) error {
	to := u.byHost[host]
	if to == nil || to.Address != address {
		switch to = u.latest[address]; {
		case len(u.latest) == 0:
			return qemulog.Lacking("in_asm")
		case to == nil:
			return diag.Damaged(fmt.Errorf("the block at %#x runs but was never described", address))
		case len(u.byHost) == maxTranslations:
			return errTooManyBlocks
		}
		u.byHost[host] = to
	}
	place := event.At(&u.cpus, event.ThreadID(number))
	if c := *place; c != nil && c.last.systemCall != isa.NoCall {
		if !u.sawCalls && address == c.last.End() {
			return qemulog.Lacking("strace")
		}
		// Only a new thread begins after one system call when it went into another.
		if u.afterCalls[address] != isa.NoCall && address != c.last.End() && address != c.last.Address && !c.resumed {
			u.retire(place)
		}
	}
	if *place == nil {
		*place = u.newCPU(to)
	}
	u.enter(*place, to)
	return u.out.Err()
}

func (u *userMode) newCPU(first *translation) *cpu {
	facts := event.Thread{PID: int64(len(u.threads) + 1), Process: 1, Name: path.Base(u.program)}
	u.living++
	return &cpu{thread: u.newThread(facts), position: restingAt(first), signalsSeen: u.count}
}

func restingAt(k *translation) position {
	return position{last: &translation{block: block{Block: isa.Resting(k.Address), site: k.site, function: k.function}}}
}

// enter follows the branch to a block. That holds even if the block is then stopped.
func (u *userMode) enter(c *cpu, to *translation) {
	if c.maybeStopped && to.Address == c.last.Address && u.stops[to.Address] > 0 {
		u.stops[to.Address]--
		c.position = restingAt(to)
	}
	c.entered = to.Address
	if u.count > 0 && u.followSignal(c, to) {
		return
	}
	u.charge(c)
	switch from := c.last; {
	case len(c.stack) > 0 && !from.canReach(to.Address):
		// It was cut short by a fault, or a handler has changed where it goes on.
		if !u.unwindInto(c.thread, to.site) {
			u.arrive(c.thread, to.site)
		}
	case from.quietIn != to.function || len(c.stack) == 0:
		u.follow(c.thread, &from.block, to.site)
		from.lastWentTo = to.Address
	}
	c.position, c.resumed = position{last: to, owed: to.instructions}, false
}

// canReach is false if the block's end cannot lead to an address.
func (k *translation) canReach(address uint64) bool {
	return address == k.End() || address == k.target || k.target == 0 && k.Ending != isa.FallThrough
}

// charge puts a thread's last block on the clocks.
func (u *userMode) charge(c *cpu) {
	if u.running != c.thread {
		u.run(c.thread)
	}
	u.now += c.owed
	c.owed = 0
}

func (u *userMode) Stopped(address uint64) {
	var candidates []*cpu
	for _, c := range u.cpus {
		if c != nil && c.entered == address && (c.resumed || c.owed > 0) {
			candidates = append(candidates, c)
		}
	}
	if len(candidates) > 1 {
		u.stops[address]++
	}
	for _, c := range candidates {
		if c.resumed {
			continue // it is in the trampoline, which may run any number of times
		}
		if c.maybeStopped = true; len(candidates) == 1 {
			c.position = restingAt(c.last)
		}
	}
}

// Called ends the threads that are at an exit, once there have been as many exits.
func (u *userMode) Called(name string) {
	if u.sawCalls = true; name != "exit" {
		return
	}
	u.exits++
	var leaving []**cpu
	for i, c := range u.cpus {
		if c != nil && c.last.systemCall == isa.ThreadExit {
			leaving = append(leaving, &u.cpus[i])
		}
	}
	if len(leaving) <= u.exits {
		for _, place := range leaving {
			u.retire(place)
		}
	}
}

func (u *userMode) retire(place **cpu) {
	u.charge(*place)
	u.end((*place).thread)
	*place, u.living, u.exits = nil, u.living-1, max(u.exits-1, 0)
}
