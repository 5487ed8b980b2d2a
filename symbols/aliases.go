package symbols

import (
	"cmp"
	"slices"
	"strings"
)

// binding is how widely a symbol is seen, with the best for a name first.
type binding uint8

const (
	global binding = iota
	weak
	local
)

// symbol is a function, or a label that reaches at most to end.
type symbol struct {
	name       string
	source     string // the file that defines a local symbol
	start, end uint64
	sized      bool
	binding    binding
	outdated   bool // its version is not the default, so only old programs can ask for it
	resolver   bool // it is an ifunc's
	untyped    bool
	routine    *symbol // that it is a label in
}

func (s *symbol) isLabel() bool { return s.untyped && s.binding == local && !s.sized }

// cutVersion drops "@VERSION" or "@@VERSION" from a name.
func cutVersion(name string) (plain string, outdated bool) {
	plain, version, found := strings.Cut(name, "@")
	version, isDefault := strings.CutPrefix(version, "@")
	// Go's names can hold any text, and tools call a stub "puts@plt".
	if !found || plain == "" || version == "plt" || strings.ContainsAny(version, "/()[]{}\" ") {
		return name, false
	}
	return plain, !isDefault
}

// resolverName names the code at an ifunc's symbol, which only chooses the function.
func resolverName(name string) string {
	if strings.HasPrefix(name, "_Z") {
		return name + ".resolver" // as compilers spell it, which still demangles
	}
	return name + " (resolver)"
}

// rank puts the aliases of an address in order, with the name to show first.
func (s *symbol) rank() int {
	const resolver, outdated, mark, underscore, mostUnderscores = 1 << 10, 1 << 9, 1 << 8, 1 << 2, 63
	underscores := len(s.name) - len(strings.TrimLeft(s.name, "_"))
	rank := min(underscores, mostUnderscores)*underscore + int(s.binding)
	// A linker script marks the start of a section with such a symbol, as in _stext.
	isLinkersMark := s.untyped && underscores > 0
	// glibc calls many of its own functions by such an alias.
	isInternalAlias := strings.HasPrefix(s.name, "__GI_")
	if isLinkersMark || isInternalAlias {
		rank += mark
	}
	if s.outdated {
		rank += outdated
	}
	if s.resolver {
		rank += resolver
	}
	return rank
}

func sortSymbols(symbols []symbol) {
	slices.SortFunc(symbols, func(a, b symbol) int {
		if a.start != b.start {
			return cmp.Compare(a.start, b.start)
		}
		return cmp.Or(a.rank()-b.rank(), strings.Compare(a.name, b.name), strings.Compare(b.source, a.source))
	})
}

// leadingAliases counts the sorted symbols that share the first one's address.
func leadingAliases(symbols []symbol) int {
	n := 0
	for n < len(symbols) && symbols[n].start == symbols[0].start {
		n++
	}
	return n
}

// mergeAliases returns the first of some aliases, with the greatest size that any of them has.
func mergeAliases(aliases []symbol) symbol {
	kept := aliases[0]
	for _, s := range aliases[1:] {
		if s.sized && (!kept.sized || s.end > kept.end) {
			kept.end = s.end
			kept.sized = true
		}
	}
	return kept
}

func (o *Object) symbolsAt(start uint64) []symbol {
	if o == nil {
		return nil
	}
	i, found := slices.BinarySearchFunc(o.symbols, start, func(s symbol, start uint64) int {
		return cmp.Compare(s.start, start)
	})
	if !found {
		return nil
	}
	return o.symbols[i : i+leadingAliases(o.symbols[i:])]
}

// Aliases returns the other names of the function that starts at a place, best first.
func (o *Object) Aliases(start uint64) []string {
	var names []string
	all := o.symbolsAt(start)
	seen := make(map[string]bool, len(all))
	for _, s := range all {
		if s.name != all[0].name && !seen[s.name] {
			seen[s.name] = true
			names = append(names, s.name)
		}
	}
	return names
}

// SourceOf returns the source file of the local function that starts at a place, as
// the symbol table spells it. It is "" for a global function, or if the table does not say.
func (o *Object) SourceOf(start uint64) string {
	if all := o.symbolsAt(start); len(all) > 0 {
		return all[0].source
	}
	return ""
}
