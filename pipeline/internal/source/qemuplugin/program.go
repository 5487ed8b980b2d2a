package qemuplugin

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/guest/linux"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/source"
	"emutrace/pipeline/internal/words"
	"emutrace/symbols"
)

const rootProcess = 1

// program is the guest of user-mode QEMU: a Linux program and its children.
type program struct {
	in        *source.Input
	root      *linux.Process
	processes map[uint64]*process
	threads   [slots]*thread
	executed  []string // by children
}

type process struct {
	*linux.Process
	forked   *linux.CPU // its first thread, until that thread's stream begins
	lastExec string
}

type thread struct {
	*linux.CPU
	process  *process
	lastMark uint64 // a kind; 0 if a step has followed
	lastCall int
}

func newProgram(in *source.Input, sink event.Sink) (*program, error) {
	root, err := linux.NewProcess(in.Table, in.Library, in.Mapped, sink)
	if err != nil {
		return nil, err
	}
	return &program{in: in, root: root, processes: map[uint64]*process{rootProcess: {Process: root}}}, nil
}

func (p *program) now() uint64 { return p.root.Now }

func (p *program) note(n *note) {
	in := p.processes[n.process]
	if in == nil {
		p.root.Fail(errOverwritten)
		return
	}
	address, length := n.values[0], n.values[1]
	switch n.kind {
	case noteBlock:
		set, code := decodeAs(in.Process, n)
		in.DefineForCPUs(set, address, code)
	case noteLoad:
		p.root.Fail(in.Load(n.values[0], n.values[1]))
		p.mapLoader(n.values[2])
	case noteMap:
		file := p.guestPath(asLinked(string(n.bytes)))
		in.Map(symbols.Mapping{Start: address, End: address + length, Offset: n.values[2], Path: file})
	case noteUnmap:
		in.Space.Unmap(address, address+length)
	case noteHandler:
		in.AddHandler(address)
	case noteFork:
		p.processes[n.values[0]] = &process{Process: in.Fork()}
	case noteVDSO:
		in.MapVDSO(address, n.bytes)
	case noteExec:
		in.lastExec = string(n.bytes)
	}
}

// decodeAs returns a block's instruction set and its code. Near the end of a page QEMU
// reads two bytes past a Thumb block, and counts them as a part of it.
func decodeAs(in *linux.Process, n *note) (isa.Set, []byte) {
	const smallestPage = 1024
	address, instructions, firstSize := n.values[0], int(n.values[1]), int(n.values[2])
	if in.Architecture.Set != isa.ARM || (address+uint64(len(n.bytes)))%smallestPage != 0 {
		return in.SetOf(address, n.bytes, firstSize, instructions), n.bytes
	}
	if len(n.bytes) == 4*instructions && in.SetOf(address, n.bytes, 0, 0) == isa.ARM {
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

// mapLoader maps the dynamic loader, which QEMU has loaded itself, by where it begins.
func (p *program) mapLoader(entry uint64) {
	file := p.root.Image.Interpreter
	if file == "" {
		return
	}
	if loader := p.in.Library.Image(file); loader != nil {
		p.root.MapCode(file, loader, entry-loader.Entry)
	}
}

var fullVersion = regexp.MustCompile(`^(.*\.so\.\d+)(\.\d+)+$`)

// asLinked returns the name that programs ask for a library by, as in libz.so.1 for libz.so.1.2.13.
// The kernel gives only the file that the link leads to.
func asLinked(host string) string {
	link := fullVersion.ReplaceAllString(host, "$1")
	if target, err := filepath.EvalSymlinks(link); err == nil && target == host {
		return link
	}
	return host
}

// guestPath takes the sysroot off the host's path of a file.
func (p *program) guestPath(host string) string {
	for _, root := range slices.Backward(p.in.Symbols.Roots) {
		root, _ = filepath.Abs(root)          // a root that cannot be found holds no file
		root, _ = filepath.EvalSymlinks(root) // likewise
		if rest, isUnder := strings.CutPrefix(host, root+"/"); isUnder && root != "" {
			return "/" + rest
		}
	}
	return host
}

func (p *program) threadOf(s *stream) *thread {
	if t := p.threads[s.index]; t != nil {
		return t
	}
	in := p.processes[s.process.Load()]
	if in == nil {
		p.root.Fail(errOverwritten)
		in = p.processes[rootProcess]
	}
	t := &thread{CPU: in.forked, process: in}
	if t.CPU == nil {
		t.CPU = in.NewCPU()
	}
	in.forked = nil
	p.threads[s.index] = t
	return t
}

func (p *program) run(s *stream, batch callstack.Batch, instructions uint32) {
	t := p.threadOf(s)
	t.lastMark = 0
	batch.Start = p.root.Now
	t.Run(batch)
	p.root.Now = batch.Start + uint64(instructions)
}

func (p *program) mark(s *stream, kind, first, second uint64) {
	// QEMU's own result for a sigreturn that has restored the registers.
	const returnedFromSignal = -513
	t := p.threadOf(s)
	t.lastMark = kind
	switch kind {
	case markLeap:
		t.Label = second
	case markCall:
		t.lastCall = int(first)
	case markResult:
		if int64(second) == returnedFromSignal {
			t.ReturnFromSignal()
		}
	case markFork:
		if child := p.processes[first]; child != nil {
			child.forked = t.Fork(child.Process)
		}
	}
}

func (p *program) end(s *stream) {
	t := p.threadOf(s)
	p.threads[s.index] = nil
	t.Exit()
	calls := t.Architecture.Calls
	executed := t.lastMark == markCall && (t.lastCall == calls.Execve || t.lastCall == calls.Execveat)
	switch program := t.process.lastExec; {
	case executed && t.Process == p.root:
		p.in.Table.MarkPartial(fmt.Sprintf("the program executed %q, which is not traced", program))
	case executed:
		p.executed = append(p.executed, program)
	}
}

// died names the threads that may have taken a fatal signal. One that raises a signal dies as that call returns,
// and one that faults is in no call.
func (p *program) died(signal string, streams []*stream) {
	byLastMark := map[uint64][]*callstack.Thread{}
	for _, s := range streams {
		if t := p.threads[s.index]; t != nil && t.Process == p.root {
			byLastMark[t.lastMark] = append(byLastMark[t.lastMark], t.Thread())
		}
	}
	for _, kind := range []uint64{markResult, 0, markLeap, markCall} {
		if len(byLastMark[kind]) > 0 {
			linux.MarkDeath(p.in.Table, signal, byLastMark[kind]...)
			return
		}
	}
	linux.MarkDeath(p.in.Table, signal)
}

func (p *program) warnOfExecs() {
	if len(p.executed) > 0 {
		programs := slices.Compact(slices.Sorted(slices.Values(p.executed)))
		p.in.Table.Warn(fmt.Sprintf("%s executed another program, which is not traced: %s",
			words.Count(len(p.executed), "forked process"), words.List(programs)))
	}
}
