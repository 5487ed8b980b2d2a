package symbols

import (
	"cmp"
	"fmt"
	"slices"
)

// Object is the functions of a program, a library or a kernel. Places in it are
// file offsets, which stay the same wherever the file is loaded. For a kernel
// or a symbol map they are addresses.
type Object struct {
	BuildID string // in hex; "" if it has none
	// Path is the host file that it was read from, if its reader had a Name as [os.File] has.
	Path string
	// DWARFPath is that file or its separate debug file, whichever has DWARF; "" if neither has.
	DWARFPath string

	symbols   []symbol // sorted, with every alias
	functions functionTable
	bounds    functionTable // from unwind tables
	segments  []Segment
	complete  bool // it has a .symtab, not only exported names
	// hasOnlyExports is true of a stripped file, in which any number of functions may lie between two symbols.
	hasOnlyExports bool
	hasDWARF       bool // and no debug link, so no debug file was split from it
	debugLink      debugLink
	damage         error
}

func (o *Object) setSymbols(symbols []symbol) {
	sortSymbols(symbols)
	o.symbols = symbols
	o.functions = newFunctionTable(symbols)
}

// withSymbolsOf returns a copy that also has the symbols of a debug file. It returns nil if
// those are no news, as when a debug link leads back to the file itself.
func (o *Object) withSymbolsOf(debug *Object) *Object {
	isNews := func(s symbol) bool {
		return !slices.ContainsFunc(o.symbolsAt(s.start), func(own symbol) bool { return own.name == s.name })
	}
	addsDWARF := o.DWARFPath == "" && debug.DWARFPath != ""
	if debug.damage == nil && !addsDWARF && !slices.ContainsFunc(debug.symbols, isNews) {
		return nil
	}
	merged := *o
	merged.DWARFPath = cmp.Or(o.DWARFPath, debug.DWARFPath)
	merged.complete = o.complete || debug.complete
	merged.hasOnlyExports = o.hasOnlyExports && !debug.complete
	if o.damage == nil && debug.damage != nil {
		merged.damage = fmt.Errorf("its debug file: %w", debug.damage)
	}
	merged.setSymbols(slices.Concat(o.symbols, debug.symbols))
	return &merged
}

// Damage says why a table of the file could not be read, or is nil. The other tables are in use.
func (o *Object) Damage() error {
	if o == nil {
		return nil
	}
	return o.damage
}

// FunctionAt returns the function that holds a place. A nil Object is a file
// with no symbols.
func (o *Object) FunctionAt(place uint64) Function {
	if o == nil {
		return Function{}
	}
	f := o.functions.at(place)
	if f.Name != "" && (f.Sized || !o.hasOnlyExports) {
		return f
	}
	bounded := o.bounds.at(place)
	switch {
	case f.Name != "" && bounded.Start <= f.Start:
		return f.asUnsizedExport(place, bounded)
	case bounded.Start >= f.Start: // bounds count only if they start in the same gap between symbols
		return bounded
	}
	return f
}

// asUnsizedExport returns what a place after an exported symbol with no size is a part of. Unless an unwind table gives
// the size, that may be a function whose symbol was stripped, so only the start has the name.
func (f Function) asUnsizedExport(place uint64, bounded Function) Function {
	f.Sized = bounded.Sized && bounded.Start == f.Start
	f.Bounded = !f.Sized
	if f.Bounded && place != f.Start {
		f.Name = ""
	}
	return f
}

// Place returns the place of an address as the file's own symbols give it.
func (o *Object) Place(address uint64) (place uint64, ok bool) {
	for _, s := range o.segments {
		if address >= s.Address && address-s.Address < s.Size {
			return address - s.Address + s.Offset, true
		}
	}
	return address, o.segments == nil
}

// Address undoes [Object.Place].
func (o *Object) Address(place uint64) uint64 {
	for _, s := range o.segments {
		if place >= s.Offset && place-s.Offset < s.Size {
			return place - s.Offset + s.Address
		}
	}
	return place
}

// Len returns about how many named functions the object has.
func (o *Object) Len() int {
	if o == nil {
		return 0
	}
	return len(o.functions)
}

// Lookup returns the place of the first function that has a name.
func (o *Object) Lookup(name string) (place uint64, ok bool) {
	i := slices.IndexFunc(o.symbols, func(s symbol) bool { return s.name == name })
	if i < 0 {
		return 0, false
	}
	return o.symbols[i].start, true
}
