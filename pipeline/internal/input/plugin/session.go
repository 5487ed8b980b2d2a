package plugin

import (
	"embed"
	"fmt"
	"os"
	"path"
	"strings"
	"sync/atomic"
	"syscall"

	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/isa"
	"emutrace/symbols"
)

// Sources holds the plugin's C file, [MainSource], and the headers beside it.
//
//go:embed c
var Sources embed.FS

// MainSource is the file to compile.
const MainSource = "c/plugin.c"

// CompilerFlags is what a C compiler needs, besides the file and -o.
var CompilerFlags = []string{"-O2", "-shared", "-fPIC", "-fvisibility=hidden", "-pthread"}

// ProbeStatus is QEMU's exit status after a probe that has found all to work.
const ProbeStatus = 77

func registerAt(name string, offset uint64) register {
	r := register{offset: offset}
	copy(r.name[:], name)
	return r
}

// AArch64's registers follow the 16 of 32-bit ARM.
var processors = map[isa.Set]processor{
	isa.ARM:     {wordSize: 4, sp: registerAt("sp", 13*4), label: registerAt("r10", 10*4)},
	isa.CortexM: {wordSize: 4, sp: registerAt("sp", 13*4)},
	isa.AArch64: {wordSize: 8, sp: registerAt("sp", 16*4+31*8), label: registerAt("x28", 16*4+28*8)},
	isa.RISCV32: {wordSize: 4, sp: registerAt("sp", 2*4)},
	isa.RISCV64: {wordSize: 8, sp: registerAt("sp", 2*8), label: registerAt("s11", 27*8)},
	isa.X86:     {wordSize: 8, sp: registerAt("rsp", 4*8), label: registerAt("r14", 14*8)},
}

// Library is the compiled plugin, as one QEMU loads it.
type Library struct {
	Path string // of one of our descriptors under /proc
	// Interface is one of Interfaces.
	Interface int
}

// Interfaces are the versions of QEMU's interface to try. At 0 the plugin chooses, which it can up to QEMU 11.0.
var Interfaces = []int{0, 7}

// Session is the memory for one run of QEMU.
type Session struct {
	// Find returns the way to run a file that the guest executes, or nil if that is to run natively.
	Find func(file string) *Executable

	memoryPath string
	argument   string
	file       *os.File
	memory     memory

	parse input.Parser
	// These are of a board.
	processor input.Processor
	kernel    *Kernel
	boot      *Boot

	stopped      atomic.Bool
	forChildren  atomic.Int32 // a signal that is to be sent to them
	exited       atomic.Bool
	signal       syscall.Signal // set before exited
	instructions atomic.Uint64
}

// NewSession prepares a run with the compiled plugin.
func NewSession(library Library, arch *input.Architecture, image *symbols.Image) (*Session, error) {
	s, err := newSession(library)
	if err != nil {
		return nil, err
	}
	s.parse = s.parseProgram
	s.argument = library.argument(arch.Set, image.HasGo)
	return s, nil
}

// NewBoardSession is NewSession for system-mode QEMU. kernel may be nil.
func NewBoardSession(library Library, processor input.Processor, kernel *Kernel) (*Session, error) {
	s, err := newSession(library)
	if err != nil {
		return nil, err
	}
	s.parse = s.parseBoard
	s.processor = processor
	s.argument = library.argument(processor.Set, false)
	s.kernel = kernel
	if kernel != nil {
		s.memory.header().tasks = kernel.tasks
	}
	return s, nil
}

func newSession(library Library) (*Session, error) {
	file, memory, err := newMemory()
	if err != nil {
		return nil, err
	}
	h := memory.header()
	for set, p := range processors {
		h.processors[set] = p
	}
	for _, arch := range input.Architectures() {
		h.processors[arch.Set].setCalls(arch.Calls)
	}
	h.reader = int64(os.Getpid())
	memoryPath := path.Join(path.Dir(library.Path), fmt.Sprint(file.Fd()))
	return &Session{memoryPath: memoryPath, file: file, memory: memory}, nil
}

func (p *processor) setCalls(calls input.CallNumbers) {
	p.mmap = int64(calls.Mmap)
	p.mmapOffsetUnit = int64(calls.MmapOffsetUnit)
	p.munmap = int64(calls.Munmap)
	p.sigaction = [2]int64{int64(calls.Sigaction[0]), int64(calls.Sigaction[1])}
	p.execve = int64(calls.Execve)
	p.execveat = int64(calls.Execveat)
	p.prctl = int64(calls.Prctl)
	p.openat = int64(calls.Openat)
	p.write = int64(calls.Write)
}

func (l Library) argument(set isa.Set, hasGo bool) string {
	argument := fmt.Sprintf("file=%s,interface=%d,processor=%d", strings.ReplaceAll(l.Path, ",", ",,"), l.Interface, set)
	if hasGo {
		argument += ",labels=1"
	}
	return argument
}

// Memory must be QEMU's descriptor 3, which the plugin closes.
func (s *Session) Memory() *os.File { return s.file }

// Argument is the value for QEMU's -plugin.
func (s *Session) Argument() string { return s.argument }

// ProbeArgument is Argument for a session that is used up in finding out whether the plugin works. If it does,
// QEMU exits with [ProbeStatus] before the guest's first instruction. If not, it says why on stderr.
func (s *Session) ProbeArgument() string { return s.Argument() + ",probe=1" }

// Kind returns the source that reads while QEMU runs, and ends after [Session.Exited].
func (s *Session) Kind() *input.Kind {
	return &input.Kind{Name: "qemu-plugin", Parse: s.parse}
}

// Stop says that QEMU is about to be ended on purpose, so that its children end with it.
func (s *Session) Stop() { s.stopped.Store(true) }

// SignalChildren has a signal sent to the program's children.
func (s *Session) SignalChildren(signal syscall.Signal) { s.forChildren.Store(int32(signal)) }

// endingSignal returns the signal that has ended QEMU, or 0 if none has.
func (s *Session) endingSignal() syscall.Signal {
	if !s.exited.Load() {
		return 0
	}
	return s.signal
}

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
