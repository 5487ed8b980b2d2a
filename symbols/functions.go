package symbols

import (
	"math"
	"slices"
	"sort"
	"strings"
)

// Function is a named function, or a stretch of code between named functions.
type Function struct {
	Name  string // as in the symbol table; "" for code that no symbol covers
	Start uint64
	Sized bool // its symbol says where it ends
	Stub  bool // the linker made it: a PLT or a veneer
	// Bounded code has no symbol that covers it, but an unwind table or an exported symbol says that a function starts
	// at Start. Unless it is also Sized, more functions may follow in it. It can have a Name only at Start itself.
	Bounded bool
	Cold    bool // it is Bounded, and is a part of another function, which jumps to it
	// IsLabel is true of a local symbol with neither type nor size, which follows a routine that has no size.
	// It may be a function of its own, or only a place in the one that starts at Routine.
	IsLabel bool
	Routine uint64
}

// PLT is the Name of a file's procedure linkage table, which counts as one function.
const PLT = ".plt"

// span is part of a function. A function that has another inside it has several spans.
type span struct {
	start, end uint64
	function   Function
}

// functionTable is sorted and disjoint.
type functionTable []span

func (t functionTable) at(position uint64) Function {
	i := sort.Search(len(t), func(i int) bool { return t[i].end > position })
	switch {
	case i < len(t) && t[i].start <= position:
		return t[i].function
	case i > 0:
		return Function{Start: t[i-1].end}
	}
	return Function{}
}

// isCodeName is false for mapping symbols and for assemblers' local labels.
func isCodeName(name string) bool {
	return name != "" && !isMappingSymbol(name) && !strings.HasPrefix(name, ".L")
}

// isMappingSymbol is true of the marks that ARM and RISC-V put where code, data or an instruction set begins.
func isMappingSymbol(name string) bool {
	if len(name) < 2 || name[0] != '$' {
		return false
	}
	kind, _, _ := strings.Cut(name[1:], ".")
	return len(kind) == 1 && strings.ContainsAny(kind, "atdxbfpm") ||
		strings.HasPrefix(kind, "xrv32") || strings.HasPrefix(kind, "xrv64")
}

func isStub(name string) bool {
	if name == PLT || strings.HasPrefix(name, "_call_via_") {
		return true
	}
	endsWith := func(suffix string) bool { return strings.HasSuffix(name, suffix) }
	return strings.HasPrefix(name, "__") && (strings.Contains(name, "Thunk_") ||
		slices.ContainsFunc([]string{"_veneer", "_from_arm", "_from_thumb", "_change_to_arm"}, endsWith))
}

// newFunctionTable takes sorted symbols.
func newFunctionTable(symbols []symbol) functionTable {
	table := make(functionTable, 0, len(symbols))
	var open []symbol // those that hold position, innermost last
	var position uint64
	var routine *symbol // the latest that has no size, while only labels have followed it
	coverUpTo := func(limit uint64) {
		for len(open) > 0 {
			s := open[len(open)-1]
			if end := min(s.end, limit); position < end {
				f := Function{Name: s.name, Start: s.start, Sized: s.sized, Stub: isStub(s.name)}
				if s.routine != nil {
					f.IsLabel = true
					f.Routine = s.routine.start
				}
				table = append(table, span{position, end, f})
				position = end
			}
			if s.sized && s.end > limit {
				break
			}
			open = open[:len(open)-1]
		}
		position = limit
	}
	for len(symbols) > 0 {
		aliases := leadingAliases(symbols)
		s := mergeAliases(symbols[:aliases])
		isUnsizedRoutine := slices.ContainsFunc(symbols[:aliases], func(a symbol) bool { return !a.sized && !a.isLabel() })
		symbols = symbols[aliases:]
		// A linker keeps the size of a weak symbol that a routine with none has replaced.
		if isUnsizedRoutine && s.sized && len(symbols) > 0 && symbols[0].isLabel() && symbols[0].start > s.end {
			s.sized = false
			s.end = symbols[0].end
		}
		if !s.sized && slices.ContainsFunc(open, func(o symbol) bool { return o.sized && o.end > s.start }) {
			continue // a label does not split the function around it
		}
		switch {
		case s.sized:
			routine = nil
		case isUnsizedRoutine:
			routine = &symbol{start: s.start, end: s.end}
		case routine != nil && s.start < routine.end:
			s.routine = routine
		}
		coverUpTo(s.start)
		open = append(open, s)
	}
	coverUpTo(math.MaxUint64)
	return table
}
