package naming

import (
	"cmp"
	"fmt"
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/words"
	"emutrace/symbols"
)

// Namer fills one stream's method table. Each method is named once.
type Namer struct {
	library   *Library
	table     *event.Table
	functions map[functionKey]*event.Function
	methods   map[methodKey]event.MethodID
	positions positions
	linking
	// Java methods that no listing covers, and their files.
	unlisted      int
	unlistedFiles []string
}

// methodKey is a place in a function, or in a dex file if function is nil.
type methodKey struct {
	function *event.Function
	file     string
	offset   uint64
}

// NewNamer returns a Namer that adds to table.
func NewNamer(library *Library, table *event.Table) *Namer {
	return &Namer{
		library: library, table: table, positions: newPositions(),
		functions: map[functionKey]*event.Function{}, methods: map[methodKey]event.MethodID{},
		linking: linking{map[string]*symbols.Imports{}, map[place]string{}, map[place]string{}},
	}
}

func (n *Namer) add(key methodKey, m event.Method) (event.MethodID, error) {
	id, err := n.table.AddMethod(m)
	if err == nil {
		n.methods[key] = id
	}
	return id, err
}

// Native returns the method of a frame that is entered at a location. Code that
// no symbol covers is named by that very place, unless a jump went into a function with
// known bounds; called says that a call went there.
func (n *Namer) Native(at event.Location, called bool) (event.MethodID, error) {
	origin := event.Origin{File: at.File, Offset: at.Start}
	if at.Name == "" && !at.IsEntry() && (called || !at.Sized) {
		origin.Offset = at.Offset
		origin.Inside = !called
	}
	key := methodKey{function: at.Function, offset: origin.Offset}
	if id, known := n.methods[key]; known {
		return id, nil
	}
	if object := n.library.objects[at.File]; object != nil {
		origin.BuildID = object.BuildID
	}
	symbol := at.Name
	if linked := n.linkedName(at, origin); linked != "" {
		symbol = linked
		origin.Linked = true
		origin.Inside = false
	}
	m := n.library.nativeMethod(at.Kind, origin, symbol)
	m.Library = at.Library
	return n.add(key, m)
}

// Java returns the interpreted method whose bytecode is at an address.
func (n *Namer) Java(space *symbols.Space, address uint64) (event.MethodID, error) {
	key := methodKey{file: AnonymousFile, offset: address}
	if m := cmp.Or(space.Find(address), n.library.placed.Find(address)); m != nil && m.Path != "" {
		key = methodKey{file: symbols.DexFile(m.Path), offset: address - m.Base}
	}
	if id, known := n.methods[key]; known {
		return id, nil
	}
	m := n.library.javaMethod(event.Origin{File: key.file, Offset: key.offset})
	m.Library = true
	n.library.Deobfuscate(&m)
	if m.Unnamed {
		n.unlisted++
		if !slices.Contains(n.unlistedFiles, key.file) {
			n.unlistedFiles = append(n.unlistedFiles, key.file)
		}
	}
	return n.add(key, m)
}

// WarnOfGaps tells the user what could not be named, and what to supply.
func (n *Namer) WarnOfGaps() {
	if n.unlisted > 0 {
		n.table.Warn(fmt.Sprintf("no name for %s in %s; "+
			"supply this build's listing with --dexlist, or its jars with -r",
			words.Count(n.unlisted, "Java method"), words.List(n.unlistedFiles)))
	}
	n.library.WarnOfTrouble(n.table)
}

// WarnOfTrouble tells the user of the symbol files that were missing or fell short.
func (l *Library) WarnOfTrouble(table *event.Table) {
	l.warnOfObfuscation(table)
	if l.mapping != nil && l.mapping.Len() == 0 {
		table.Warn(fmt.Sprintf("the mapping %s holds no class, so it restores no name", l.sources.Mapping))
	}
	if l.mapping != nil && l.mapping.Err() != nil {
		table.Warn(fmt.Sprintf("could not read all of the mapping: %v", l.mapping.Err()))
	}
	if len(l.missing) > 0 {
		remedy := "-r DIR"
		switch {
		case slices.Contains(l.missing, AddressedFile):
			remedy = "--elf FILE or --symbol-map FILE"
		case slices.Equal(l.missing, []string{event.KernelFile}):
			remedy = "-k KERNEL"
		case slices.Contains(l.missing, event.KernelFile):
			remedy = "-r DIR and -k KERNEL"
		}
		table.Warn(fmt.Sprintf("no symbols for %s (%s), so code there is named by offset; supply %s",
			words.Count(len(l.missing), "file"), words.List(l.missing), remedy))
	}
	l.WarnOfDamagedLines(table)
	if len(l.damaged) > 0 {
		table.Warn(fmt.Sprintf("could not read all of %s, so some code there may be named by offset: %v",
			words.Count(len(l.damaged), "symbol file"), l.damaged[0]))
	}
	if len(l.unreadable) > 0 {
		table.Warn(fmt.Sprintf("could not read %s, so code there is named by offset: %v",
			words.Count(len(l.unreadable), "symbol file"), l.unreadable[0]))
	}
}
