package plugin

import (
	"path"
	"syscall"
	"time"

	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/isa"
	"emutrace/symbols"
)

// rootProcess is the plugin's number for the program itself. Its numbers are also those of the spaces.
const rootProcess = input.FirstSpace

// program is the guest of user-mode QEMU: a Linux program and its children.
type program struct {
	*execution.Builder
	session   *Session
	root      *input.Process
	first     *process // that or the program that has taken its place
	began     time.Time
	programs  map[string]int    // a number for each file that has run
	names     map[uint64]string // of threads that have yet to run, by the host's id
	in        *input.Input
	processes map[uint64]*process
	threads   [slots]*thread
	lastCPU   uint32
	freeCPUs  []uint32
	blocks    []isa.Block // by id, less 1
	held      *heldBack
	unnamed   map[uint32]generatedBlock // by id, those that are held back for their names
	failed    int                       // how many children have
	executed  []string                  // by children
}

type process struct {
	code *input.Process
	Executable
	replaces   *process // until it is loaded
	isReplaced bool
	hasJVM     bool
	perfMap    perfMap
	noted      int    // how many symbols of generated code
	forked     uint32 // the CPU of its first thread, until that thread's stream begins
	lastExec   string
	// hasExited means that one of its threads has ended it: by a system call, or by taking a fatal signal.
	hasExited bool
	isCutOff  bool // a thread has ended without that
}

type thread struct {
	cpu       uint32
	hostID    uint64
	process   *process
	label     uint64
	lastBlock uint32
	lastMark  uint64 // a kind; 0 if a step has followed
	lastCall  int
}

func newProgram(s *Session, in *input.Input, sink execution.Sink) (*program, error) {
	held := &heldBack{in: in, next: sink}
	root, err := input.NewProcess(in, held, execution.Start{})
	if err != nil {
		return nil, err
	}
	first := &process{code: root, Executable: Executable{Program: in.Library.ProgramPath()}}
	return &program{
		Builder: root.Builder, session: s, root: root, first: first, began: time.Now(), in: in,
		programs: map[string]int{root.Program: 0}, names: map[uint64]string{},
		processes: map[uint64]*process{rootProcess: first}, held: held, unnamed: map[uint32]generatedBlock{},
	}, nil
}

func (p *program) note(n *note) {
	in := p.processes[n.process]
	if in == nil {
		p.Fail(errOverwritten)
		return
	}
	address, length := n.values[0], n.values[1]
	switch n.kind {
	case noteBlock:
		p.nameGenerated(generatedBlock{in, n.pid, address})
		set, code := decodeAs(in.code, n)
		p.blocks = append(p.blocks, in.code.DefineCode(set, address, code).Block)
	case noteLoad:
		p.load(in, n.values[0], n.values[1], n.values[2])
	case noteMap:
		file := p.guestPath(asLinked(string(n.bytes)))
		in.hasJVM = in.hasJVM || path.Base(file) == "libjvm.so"
		in.code.Map(symbols.Mapping{Start: address, End: address + length, Offset: n.values[2], Path: file})
	case noteUnmap:
		in.code.Unmap(address, address+length)
	case noteHandler:
		if in.code.Architecture.Set == isa.ARM {
			address &^= 1 // which marks Thumb code
		}
		p.Note(execution.Note{Kind: execution.Handler, Space: in.code.Number, Address: address})
	case noteFork:
		p.processes[n.values[0]] = &process{code: in.code.Fork(uint32(n.values[0])), Executable: in.Executable}
	case noteVDSO:
		p.mapVDSO(in.code, address, n.bytes)
	case noteExec:
		p.answer(in, n.values[0], string(n.bytes))
	case noteReplace:
		p.replace(in)
	case noteName:
		p.name(n.values[0], string(n.bytes))
	}
}

// name gives a thread the name that its program has. The journal may tell of that before the thread's first step.
func (p *program) name(hostID uint64, name string) {
	for _, t := range p.threads {
		if t != nil && t.hostID == hostID && !t.process.isReplaced {
			p.Note(execution.Note{Kind: execution.Name, CPU: t.cpu, Text: name})
			return
		}
	}
	p.names[hostID] = name
}

