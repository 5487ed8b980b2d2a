package symbolize

import (
	"maps"
	"path"
	"slices"
	"strings"

	"emutrace/symbols"
)

// dexFiles returns the methods of every guest file in the listing or under the roots.
func (l *Library) dexFiles() map[string]symbols.Dex {
	files := map[string]symbols.Dex{}
	for _, hostPath := range slices.Sorted(maps.Keys(l.wholeListing())) {
		guestPath := path.Clean("/" + hostPath)
		// A build's directory comes before the guest's own top directories.
		start := max(strings.LastIndex(guestPath, "/system/"), strings.LastIndex(guestPath, "/data/"))
		if start >= 0 && files[guestPath[start:]] == nil {
			guestPath = guestPath[start:]
		}
		files[guestPath] = l.wholeListing()[hostPath]
	}
	for _, file := range l.catalog().dexes {
		isOdexOfAnother := func(extension string) bool {
			other := strings.TrimSuffix(file, ".odex") + extension
			return files[other] != nil || slices.Contains(l.catalog().dexes, other)
		}
		if l.listed(file) == nil && !isOdexOfAnother(".jar") && !isOdexOfAnother(".apk") {
			files[file] = l.dexInRoots(file)
		}
	}
	maps.DeleteFunc(files, func(_ string, dex symbols.Dex) bool { return len(dex) == 0 })
	return files
}

// countMethods counts the offsets at which a method starts. It returns 0 if any lies inside a method.
func countMethods(dex symbols.Dex, offsets []uint64, base uint64) (starts int) {
	for _, offset := range offsets {
		if _, found := dex.At(offset - base); found {
			starts++
		} else if offset >= base && dex.Covers(offset-base) {
			return 0
		}
	}
	return starts
}

// scoreDexFiles counts the methods that fit each file. A file on the command line scores over double.
func (l *Library) scoreDexFiles(e *Evidence) map[string]int {
	scores := map[string]int{}
	classPath := strings.Split(strings.Join(e.Args, ":"), ":")
	for file, dex := range l.dexFiles() {
		starts := countMethods(dex, e.Methods, 0)
		if 2*starts <= len(e.Methods) || uint64(dex[len(dex)-1].Offset) >= e.End-e.Start {
			continue
		}
		scores[file] = starts
		if slices.Contains(classPath, file) {
			scores[file] += starts + 1
		}
	}
	return scores
}

// PlaceDexFiles finds where dex files must have been mapped for methods to have
// the given addresses, when the record of that is lost.
func (l *Library) PlaceDexFiles(addresses []uint64) (placed []symbols.Mapping) {
	const leastVotes = 4
	byPageOffset := map[uint64][]uint64{}
	for _, address := range addresses {
		byPageOffset[address%pageBytes] = append(byPageOffset[address%pageBytes], address)
	}
	var candidates []symbols.Mapping
	for file, dex := range l.dexFiles() {
		votes := map[uint64]int{}
		for _, m := range dex {
			for _, address := range byPageOffset[uint64(m.Offset)%pageBytes] {
				votes[address-uint64(m.Offset)]++
			}
		}
		for base, count := range votes {
			if count >= leastVotes && countMethods(dex, addresses, base) > 0 {
				end := base + uint64(dex[len(dex)-1].Offset) + 1
				candidates = append(candidates, symbols.Mapping{Start: base, End: end, Path: file})
			}
		}
	}
	for _, m := range candidates {
		rival := func(other symbols.Mapping) bool { return other != m && other.Start < m.End && m.Start < other.End }
		if !slices.ContainsFunc(candidates, rival) {
			placed = append(placed, m)
		}
	}
	slices.SortFunc(placed, func(a, b symbols.Mapping) int { return strings.Compare(a.Path, b.Path) })
	return placed
}
