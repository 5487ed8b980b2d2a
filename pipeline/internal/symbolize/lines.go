package symbolize

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/symbolize/debuginfo"
	"emutrace/pipeline/internal/words"
	"emutrace/symbols"
)

// debugFiles is the DWARF that a library and its copies have read.
type debugFiles struct {
	namesSources bool
	byPath       map[string]*debuginfo.File // on the host; nil if it cannot be read
	unreadable   []error
	changed      []string           // the host files whose DWARF a stored run had, and that are no longer that build
	ran          map[string]ranFile // by guest path
	hasLines     bool               // some code that ran has a position
}

// ranFile is a guest file whose code has been asked for.
type ranFile struct {
	object *symbols.Object
	isOwn  bool // it is a program, and neither a library nor the kernel
}

// NameSources gives native methods their source file and line from now on, which takes reading line tables.
func (l *Library) NameSources() { l.debug.namesSources = true }

// dwarfOf returns nil for an object that has none.
func (l *Library) dwarfOf(o *symbols.Object) *debuginfo.File {
	if o == nil || o.DWARFPath == "" {
		return nil
	}
	f, known := l.debug.byPath[o.DWARFPath]
	if known {
		return f
	}
	content, err := l.sharing.Unpacker.Open(o.DWARFPath)
	if err == nil {
		defer content.Close()
		f, err = debuginfo.Open(content, o.DWARFPath)
	}
	if err != nil {
		l.debug.unreadable = append(l.debug.unreadable, fmt.Errorf("%s: %w", o.DWARFPath, err))
	}
	l.debug.byPath[o.DWARFPath] = f
	return f
}

// addSource gives a method the line that declares it.
func (l *Library) addSource(m *event.Method, o *symbols.Object) {
	if !l.debug.namesSources {
		return
	}
	if f := l.dwarfOf(o); f != nil {
		line := f.Declared(o.Address(o.FunctionAt(m.Origin.Offset).Start))
		m.Source, m.Line = line.File, line.Number
	}
}

// WarnOfDamagedLines tells the user of the DWARF that was needed and could not be read.
func (l *Library) WarnOfDamagedLines(table *event.Table) {
	for _, err := range l.debug.unreadable {
		table.Warn(fmt.Sprintf("could not read debug information, so that file has no source lines: %v", err))
	}
	for _, hostPath := range slices.Sorted(maps.Keys(l.debug.byPath)) {
		if f := l.debug.byPath[hostPath]; f != nil && len(f.Damage()) > 0 {
			table.Warn(fmt.Sprintf("the debug information of %s is damaged, so some code has no source lines: %v",
				hostPath, f.Damage()[0]))
		}
	}
}

// WhyNoLines returns nil if some of the code that ran has source lines.
func (l *Library) WhyNoLines() error {
	if l.debug.hasLines {
		return nil
	}
	faults := slices.Clone(l.debug.unreadable)
	var files []string
	for _, file := range slices.Sorted(maps.Keys(l.debug.ran)) {
		if f := l.dwarfOf(l.debug.ran[file].object); f != nil {
			faults = append(faults, f.Damage()...)
		}
		if l.debug.ran[file].isOwn {
			files = append(files, path.Base(file))
		}
	}
	if len(faults) > 0 {
		return errDamagedDebugInformation(faults[0])
	}
	return l.errNoDebugInformation(files)
}

func errDamagedDebugInformation(fault error) error {
	return fmt.Errorf("the debug information is damaged (%w); build the program again with -g", fault)
}

func (l *Library) errNoDebugInformation(files []string) error {
	if len(l.debug.changed) > 0 {
		return l.errChanged(l.debug.changed)
	}
	return errors.New("there is no debug information for " + cmp.Or(words.List(files), "the code that ran") +
		"; build with -g and do not strip, or " + l.adviceOnDebugFile())
}

// ModTime returns when the host file that was read for a guest file was changed, or zero.
func (l *Library) ModTime(guestFile string) time.Time {
	if o := cmp.Or(l.debug.ran[guestFile].object, l.objects[guestFile]); o != nil {
		if info, err := os.Stat(o.Path); err == nil && info.Mode().IsRegular() {
			return info.ModTime()
		}
	}
	return time.Time{}
}

// positions makes equal positions one pointer.
type positions struct {
	inlined map[inlinedKey]event.MethodID
	chains  map[chainKey]*chain
	ofCopy  map[copyKey]*chain
	known   map[positionKey]*event.Position
}

type (
	chain      []event.InlinedCall
	inlinedKey struct {
		file, symbol string
		declared     event.Line
	}
	chainKey struct {
		outer *chain
		call  event.InlinedCall
	}
	copyKey struct {
		file string
		copy *debuginfo.Copy
	}
	positionKey struct {
		chain *chain
		line  event.Line
	}
)

