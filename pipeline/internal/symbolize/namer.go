package symbolize

import (
	"fmt"
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/words"
	"emutrace/symbols"
)

// Namer fills one stream's method table. Each method is named once.
type Namer struct {
	library   *Library
	table     *event.Table
	functions map[functionKey]*event.Function
	bounded   map[place]uint32 // the id of each such function
	methods   map[methodKey]event.MethodID
	positions positions
	linking
	learned  memory
	listener execution.Sink
	told     map[string]excerpt // by file
	// These are of firmware: the id of each routine, and the mappings in which code has run.
	routines map[place]uint32
	mappings []*symbols.Mapping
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
		library: library, table: table, positions: newPositions(), learned: newMemory(), told: map[string]excerpt{},
		functions: map[functionKey]*event.Function{}, bounded: map[place]uint32{}, methods: map[methodKey]event.MethodID{},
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
	origin.BuildID = n.library.expected[at.File].BuildID
	if object := n.library.objects[at.File]; object != nil {
		origin.BuildID = object.BuildID
	}
	symbol := at.Name
	if linked := n.linkedName(at, origin); linked != "" {
		symbol = linked
		origin.Linked = true
		origin.Inside = false
		n.tell(&execution.Alias{File: origin.File, Offset: origin.Offset, Name: linked})
	}
	m := n.library.nativeMethod(at.Kind, origin, symbol)
	if symbol != "" && n.goesByMemory(at.File) {
		m.LocalTo = n.learned.functions[at.File].at(at.Offset).LocalTo
	}
	if address, isKnown := n.addressOf(origin.File, origin.Offset); isKnown && m.Unnamed {
		m.Name = fmt.Sprintf("%#x", address)
	}
	m.Library = at.Library
	return n.add(key, m)
}

// Java returns the interpreted method whose bytecode is at an address.
func (n *Namer) Java(space *symbols.Space, address uint64) (event.MethodID, error) {
	key := methodKey{file: AnonymousFile, offset: address}
	if m := space.Find(address); m != nil && m.Path != "" {
		key = methodKey{file: symbols.DexFile(m.Path), offset: address - m.Base}
	}
	if id, known := n.methods[key]; known {
		return id, nil
	}
	m := n.library.javaMethod(event.Origin{File: key.file, Offset: key.offset})
	if learned, isLearned := n.learned.methods[place{key.file, key.offset}]; isLearned &&
		(m.Unnamed || n.library.listing == nil) {
		m = event.Method{
			Label: learned.Label, Obfuscated: learned.Obfuscated, Line: learned.Line, Kind: event.Java, Origin: m.Origin,
		}
	}
	m.Library = true
	n.library.Deobfuscate(&m)
	if !m.Unnamed {
		n.tell(&execution.Method{File: key.file, Offset: key.offset, Label: m.Label, Obfuscated: m.Obfuscated, Line: m.Line})
	}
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
		n.table.Warn(fmt.Sprintf("no name for %s in %s; %s",
			words.Count(n.unlisted, "Java function"), words.List(n.unlistedFiles), n.library.adviceOnUnlisted()))
	}
	n.library.WarnOfTrouble(n.table)
}

// WarnOfTrouble tells the user of the symbol files that were missing or fell short.
func (l *Library) WarnOfTrouble(table *event.Table) {
	l.warnOfObfuscation(table)
	l.warnOfOtherBuilds(table)
	if l.mapping != nil && l.mapping.Len() == 0 {
		table.Warn(fmt.Sprintf("the mapping %s holds no class, so it restores no name", l.sources.Mapping))
	}
	if l.mapping != nil && l.mapping.Err() != nil {
		table.Warn(fmt.Sprintf("could not read all of the mapping: %v", l.mapping.Err()))
	}
	if len(l.missing) > 0 {
		table.Warn(fmt.Sprintf("no symbols for %s (%s), so code there is named by offset; %s",
			words.Count(len(l.missing), "file"), words.List(l.missing), l.adviceOnMissing()))
	}
	l.WarnOfDamagedLines(table)
	if len(l.damaged) > 0 {
		table.Warn(fmt.Sprintf("could not read all of %s, so some code there may be named by offset: %v",
			words.Count(len(l.damaged), "symbol file"), l.asNamed(l.damaged[0].Error())))
	}
	if len(l.unreadable) > 0 {
		table.Warn(fmt.Sprintf("could not read %s, so code there is named by offset: %v",
			words.Count(len(l.unreadable), "symbol file"), l.asNamed(l.unreadable[0].Error())))
	}
}
