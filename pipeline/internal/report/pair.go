package report

import (
	"cmp"
	"slices"

	"emutrace/pipeline/internal/event"
)

// pairingKey is what a function has in common with itself in another build, besides its name and kind.
type pairingKey struct{ file, source string }

// pairingKeys go from the surest to the loosest. Offsets move between builds, the program's file often has
// another name or directory, and a trace need not know source files.
var pairingKeys = []func(*Function) pairingKey{
	func(f *Function) pairingKey { return pairingKey{cmp.Or(f.home.file, f.Class), f.home.source} },
	func(f *Function) pairingKey { return pairingKey{f.Class, f.home.source} },
	func(f *Function) pairingKey { return pairingKey{source: f.home.source} },
	func(f *Function) pairingKey { return pairingKey{file: f.Class} },
	func(*Function) pairingKey { return pairingKey{} },
}

// pair gives each function that has no base the old one with its name and key. It returns the old ones that are left.
func pair(functions, old []Function, keyOf func(*Function) pairingKey) (left []Function) {
	type group struct {
		inKernel bool // some formats do not keep the other kinds apart
		name     string
		pairingKey
	}
	groups := func(functions []Function) map[group][]*Function {
		members := map[group][]*Function{}
		for i := range functions {
			if f := &functions[i]; f.Base == nil {
				key := group{f.Kind == event.Kernel.String(), f.Name, keyOf(f)}
				members[key] = append(members[key], f)
			}
		}
		return members
	}
	candidates := groups(functions)
	for key, rivals := range groups(old) {
		pairNamesakes(candidates[key], rivals)
	}
	return slices.DeleteFunc(old, func(f Function) bool { return f.Base != nil })
}

// pairNamesakes makes functions each other's base. Linkers keep the order of functions, so equally many pair off
// in order. If one has come or gone, those that cost what they did are taken out first.
func pairNamesakes(functions, old []*Function) {
	if len(functions) != len(old) {
		pairUnchanged(functions, old)
		isPaired := func(f *Function) bool { return f.Base != nil }
		functions = slices.DeleteFunc(functions, isPaired)
		old = slices.DeleteFunc(old, isPaired)
	}
	if len(functions) != len(old) || !shareClass(functions) || !shareClass(old) {
		return
	}
	slices.SortStableFunc(functions, byPosition)
	slices.SortStableFunc(old, byPosition)
	for i, f := range functions {
		join(f, old[i])
	}
}

func pairUnchanged(functions, old []*Function) {
	type cost struct {
		class            string
		calls, exclusive uint64
	}
	waiting := map[cost][]*Function{}
	for _, f := range old {
		key := cost{f.Class, f.Calls, f.Exclusive}
		waiting[key] = append(waiting[key], f)
	}
	for _, f := range functions {
		if key := (cost{f.Class, f.Calls, f.Exclusive}); len(waiting[key]) > 0 {
			join(f, waiting[key][0])
			waiting[key] = waiting[key][1:]
		}
	}
}

func join(f, old *Function) {
	f.Base = new(old.Cost)
	old.Base = new(f.Cost)
}

func shareClass(functions []*Function) bool {
	return !slices.ContainsFunc(functions, func(f *Function) bool { return f.Class != functions[0].Class })
}

// byPosition falls back on the place, which is all that an event log keeps. There a longer offset is a larger one.
func byPosition(a, b *Function) int {
	return cmp.Or(cmp.Compare(a.home.file, b.home.file), cmp.Compare(a.home.offset, b.home.offset),
		cmp.Compare(len(a.Place), len(b.Place)), cmp.Compare(a.Place, b.Place))
}
