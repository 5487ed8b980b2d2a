package change

import (
	"cmp"
	"regexp"
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile"
	"emutrace/symbols"
)

// This file finds each function of one build in another. Offsets move, the program's file often has another name, a
// trace need not know source files, and compilers add to names.

type function struct {
	*event.Method
	profile.Cost
	id      event.MethodID
	stem    string
	partner *function
}

func functionsOf(p *profile.Profile) []*function {
	sums, _ := p.Functions(profile.Root)
	all := make([]*function, len(sums))
	for i, f := range sums {
		m := p.Method(f.Method)
		all[i] = &function{Method: m, Cost: f.Cost, id: f.Method, stem: Stem(m)}
	}
	return all
}

var (
	// addition matches a clone's suffix, as it is and demangled, and Rust's hashes.
	addition = regexp.MustCompile(`( \[clone [^]]*\]| \(\.llvm\.\d+\)|::h[0-9a-f]{16}|\[[0-9a-f]{12,16}\]|` +
		`\.(constprop|isra|part|cold|lto_priv|localalias|llvm|specialized|__uniq)\b(\.\d+)*)`)
	// lambdaNumber matches how C++, Rust, Java and Go count the functions that have no name.
	lambdaNumber = regexp.MustCompile(`(#|\$_|'lambda|lambda\$[\w<>]+\$|\$\$Lambda\$|\.func|\.gowrap|\.deferwrap)\d+`)
)

// Stem returns a function's name without what may change from one build to the next.
func Stem(m *event.Method) string {
	switch {
	case m.Name == symbols.PLT && !m.Library:
		return m.Name
	case m.Unnamed && m.Kind == event.Native && !m.Library:
		return m.Name
	}
	return lambdaNumber.ReplaceAllString(Original(m), "$1")
}

// Original returns the name of the function that a compiler has made a clone or a part from.
func Original(m *event.Method) string { return addition.ReplaceAllString(m.BareName(), "") }

// key is what a function has in common with itself in another build.
type key struct {
	inKernel           bool // some formats do not keep the other kinds apart
	inlined            bool
	name, file, source string
}

// homes go from the surest to the loosest.
var homes = []func(*function) (file, source string){
	func(f *function) (string, string) { return cmp.Or(f.Origin.File, f.Class), f.LocalTo },
	func(f *function) (string, string) { return f.Class, f.LocalTo },
	func(f *function) (string, string) { return "", f.LocalTo },
	func(f *function) (string, string) { return f.Class, "" },
	func(*function) (string, string) { return "", "" },
}

// pair gives functions their partners.
func pair(old, current []*function) {
	// When a lambda is added, those after it have each other's names. So lambdas go by their stems alone.
	byName := func(f *function) string {
		if lambdaNumber.MatchString(f.BareName()) {
			return f.stem
		}
		return f.BareName()
	}
	byStem := func(f *function) string { return f.stem }
	for _, nameOf := range []func(*function) string{byName, (*function).BareName, byStem} {
		for _, homeOf := range homes {
			candidates := unpaired(current, nameOf, homeOf)
			for k, rivals := range unpaired(old, nameOf, homeOf) {
				pairNamesakes(candidates[k], rivals)
			}
		}
	}
}

func unpaired(
	all []*function,
	nameOf func(*function) string,
	homeOf func(*function) (string, string),
) map[key][]*function {
	groups := map[key][]*function{}
	for _, f := range all {
		if f.partner == nil {
			k := key{inKernel: f.Kind == event.Kernel, inlined: f.Inlined, name: nameOf(f)}
			k.file, k.source = homeOf(f)
			groups[k] = append(groups[k], f)
		}
	}
	return groups
}

// pairNamesakes pairs equally many off in order, as linkers keep that. If one has come or gone, those that cost what
// they did are taken out first.
func pairNamesakes(current, old []*function) {
	if len(current) != len(old) {
		pairUnchanged(current, old)
		isPaired := func(f *function) bool { return f.partner != nil }
		current = slices.DeleteFunc(current, isPaired)
		old = slices.DeleteFunc(old, isPaired)
	}
	if len(current) != len(old) || !shareClass(current) || !shareClass(old) {
		return
	}
	slices.SortStableFunc(current, byPosition)
	slices.SortStableFunc(old, byPosition)
	for i, f := range current {
		f.partner, old[i].partner = old[i], f
	}
}

func pairUnchanged(current, old []*function) {
	type cost struct {
		library     string
		calls, self uint64
	}
	costOf := func(f *function) cost {
		if f.Library {
			return cost{f.Class, f.Calls, f.Self}
		}
		return cost{"", f.Calls, f.Self}
	}
	waiting := map[cost][]*function{}
	for _, f := range old {
		waiting[costOf(f)] = append(waiting[costOf(f)], f)
	}
	for _, f := range current {
		if same := waiting[costOf(f)]; len(same) > 0 {
			f.partner, same[0].partner = same[0], f
			waiting[costOf(f)] = same[1:]
		}
	}
}

func shareClass(functions []*function) bool {
	return !slices.ContainsFunc(functions, func(f *function) bool { return f.Class != functions[0].Class })
}

// byPosition goes by names, in which a longer number is a larger one, and then by offsets. It falls back on the place,
// which is all that an event log keeps.
func byPosition(a, b *function) int {
	return cmp.Or(byText(Original(a.Method), Original(b.Method)), cmp.Compare(a.Origin.File, b.Origin.File),
		cmp.Compare(a.Origin.Offset, b.Origin.Offset), byText(a.Place, b.Place))
}

func byText(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }
