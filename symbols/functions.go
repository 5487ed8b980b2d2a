package symbols

import (
	"cmp"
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
}

// PLT is the Name of a file's procedure linkage table, which counts as one function.
const PLT = ".plt"

// symbol is a function, or a label that reaches at most to end.
type symbol struct {
	name       string
	start, end uint64
	sized      bool
}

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

// isCodeName is false for ARM's mapping symbols and for assemblers' local labels.
func isCodeName(name string) bool {
	return name != "" && name[0] != '$' && !strings.HasPrefix(name, ".L")
}

func isStub(name string) bool {
	if name == PLT || strings.HasPrefix(name, "_call_via_") {
		return true
	}
	endsWith := func(suffix string) bool { return strings.HasSuffix(name, suffix) }
	return strings.HasPrefix(name, "__") && (strings.Contains(name, "Thunk_") ||
		slices.ContainsFunc([]string{"_veneer", "_from_arm", "_from_thumb", "_change_to_arm"}, endsWith))
}

// mergeAliases sorts symbols and leaves one at each address. Its name is the
// one with the fewest leading underscores, then the first in byte order.
func mergeAliases(symbols []symbol) []symbol {
	underscores := func(s symbol) int { return len(s.name) - len(strings.TrimLeft(s.name, "_")) }
	slices.SortFunc(symbols, func(a, b symbol) int {
		if a.start != b.start {
			return cmp.Compare(a.start, b.start)
		}
		return cmp.Or(underscores(a)-underscores(b), strings.Compare(a.name, b.name))
	})
	merged := symbols[:0]
	for _, s := range symbols {
		if len(merged) == 0 || merged[len(merged)-1].start != s.start {
			merged = append(merged, s)
		} else if kept := &merged[len(merged)-1]; s.sized && (!kept.sized || s.end > kept.end) {
			kept.end = s.end
			kept.sized = true
		}
	}
	return merged
}

func newFunctionTable(symbols []symbol) functionTable {
	table := make(functionTable, 0, len(symbols))
	var open []symbol // those that hold position, innermost last
	var position uint64
	coverUpTo := func(limit uint64) {
		for len(open) > 0 {
			s := open[len(open)-1]
			if end := min(s.end, limit); position < end {
				table = append(table, span{position, end, Function{s.name, s.start, s.sized, isStub(s.name)}})
				position = end
			}
			if s.sized && s.end > limit {
				break
			}
			open = open[:len(open)-1]
		}
		position = limit
	}
	for _, s := range mergeAliases(symbols) {
		if !s.sized && slices.ContainsFunc(open, func(o symbol) bool { return o.sized && o.end > s.start }) {
			continue // a label does not split the function around it
		}
		coverUpTo(s.start)
		open = append(open, s)
	}
	coverUpTo(math.MaxUint64)
	return table
}
