package lcov

import (
	"bufio"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"emutrace/pipeline/internal/words"
)

// This file writes the record of one source file. lcov 2 stops at a record whose parts disagree.

type source struct {
	lines         map[int]*line
	functions     map[function]uint64 // their calls
	countsInlined bool
}

type line struct {
	count    uint64
	owner    string // a function that has run it
	branches []branch
}

// branch is how often a conditional one has jumped, and how often it has not.
type branch struct{ taken, notTaken uint64 }

type function struct {
	line int
	name string
}

func (s *source) line(number int) *line {
	if s.lines[number] == nil {
		s.lines[number] = new(line)
	}
	return s.lines[number]
}

func (l *line) addBranch(index int, runs, notTaken uint64) {
	if index == len(l.branches) {
		l.branches = append(l.branches, branch{})
	}
	notTaken = min(notTaken, runs)
	l.branches[index].taken += runs - notTaken
	l.branches[index].notTaken += notTaken
}

func (s *source) write(out *bufio.Writer, file string) {
	callsAt := map[int]uint64{}
	for f, calls := range s.functions {
		callsAt[f.line] += calls
	}
	// A function's first line needs a count, and has that of its calls in gcov too.
	for number, calls := range callsAt {
		s.line(number).count = cmp.Or(s.line(number).count, calls)
	}
	numbers := slices.Sorted(maps.Keys(s.lines))
	s.endUnusedFunctions(numbers, callsAt)
	fmt.Fprintf(out, "TN:\nSF:%s\n", words.Printable(file))
	s.writeFunctions(out)
	s.writeBranches(out, numbers)
	var hit uint64
	for _, number := range numbers {
		fmt.Fprintf(out, "DA:%d,%d\n", number, s.lines[number].count)
		hit += min(s.lines[number].count, 1)
	}
	fmt.Fprintf(out, "LF:%d\nLH:%d\nend_of_record\n", len(numbers), hit)
}

// endUnusedFunctions keeps one that never ran from seeming to hold a line that did, such as the rest of the function
// around a lambda. lcov 1.16 knows no end of a function, so lcov 2 takes each to reach to the next. That line's own
// function therefore begins again there.
func (s *source) endUnusedFunctions(numbers []int, callsAt map[int]uint64) {
	isInUnused := false
	for _, number := range numbers {
		if calls, begins := callsAt[number]; begins {
			isInUnused = calls == 0
		}
		if l := s.lines[number]; isInUnused && l.count > 0 {
			s.functions[function{number, fmt.Sprintf("%s from line %d", l.owner, number)}] = l.count
			isInUnused = false
		}
	}
}

func (s *source) writeFunctions(out *bufio.Writer) {
	functions := slices.SortedFunc(maps.Keys(s.functions), func(a, b function) int {
		return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.name, b.name))
	})
	names := make([]string, len(functions))
	isTaken := map[string]bool{}
	for i, f := range functions {
		// A comma ends a field, and the format has no escapes.
		names[i] = strings.ReplaceAll(words.Printable(f.name), ",", ";")
		if isTaken[names[i]] {
			names[i] += fmt.Sprint(" on line ", f.line)
		}
		isTaken[names[i]] = true
		fmt.Fprintf(out, "FN:%d,%s\n", f.line, names[i])
	}
	var hit uint64
	for i, f := range functions {
		fmt.Fprintf(out, "FNDA:%d,%s\n", s.functions[f], names[i])
		hit += min(s.functions[f], 1)
	}
	fmt.Fprintf(out, "FNF:%d\nFNH:%d\n", len(functions), hit)
}

// writeBranches leaves out those of a line that ran without reaching any, which lcov 2 takes for a fault.
func (s *source) writeBranches(out *bufio.Writer, numbers []int) {
	var found, hit uint64
	for _, number := range numbers {
		l := s.lines[number]
		if l.count > 0 && !slices.ContainsFunc(l.branches, func(b branch) bool { return b != branch{} }) {
			continue
		}
		for index, b := range l.branches {
			for way, count := range []uint64{b.notTaken, b.taken} {
				text := fmt.Sprint(count)
				if b == (branch{}) {
					text = "-"
				}
				fmt.Fprintf(out, "BRDA:%d,%d,%d,%s\n", number, index, way, text)
				found++
				hit += min(count, 1)
			}
		}
	}
	if found > 0 {
		fmt.Fprintf(out, "BRF:%d\nBRH:%d\n", found, hit)
	}
}
