package naming

import (
	"path"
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
			ID: uint32(len(n.functions) + 1), Kind: kind, File: file,
			Name: f.Name, Start: f.Start, Sized: f.Sized, Stub: f.Stub, Bounded: f.Bounded,
			Cold: f.Cold || strings.Contains(f.Name, ".cold"),
		}
	}
	return event.Location{Function: n.functions[key], Offset: offset}
}

// LocateIn finds a place in a file by the file's symbols.
func (n *Namer) LocateIn(kind event.Kind, file string, offset uint64) event.Location {
	return n.LocateAs(kind, file, n.library.object(file).FunctionAt(offset), offset)
}

// Locate finds code in a process's address space.
func (n *Namer) Locate(space *symbols.Space, address uint64) event.Location {
	generated, isGenerated := space.Generated(address)
	m := space.Find(address)
	if m != nil && m.Path != "" {
		found := n.LocateIn(event.Native, mappedFile(m.Path), m.FileOffset(address))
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
