package symbolize

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/symbols"
)

// Stand-ins for the file of code that has none.
const (
	AnonymousFile = "[anonymous]"
	generatedFile = event.GeneratedFile
)

type functionKey struct {
	file  string
	start uint64
	name  string
}

// LocateAs returns a place in a function that the caller knows without symbols.
func (n *Namer) LocateAs(kind event.Kind, file string, f symbols.Function, offset uint64) event.Location {
	key := functionKey{file, f.Start, f.Name}
	if n.functions[key] == nil {
		n.functions[key] = &event.Function{
			ID: n.idOf(file, f), Kind: kind, File: file,
			Name: f.Name, Start: f.Start, Sized: f.Sized, Stub: f.Stub, Bounded: f.Bounded,
			Cold: f.Cold || strings.Contains(f.Name, ".cold"),
		}
	}
	return event.Location{Function: n.functions[key], Offset: offset}
}

// NameAsFirmware has a routine's labels count as one function, and code with no name go by the address that a
// debugger has for it.
func (n *Namer) NameAsFirmware() { n.routines = map[place]uint32{} }

// idOf returns the id of a function that is new. A frame that begins at a label still has that label's name.
func (n *Namer) idOf(file string, f symbols.Function) uint32 {
	id := uint32(len(n.functions) + 1)
	if f.Bounded {
		// Its start may have a name that the rest of it lacks.
		start := place{file, f.Start}
		n.bounded[start] = cmp.Or(n.bounded[start], id)
		return n.bounded[start]
	}
	if n.routines == nil || f.Name == "" {
		return id
	}
	routine := place{file, f.Start}
	if f.IsLabel {
		routine.offset = f.Routine
	}
	n.routines[routine] = cmp.Or(n.routines[routine], id)
	return n.routines[routine]
}

// LocateIn finds a place in a file by the file's symbols.
func (n *Namer) LocateIn(kind event.Kind, file string, offset uint64) event.Location {
	return n.LocateAs(kind, file, n.functionAt(file, offset).Function, offset)
}

// Locate finds code in a process's address space.
func (n *Namer) Locate(space *symbols.Space, address uint64) event.Location {
	generated, isGenerated := space.Generated(address)
	m := space.Find(address)
	if m != nil && m.Path != "" {
		found := n.LocateIn(event.Native, mappedFile(m.Path), m.FileOffset(address))
		if n.routines != nil {
			n.noteMapping(m)
		}
		if found.Name != "" || !isGenerated {
			found.Library = found.Library || !m.Program
			return found
		}
	}
	if isGenerated && generated.Name != "" {
		return n.LocateAs(event.Native, generatedFile, generated, address)
	}
	// The code of each nameless mapping is a function of its own.
	var stretch symbols.Function
	if m != nil {
		stretch.Start = m.Base
	}
	return n.LocateAs(event.Native, AnonymousFile, stretch, address)
}

// mappedFile puts shared memory, like the JIT's cache, in brackets, as no root can hold it.
func mappedFile(mapped string) string {
	file := strings.TrimSuffix(mapped, " (deleted)")
	if strings.HasPrefix(file, "/dev/") {
		return "[" + path.Base(file) + "]"
	}
	return file
}

// FunctionAt returns the function that holds a place in a file.
func (l *Library) FunctionAt(file string, offset uint64) symbols.Function {
	return l.object(file).FunctionAt(offset)
}

func (n *Namer) noteMapping(m *symbols.Mapping) {
	if !slices.Contains(n.mappings, m) {
		n.mappings = append(n.mappings, m)
	}
}

// addressOf returns where firmware has first run a place in a file.
func (n *Namer) addressOf(file string, offset uint64) (address uint64, isKnown bool) {
	for _, m := range n.mappings {
		if m.Path == file && offset-m.Offset < m.End-m.Start {
			return m.Start + offset - m.Offset, true
		}
	}
	return 0, false
}
