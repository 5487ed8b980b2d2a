package plugin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/input/linux"
	"emutrace/pipeline/internal/isa"
	"emutrace/symbols"
)

// Boot is a Linux kernel that QEMU is to start.
type Boot struct {
	Kernel *linux.Kernel
	// Recording begins at the first exec of StartProgram or the first call of StartFunction, if one is given.
	StartProgram, StartFunction string
}

// stateOffsets say where QEMU's state of a processor has the pc, and the first two arguments of a call.
var stateOffsets = map[isa.Set][3]uint64{isa.AArch64: {320, 64, 72}, isa.X86: {128, 56, 48}}

// NewSystemSession is NewSession for a whole Linux system.
func NewSystemSession(library Library, boot *Boot) (*Session, error) {
	s, err := newSession(library)
	if err != nil {
		return nil, err
	}
	k := boot.Kernel
	s.parse = s.parseSystem
	s.boot = boot
	s.argument = library.argument(k.Set(), false)
	layout := &s.memory.header().system
	layout.registers = stateOffsets[k.Set()]
	layout.pageShift = k.PageShift()
	layout.members = k.Members
	layout.hooks = k.Hooks
	if offset, isFound := k.OffsetOf(boot.StartFunction); isFound {
		layout.startFunction = offset
	}
	copy(layout.startProgram[:len(layout.startProgram)-1], boot.StartProgram)
	return s, nil
}

// system is the guest of system-mode QEMU that boots Linux. Each stream is a core.
type system struct {
	*linux.System
	header  *header
	waiting map[uint32]linux.Translation // by the plugin's id, those that have not run yet
	blockOf []uint32                     // by the plugin's id; 0 until it has run
	cores   [mostCores + 1]systemCore
}

type systemCore struct {
	lastBlock uint32 // 0 once an exception has followed it
	name      string // that was read for the next mark
}

var errTooManyTranslations = diag.OverLimit("QEMU has translated too many blocks", mostTranslations, "",
	"trace a shorter run, as with --start-at")

func (s *Session) parseSystem(ctx context.Context, in *input.Input, sink execution.Sink) error {
	g := &system{
		System: linux.NewSystem(in, sink, s.boot.Kernel), header: s.memory.header(),
		waiting: map[uint32]linux.Translation{}, blockOf: []uint32{0},
	}
	if err := s.readToTheEnd(ctx, in, g, g.Builder); err != nil {
		return err
	}
	switch start := s.boot.StartProgram + s.boot.StartFunction; {
	case in.Elapsed() == 0 && start != "" && g.HasBooted():
		return fmt.Errorf("%s never ran, so nothing was recorded; --start-at takes a program or a kernel function", start)
	case in.Elapsed() == 0:
		return errNeverRan
	case !g.HasBooted() && !in.IsAtLimit() && !in.Table.Outcome.IsStopped():
		return errors.New("the kernel never ran; check that QEMU boots it without emutrace")
	}
	return nil
}

func (g *system) note(n *note) {
	first, second, third := n.values[0], n.values[1], n.values[2]
	switch n.kind {
	case noteBlock:
		if len(g.blockOf) == mostTranslations {
			g.Fail(errTooManyTranslations)
		}
		g.waiting[uint32(len(g.blockOf))] = linux.Translation{
			Address: first, Instructions: int(second), Host: third, Code: bytes.Clone(n.bytes),
		}
		g.blockOf = append(g.blockOf, 0)
	case noteFirstRun:
		g.bind(uint32(first), second, third)
	case noteSeek:
		g.header.system.image.Store(g.Seek(linux.Translation{Address: first, Host: second, Code: n.bytes}))
		g.header.answered.Store(third)
	case noteMemory:
		g.NewMemory(first, second)
	case noteArea:
		if len(n.bytes) >= 8 {
			g.MapCode(first, symbols.Mapping{Start: second, End: third, Offset: le.Uint64(n.bytes), Path: string(n.bytes[8:])})
		}
	case noteModule:
		g.AddModule(string(n.bytes))
	case noteSymbol:
		g.AddFunction(string(n.bytes), first, second)
	}
}

// bind takes only the page from the pc, as QEMU does not update that for a branch within a page. Before the
// kernel runs it is 0.
func (g *system) bind(id uint32, pc, memory uint64) {
	const inPage = 4096 - 1
	if t, isWaiting := g.waiting[id]; isWaiting {
		delete(g.waiting, id)
		t.Address = cmp.Or(pc, t.Address)&^inPage | t.Address&inPage
		t.Memory = memory
		g.blockOf[id] = g.Bind(t)
	}
}

func coreOf(s *stream) int { return int(min(s.process.Load(), mostCores)) }

func (g *system) run(s *stream, steps *execution.Steps) {
	for i, id := range steps.Blocks {
		steps.Blocks[i] = g.blockOf[id]
	}
	steps.CPU = g.CPU(coreOf(s))
	steps.SPs = nil
	g.cores[coreOf(s)].lastBlock = steps.Blocks[len(steps.Blocks)-1]
	g.Write(steps)
}

func (g *system) mark(s *stream, kind, first, second uint64) {
	const executes = 1 << 63
	index := coreOf(s)
	c := &g.cores[index]
	task := linux.Task{PID: uint32(second), Process: uint32(second &^ executes >> 32), Name: c.name}
	switch kind {
	case markCut:
		if c.lastBlock != 0 && g.Err() == nil {
			g.Cut(g.CPU(index), c.lastBlock, first)
		}
		c.lastBlock = 0
	case markRecord:
		name, _, _ := strings.Cut(string(le.AppendUint64(le.AppendUint64(nil, first), second)), "\x00")
		c.name = strings.ToValidUTF8(name, "?")
	case markSwitch:
		g.Switch(index, first&^1, second, first&1 != 0)
	case markClone:
		g.Fork(index, first, task)
	case markName:
		g.Rename(first, task, second&executes != 0)
	case markSleep:
		g.Note(execution.Note{Kind: execution.Sleep, CPU: g.CPU(index), Value: first})
	}
}

func (*system) end(*stream) {}