// decodeAs returns a block's instruction set and its code. Near the end of a page QEMU
// reads two bytes past a Thumb block, or the start of an x86 instruction, and counts them as a part of it.
func decodeAs(p *input.Process, n *note) (isa.Set, []byte) {
	const smallestPage = 1024
	address, instructions, firstSize := n.values[0], int(n.values[1]), int(n.values[2])
	if p.Architecture.Set == isa.X86 {
		return isa.X86, isa.WholeInstructions(isa.X86, n.bytes)
	}
	if p.Architecture.Set != isa.ARM || (address+uint64(len(n.bytes)))%smallestPage != 0 {
		return p.SetOf(address, n.bytes, firstSize, instructions), n.bytes
	}
	if len(n.bytes) == 4*instructions && p.SetOf(address, n.bytes, 0, 0) == isa.ARM {
		return isa.ARM, n.bytes
	}
	return isa.Thumb, firstThumbInstructions(n.bytes, instructions)
}

func firstThumbInstructions(code []byte, instructions int) []byte {
	length := 0
	for size := range isa.Sizes(isa.Thumb, code) {
		if instructions > 0 {
			length += size
		}
		instructions--
	}
	return code[:length]
}

func (p *program) threadOf(s *stream) *thread {
	if t := p.threads[s.index]; t != nil {
		return t
	}
	in := p.processes[s.process.Load()]
	if in == nil {
		p.Fail(errOverwritten)
		in = p.processes[rootProcess]
	}
	t := &thread{cpu: in.forked, process: in, hostID: s.thread.Load()}
	if t.cpu == 0 {
		t.cpu = p.freeCPU()
		p.Note(execution.Note{Kind: execution.Begin, CPU: t.cpu, Space: in.code.Number})
	}
	in.forked = 0
	p.threads[s.index] = t
	if name, isNamed := p.names[t.hostID]; isNamed {
		delete(p.names, t.hostID)
		p.name(t.hostID, name)
	}
	return t
}

func (p *program) freeCPU() uint32 {
	if last := len(p.freeCPUs) - 1; last >= 0 {
		cpu := p.freeCPUs[last]
		p.freeCPUs = p.freeCPUs[:last]
		return cpu
	}
	p.lastCPU++
	return p.lastCPU
}

func (p *program) run(s *stream, steps *execution.Steps) {
	t := p.threadOf(s)
	t.lastMark = 0
	t.lastBlock = steps.Blocks[len(steps.Blocks)-1]
	steps.CPU = t.cpu
	p.Write(steps)
}

func (p *program) mark(s *stream, kind, first, second uint64) {
	// QEMU's own result for a sigreturn that has restored the registers.
	const returnedFromSignal = -513
	t := p.threadOf(s)
	followsStep := t.lastMark == 0 && t.lastBlock != 0
	t.lastMark = kind
	switch kind {
	case markCut:
		// A fault outside the block is that of fetching the next one.
		if followsStep && p.Err() == nil && p.blocks[t.lastBlock-1].Holds(first) {
			p.Write(&execution.Cut{CPU: t.cpu, At: first})
		}
	case markDeath:
		p.tookSignal(t, SignalName(syscall.Signal(first)))
	case markFullSP:
		if second != t.label {
			t.label = second
			p.Note(execution.Note{Kind: execution.Label, CPU: t.cpu, Address: second})
		}
	case markCall:
		t.lastCall = int(first)
		if t.lastCall == t.process.code.Architecture.Calls.ExitGroup {
			p.exited(t.process, uint8(second))
		}
		p.Note(execution.Note{Kind: execution.SystemCall, CPU: t.cpu, Value: first})
	case markResult:
		if int64(second) == returnedFromSignal {
			p.Note(execution.Note{Kind: execution.SignalReturn, CPU: t.cpu})
		}
	case markFork:
		if child := p.processes[first]; child != nil {
			child.forked = p.freeCPU()
			p.Note(execution.Note{Kind: execution.Fork, CPU: t.cpu, Space: child.code.Number, Value: uint64(child.forked)})
		}
	}
}
