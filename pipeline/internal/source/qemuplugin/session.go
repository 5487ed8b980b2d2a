// Package qemuplugin is the source for a program that runs now, under QEMU with our plugin.
// The plugin writes each thread's blocks to a ring in shared memory, and describes blocks and
// mappings in a journal. A [Session] owns that memory, and reads it while QEMU runs.
package qemuplugin

import (
	_ "embed"
	"os"
	"strings"
	"sync/atomic"
	"syscall"

	"emutrace/pipeline/internal/guest/firmware"
	"emutrace/pipeline/internal/guest/linux"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/source"
	"emutrace/symbols"
)

// Source is the plugin's C file.
//
//go:embed c/plugin.c
var Source []byte

// CompilerFlags is what a C compiler needs, besides the file and -o.
var CompilerFlags = []string{"-O2", "-shared", "-fPIC", "-fvisibility=hidden", "-pthread"}

// ProbeStatus is QEMU's exit status after a probe that has found all to work.
const ProbeStatus = 77

// processor says where QEMU keeps the stack pointer, and the register that Go has its goroutine in.
type processor struct {
	wordSize  uint64
	sp, label register
}

func registerAt(name string, offset uint64) register {
	r := register{offset: offset}
	copy(r.name[:], name)
	return r
}

// AArch64's registers follow the 16 of 32-bit ARM.
var processors = map[isa.Set]processor{
	isa.ARM:     {4, registerAt("sp", 13*4), registerAt("r10", 10*4)},
	isa.CortexM: {4, registerAt("sp", 13*4), register{}},
	isa.AArch64: {8, registerAt("sp", 16*4+31*8), registerAt("x28", 16*4+28*8)},
	isa.RISCV32: {4, registerAt("sp", 2*4), register{}},
	isa.RISCV64: {8, registerAt("sp", 2*8), registerAt("s11", 27*8)},
	isa.X86:     {8, registerAt("rsp", 4*8), registerAt("r14", 14*8)},
}

// Session is the memory for one run of QEMU.
type Session struct {
	library string
	file    *os.File
	memory  memory

	open  func(*source.Input) source.Source
	limit uint64 // of instructions; 0 for none
	// These are of a board.
	processor firmware.Processor
	rtos      *firmware.FreeRTOS

	stopped, reachedLimit atomic.Bool
	exited                atomic.Bool
	signal                syscall.Signal // set before exited
	instructions          atomic.Uint64
}

// NewSession prepares a run with the compiled plugin at a path.
func NewSession(library string, arch *linux.Architecture, image *symbols.Image) (*Session, error) {
	s, err := newSession(library, arch.Set)
	if err != nil {
		return nil, err
	}
	s.open = func(in *source.Input) source.Source { return live{s, in} }
	h := s.memory.header()
	if image.HasGo {
		h.label = processors[arch.Set].label
	}
	calls := arch.Calls
	h.mmap = int64(calls.Mmap)
	h.mmapOffsetUnit = int64(calls.MmapOffsetUnit)
	h.munmap = int64(calls.Munmap)
	h.sigaction = [2]int64{int64(calls.Sigaction[0]), int64(calls.Sigaction[1])}
	h.execve = int64(calls.Execve)
	h.execveat = int64(calls.Execveat)
	return s, nil
}

// NewBoardSession is NewSession for system-mode QEMU. rtos may be nil.
func NewBoardSession(library string, processor firmware.Processor, rtos *firmware.FreeRTOS) (*Session, error) {
	s, err := newSession(library, processor.Set)
	if err != nil {
		return nil, err
	}
	s.open = func(in *source.Input) source.Source { return liveBoard{s, in} }
	s.processor = processor
	s.rtos = rtos
	if rtos != nil {
		s.memory.header().taskPointers = rtos.Address
		s.memory.header().taskPointersSize = rtos.Size
	}
	return s, nil
}

func newSession(library string, set isa.Set) (*Session, error) {
	file, memory, err := newMemory()
	if err != nil {
		return nil, err
	}
	h := memory.header()
	h.wordSize = processors[set].wordSize
	h.sp = processors[set].sp
	h.reader = int64(os.Getpid())
	return &Session{library: library, file: file, memory: memory}, nil
}

// Memory must be QEMU's descriptor 3, which the plugin closes.
func (s *Session) Memory() *os.File { return s.file }

// Argument is the value for QEMU's -plugin.
func (s *Session) Argument() string { return "file=" + strings.ReplaceAll(s.library, ",", ",,") }

// ProbeArgument is Argument for a session that is used up in finding out whether the plugin works. If it does,
// QEMU exits with [ProbeStatus] before the guest's first instruction. If not, it says why on stderr.
func (s *Session) ProbeArgument() string { return s.Argument() + ",probe=on" }

// Kind returns the source that reads while QEMU runs, and ends after [Session.Exited].
func (s *Session) Kind() *source.Kind {
	return &source.Kind{Name: "qemu-plugin", HasInstructions: true, Open: s.open}
}

// StopAfter makes reading end with the block in which a number of instructions is reached. QEMU then still runs.
func (s *Session) StopAfter(instructions uint64) { s.limit = instructions }

// ReachedLimit reports whether reading has ended in that way.
func (s *Session) ReachedLimit() bool { return s.reachedLimit.Load() }

// Stop says that QEMU is about to be ended on purpose, so that its signal is no death. Its children end with it.
func (s *Session) Stop() { s.stopped.Store(true) }

// Exited says that QEMU has ended, and of which signal, if of any.
func (s *Session) Exited(signal syscall.Signal) {
	s.signal = signal
	s.exited.Store(true)
}

// Instructions returns how many have been read so far.
func (s *Session) Instructions() uint64 { return s.instructions.Load() }

// Close follows the reading. A guest that still runs goes on unrecorded.
func (s *Session) Close() {
	if s.memory != nil {
		s.memory.header().detached.Store(1)
		s.memory.unmap()
		s.memory = nil
		_ = s.file.Close() // it has no content to lose
	}
}
