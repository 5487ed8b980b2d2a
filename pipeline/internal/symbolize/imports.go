package symbolize

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/symbols"
)

// place is an offset in a guest file.
type place struct {
	file   string
	offset uint64
}

// linking is what a run has shown of dynamic linking.
type linking struct {
	imports map[string]*symbols.Imports
	asked   map[place]string // by the first caller
	offered map[place]string // by the resolver of an ifunc
}

func (n *Namer) importsOf(file string) *symbols.Imports {
	imports, known := n.imports[file]
	if !known && n.library.objects[file] != nil && isFile(file) && !n.goesByMemory(file) {
		var err error
		imports, err = n.library.readImports(file)
		if err != nil {
			n.table.Warn(fmt.Sprintf("could not read the relocations of %s, so what it imports may lack names: %v", file, err))
		}
		n.imports[file] = imports
	}
	return imports
}

func (l *Library) readImports(file string) (*symbols.Imports, error) {
	hostPath := l.programPath
	if _, isExpected := l.expected[file]; isExpected || l.executed[file].info != nil {
		hostPath = l.objects[file].Path
	} else if !l.isProgram(file) {
		if f, err := (&symbols.Roots{Dirs: l.sources.Roots, Consulted: l.consult}).Open(file); err == nil {
			defer f.Close()
			return symbols.ReadImports(f)
		}
		_, hostPath = l.outsideRoots(file)
	}
	return loadFile(l, "imports", hostPath, func(f File) (*symbols.Imports, error) {
		defer f.Close()
		return symbols.ReadImports(f)
	})
}

// Import returns the function that code asks for through the slot at a distance from it, or "".
func (n *Namer) Import(at event.Location, distance int64) string {
	return n.importsOf(at.File).Slot(n.library.objects[at.File], at.Offset, distance)
}

// ResolverCode returns the instructions of the ifunc resolver that begins at a location, or nil.
func (n *Namer) ResolverCode(at event.Location) []byte {
	return n.importsOf(at.File).ResolverCode(at.Offset)
}

// Offer notes that the resolver of an ifunc computes the address at a distance from it. That is
// code which it may choose, and which is then known even if it is first called directly or through a pointer.
func (n *Namer) Offer(at event.Location, distance int64) {
	if name := n.importsOf(at.File).ResolvedAt(n.library.objects[at.File], at.Start); name != "" {
		chosen := place{at.File, at.Offset + uint64(distance)}
		n.offered[chosen] = cmp.Or(n.offered[chosen], name)
	}
}

// Ask notes that a caller has come to a location by a name. That counts if it is one of the
// function's own, or that of an ifunc in its file while the code has none.
func (n *Namer) Ask(at event.Location, name string) {
	object := n.library.objects[at.File]
	isOwn := object != nil && at.IsEntry() && (name == at.Name || slices.Contains(object.Aliases(at.Start), name))
	if isOwn || at.Name == "" && n.importsOf(at.File).HasIfunc(name) {
		entry := place{at.File, at.Offset}
		n.asked[entry] = cmp.Or(n.asked[entry], name)
	}
}

// linkedName returns the name that the run has given to the function at an origin, or "".
func (n *Namer) linkedName(at event.Location, origin event.Origin) string {
	entry := place{origin.File, origin.Offset}
	if n.goesByMemory(origin.File) {
		return n.learned.aliases[entry]
	}
	if at.Name == "" {
		return cmp.Or(n.asked[entry], n.offered[entry])
	}
	return n.asked[entry]
}

// linkedSymbol returns the symbol of a function in a finished trace, which keeps the name that its run gave it.
func linkedSymbol(m *event.Method, object *symbols.Object, f symbols.Function) string {
	if !m.Origin.Linked || f.Name == "" {
		return f.Name
	}
	for _, alias := range object.Aliases(f.Start) {
		name, signature := symbols.SplitFunction(symbols.Demangle(alias))
		if m.Name == alias || m.Name == name && m.Signature == signature {
			return alias
		}
	}
	return f.Name
}

// AddImage takes the symbols of code that is in no file from its ELF image in memory.
func (l *Library) AddImage(file string, image []byte) {
	object, err := symbols.ReadELF(bytes.NewReader(image))
	if err != nil {
		l.unreadable = append(l.unreadable, fmt.Errorf("%s: %w", file, err))
	}
	l.objects[file] = object
}
