package qtrace

import (
	"fmt"
	"strings"
)

// ProcessKind says what a [ProcessRecord] reports, and so which fields it uses.
type ProcessKind uint8

// The kinds, with their values in the stream. "Current" is the thread last
// switched to, at first pid 0.
const (
	Fork         ProcessKind = 1  // TGID, PID: a child with a copy of the current address space
	Clone        ProcessKind = 2  // TGID, PID: a child that shares the current address space
	Switch       ProcessKind = 3  // PID
	Exec         ProcessKind = 4  // Args: the current thread gets an empty address space
	Mmap         ProcessKind = 5  // Start, End, Offset, and the path in Name
	Exit         ProcessKind = 6  // Status: the current thread is ending
	KernelThread ProcessKind = 7  // TGID, PID, Name: a thread older than the trace device
	AddSymbol    ProcessKind = 8  // Start, Name: generated code names itself
	RemoveSymbol ProcessKind = 9  // Start
	Munmap       ProcessKind = 10 // Start, End
	Rename       ProcessKind = 12 // PID, Name
)

// ProcessRecord is something that the kernel did to a thread or its memory.
type ProcessRecord struct {
	Time               uint64
	Kind               ProcessKind
	TGID, PID          uint32
	Start, End, Offset uint32
	Status             uint32
	Name               string
	Args               []string
}

// layout returns the kind's name, its numeric fields in stream order, and
// whether Name follows them. An unknown kind has no name.
func (p *ProcessRecord) layout() (kind string, numbers []*uint32, named bool) {
	switch p.Kind {
	case Fork:
		return "fork", []*uint32{&p.TGID, &p.PID}, false
	case Clone:
		return "clone", []*uint32{&p.TGID, &p.PID}, false
	case Switch:
		return "switch", []*uint32{&p.PID}, false
	case Exec:
		return "exec", nil, false
	case Mmap:
		return "mmap", []*uint32{&p.Start, &p.End, &p.Offset}, true
	case Exit:
		return "exit", []*uint32{&p.Status}, false
	case KernelThread:
		return "kthread", []*uint32{&p.TGID, &p.PID}, true
	case AddSymbol:
		return "add-symbol", []*uint32{&p.Start}, true
	case RemoveSymbol:
		return "remove-symbol", []*uint32{&p.Start}, false
	case Munmap:
		return "munmap", []*uint32{&p.Start, &p.End}, false
	case Rename:
		return "name", []*uint32{&p.PID}, true
	}
	return "", nil, false
}

func (p ProcessRecord) String() string {
	kind, numbers, named := p.layout()
	var text strings.Builder
	fmt.Fprintf(&text, "%d %s", p.Time, kind)
	for _, n := range numbers {
		if n == &p.Start || n == &p.End || n == &p.Offset {
			fmt.Fprintf(&text, " %#x", *n)
		} else {
			fmt.Fprintf(&text, " %d", *n)
		}
	}
	if named {
		fmt.Fprintf(&text, " %q", p.Name)
	}
	for _, arg := range p.Args {
		fmt.Fprintf(&text, " %q", arg)
	}
	return text.String()
}

// Processes reads qtrace.pid.
func (t *Trace) Processes() (*Reader[ProcessRecord], error) {
	return newReader(t, ProcessStream, decodeProcess)
}

func decodeProcess(d *decoder, p *ProcessRecord) {
	delay := d.unsigned()
	kind := d.unsigned()
	if delay == 0 && kind == 0 {
		d.end()
		return
	}
	*p = ProcessRecord{Time: d.later(p.Time, delay), Kind: ProcessKind(kind)}
	name, numbers, named := p.layout()
	if name == "" || kind != uint64(p.Kind) {
		d.fail(ErrCorrupt, fmt.Sprintf("unknown record kind %d", kind))
	}
	for _, n := range numbers {
		*n = d.word()
	}
	if named {
		p.Name = d.text()
	}
	if p.Kind == Exec {
		p.Args = decodeArguments(d)
	}
}

func decodeArguments(d *decoder) (args []string) {
	size := 0
	for range d.count("argument count", maxArguments) {
		arg := d.text()
		size += len(arg)
		if size > maxArgumentBytes {
			const detail = "a command line is too long; the limit is %d bytes; the stream is likely corrupt"
			d.fail(ErrLimit, fmt.Sprintf(detail, maxArgumentBytes))
		}
		if d.err != nil {
			return nil
		}
		args = append(args, arg)
	}
	return args
}

// EncodeProcesses returns the bytes of qtrace.pid.
func EncodeProcesses(records []ProcessRecord) []byte {
	var out []byte
	var last uint64
	for _, p := range records {
		out = appendUnsigned(out, p.Time-last, uint64(p.Kind))
		last = p.Time
		_, numbers, named := p.layout()
		for _, n := range numbers {
			out = appendUnsigned(out, uint64(*n))
		}
		if named {
			out = appendString(out, p.Name)
		}
		if p.Kind == Exec {
			out = appendUnsigned(out, uint64(len(p.Args)))
			for _, arg := range p.Args {
				out = appendString(out, arg)
			}
		}
	}
	return append(out, 0, 0)
}
