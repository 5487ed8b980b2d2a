package symbolize

import (
	"cmp"
	"iter"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/symbolize/debuginfo"
	"emutrace/symbols"
)

// CoveredFile is an ELF file of the user's, with all that its DWARF lists, whether or not that ran.
// Places in it are offsets, as in an origin.
type CoveredFile struct {
	File    string // in the guest
	library *Library
	object  *symbols.Object
	dwarf   *debuginfo.File
}

var systemLibrary = regexp.MustCompile(`^(/usr(/\w+-[\w-]+)?|/system|/apex/[^/]+)?/lib(32|64)?/|^\[`)

// CoveredFiles returns those that ran or were named and have DWARF, perhaps with the system's libraries and the kernel.
// If there is none, it says why.
func (l *Library) CoveredFiles(withSystem bool) ([]CoveredFile, error) {
	var own []CoveredFile
	var names []string
	add := func(file string, o *symbols.Object) {
		names = append(names, path.Base(file))
		if f := l.dwarfOf(o); f != nil {
			own = append(own, CoveredFile{file, l, o, f})
		}
	}
	for _, file := range slices.Sorted(maps.Keys(l.debug.ran)) {
		if ran := l.debug.ran[file]; ran.isOwn || withSystem || !l.isOfSystem(file, ran.object) {
			add(file, ran.object)
		}
	}
	for _, p := range l.Programs() {
		if !slices.Contains(names, path.Base(p.File)) && len(l.expected) == 0 {
			add(p.File, l.object(p.File))
		}
	}
	// Coverage that lacks a file would pass for the whole.
	for _, f := range l.expected {
		isLeftOut := !withSystem && !f.IsProgram && systemLibrary.MatchString(f.Path) && f.DebugPath != f.HostPath
		if !isLeftOut && slices.Contains(l.debug.changed, f.HostPath) {
			return nil, l.errChanged([]string{f.HostPath})
		}
	}
	if len(own) > 0 {
		return own, nil
	}
	if len(l.debug.unreadable) > 0 {
		return nil, errDamagedDebugInformation(l.debug.unreadable[0])
	}
	return nil, l.errNoDebugInformation(names)
}

// isOfSystem is false of a library under test that is installed in a guest's root, and has DWARF of its own.
func (l *Library) isOfSystem(file string, o *symbols.Object) bool {
	return o.DWARFPath == "" ||
		systemLibrary.MatchString(file) && (o.DWARFPath != o.Path || !isFile(file) || systemLibrary.MatchString(o.Path))
}

// Lines yields every stretch of code that has a line.
func (f CoveredFile) Lines() iter.Seq[debuginfo.LineCode] {
	return func(yield func(debuginfo.LineCode) bool) {
		for code := range f.dwarf.Lines() {
			code.Range = f.placed(code.Range)
			if !yield(code) {
				return
			}
		}
	}
}

// NameAt returns that of the function which has some code.
func (f CoveredFile) NameAt(offset uint64) string {
	return cmp.Or(f.library.nativeLabel(f.File, f.object.FunctionAt(offset).Name).Name, "code")
}

func (f CoveredFile) placed(r debuginfo.Range) debuginfo.Range {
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
func (f CoveredFile) Copies() iter.Seq[FunctionCopy] {
	return func(yield func(FunctionCopy) bool) {
		names := map[string]string{} // by symbol, as many units have the same templates
		for c := range f.dwarf.Copies() {
			symbol := symbolOf(f.object, c.Function)
			if names[symbol] == "" {
				label := f.library.nativeLabel(f.File, symbol)
				names[symbol] = label.Name + label.Signature
			}
			placed := FunctionCopy{Name: names[symbol], Declared: c.Function.Declared, Inlined: c.Caller != nil}
			// GCC says nowhere on which line a lambda is declared.
			if placed.Declared.Number == 0 && strings.Contains(placed.Name, "operator()") && len(c.Ranges) > 0 &&
				!placed.Inlined {
				placed.Declared = f.dwarf.At(c.Entry).Line
			}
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
