package naming

import (
	"iter"
	"maps"
	"path"
	"slices"

	"emutrace/pipeline/internal/debuginfo"
	"emutrace/pipeline/internal/event"
	"emutrace/symbols"
)

// OwnFile is an ELF file of the program itself, with all that its DWARF lists, whether or not that ran.
// Places in it are offsets, as in an origin.
type OwnFile struct {
	File    string // in the guest
	library *Library
	object  *symbols.Object
	dwarf   *debuginfo.File
}

// OwnFiles returns the programs that ran or were named, and have DWARF. If there is none, it says why.
func (l *Library) OwnFiles() ([]OwnFile, error) {
	var own []OwnFile
	var names []string
	add := func(file string, o *symbols.Object) {
		names = append(names, path.Base(file))
		if f := l.dwarfOf(o); f != nil {
			own = append(own, OwnFile{file, l, o, f})
		}
	}
	for _, file := range slices.Sorted(maps.Keys(l.debug.ran)) {
		if ran := l.debug.ran[file]; ran.isOwn {
			add(file, ran.object)
		}
	}
	for _, p := range l.Programs() {
		if !slices.Contains(names, path.Base(p.File)) {
			add(p.File, l.object(p.File))
		}
	}
	if len(own) > 0 {
		return own, nil
	}
	if len(l.debug.unreadable) > 0 {
		return nil, errDamagedDebugInformation(l.debug.unreadable[0])
	}
	return nil, errNoDebugInformation(names)
}

// Lines yields every stretch of code that has a line.
func (f OwnFile) Lines() iter.Seq2[debuginfo.Range, event.Line] {
	return func(yield func(debuginfo.Range, event.Line) bool) {
		for r, line := range f.dwarf.Lines() {
			if !yield(f.placed(r), line) {
				return
			}
		}
	}
}

func (f OwnFile) placed(r debuginfo.Range) debuginfo.Range {
	start, _ := f.object.Place(r.Start)
	return debuginfo.Range{Start: start, End: start + r.End - r.Start}
}

// FunctionCopy is code that was compiled from a function, on its own or inlined.
type FunctionCopy struct {
	Name     string
	Declared event.Line
	Inlined  bool
	Entry    uint64
	Ranges   []debuginfo.Range
}

// Copies yields the code of every function.
func (f OwnFile) Copies() iter.Seq[FunctionCopy] {
	return func(yield func(FunctionCopy) bool) {
		names := map[string]string{} // by symbol, as many units have the same templates
		for c := range f.dwarf.Copies() {
			symbol := symbolOf(f.object, c.Function)
			if names[symbol] == "" {
				label := f.library.nativeLabel(f.File, symbol)
				names[symbol] = label.Name + label.Signature
			}
			placed := FunctionCopy{Name: names[symbol], Declared: c.Function.Declared, Inlined: c.Caller != nil}
			placed.Entry, _ = f.object.Place(c.Entry)
			for _, r := range c.Ranges {
				placed.Ranges = append(placed.Ranges, f.placed(r))
			}
			if !yield(placed) {
				return
			}
		}
	}
}