func newPositions() positions {
	return positions{
		map[inlinedKey]event.MethodID{}, map[chainKey]*chain{}, map[copyKey]*chain{}, map[positionKey]*event.Position{},
	}
}

// Code enters the instructions that begin at a location in the table. It returns NoCode if none has a position.
func (n *Namer) Code(at event.Location, sizes iter.Seq[int]) event.CodeID {
	l := n.library
	o := l.objects[at.File]
	if o == nil {
		return event.NoCode
	}
	isNamed := l.isProgram(at.File) || l.isFurther(at.File) || l.expected[at.File].IsProgram
	l.debug.ran[at.File] = ranFile{o, isNamed || at.Kind == event.Native && !at.Library}
	f := l.dwarfOf(o)
	if f == nil {
		return event.NoCode
	}
	code := event.Code{File: at.File}
	offset := at.Offset
	for size := range sizes {
		position := n.position(at.Function, f.At(o.Address(offset)))
		code.Instructions = append(code.Instructions, event.Instruction{Offset: offset, At: position})
		offset += uint64(size)
	}
	if !slices.ContainsFunc(code.Instructions, func(i event.Instruction) bool { return i.At != nil }) {
		return event.NoCode
	}
	l.debug.hasLines = true
	return n.table.AddCode(code)
}

// Source returns the line of an instruction, and then that of each inlined call which holds it, from the innermost out.
func (n *Namer) Source(at event.Location) (frames []event.SourceFrame) {
	o := n.library.objects[at.File]
	f := n.library.dwarfOf(o)
	if f == nil {
		return nil
	}
	place := f.At(o.Address(at.Offset))
	if place.Line.Number == 0 {
		return nil
	}
	line := place.Line
	for c := place.In; c != nil && c.Caller != nil; c = c.Caller {
		name := n.library.nativeLabel(at.File, symbolOf(o, c.Function)).Name
		frames = append(frames, event.SourceFrame{Inlined: name, Line: line})
		line = c.From
	}
	return append(frames, event.SourceFrame{Line: line})
}

func (n *Namer) position(in *event.Function, place debuginfo.Place) *event.Position {
	key := positionKey{n.chainOf(in, place.In), place.Line}
	if key == (positionKey{}) {
		return nil
	}
	if n.positions.known[key] == nil {
		position := &event.Position{Line: place.Line}
		if key.chain != nil {
			position.Inlined = *key.chain
		}
		n.positions.known[key] = position
	}
	return n.positions.known[key]
}

// chainOf returns the inlined calls that lead to a copy, or nil if it is not inlined.
func (n *Namer) chainOf(in *event.Function, c *debuginfo.Copy) *chain {
	if c == nil || c.Caller == nil {
		return nil
	}
	if known := n.positions.ofCopy[copyKey{in.File, c}]; known != nil {
		return known
	}
	outer := n.chainOf(in, c.Caller)
	method, err := n.inlinedMethod(in, c.Function)
	if err != nil {
		n.table.Warn(fmt.Sprintf("some inlined functions are left out: %v", err))
		return outer
	}
	key := chainKey{outer, event.InlinedCall{Method: method, From: c.From}}
	if n.positions.chains[key] == nil {
		calls := append(slices.Clone(*cmp.Or(outer, new(chain))), key.call)
		n.positions.chains[key] = &calls
	}
	n.positions.ofCopy[copyKey{in.File, c}] = n.positions.chains[key]
	return n.positions.chains[key]
}

func (n *Namer) inlinedMethod(in *event.Function, f *debuginfo.Function) (event.MethodID, error) {
	o := n.library.objects[in.File]
	key := inlinedKey{in.File, symbolOf(o, f), f.Declared}
	if id, known := n.positions.inlined[key]; known {
		return id, nil
	}
	m := event.Method{
		Label: n.library.nativeLabel(in.File, key.symbol), Line: f.Declared.Number,
		Kind: in.Kind, Library: in.Library, Inlined: true, Origin: event.Origin{File: in.File, BuildID: o.BuildID},
	}
	m.Source = f.Declared.File
	if m.Source != "" {
		m.LocalTo = path.Base(m.Source) // it has no offset to tell it from its namesakes
	}
	id, err := n.table.AddMethod(m)
	if err == nil {
		n.positions.inlined[key] = id
	}
	return id, err
}

// symbolOf returns the symbol that a function has, or would have. GCC gives a static C++ function no
// linkage name, but a copy that is not inlined shows it.
func symbolOf(o *symbols.Object, f *debuginfo.Function) string {
	if f.OutOfLine != nil && !strings.HasPrefix(f.Name, "_Z") {
		place, _ := o.Place(f.OutOfLine.Entry)
		if symbol, _, _ := strings.Cut(o.FunctionAt(place).Name, "."); strings.HasPrefix(symbol, "_Z") {
			return symbol
		}
	}
	return cmp.Or(f.Name, "(unknown)")
}
