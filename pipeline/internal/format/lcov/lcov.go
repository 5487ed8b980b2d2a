// Package lcov writes the coverage of lines, functions and branches as a tracefile that lcov 1.16 to 2.5 accept.
// It lists all that the DWARF has of the user's sources, so what never ran is there with a count of 0.
package lcov

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/pipeline/internal/symbolize/debuginfo"
	"emutrace/pipeline/internal/words"
)

// coverage is by the path of a source file.
type coverage map[string]*source

func (c coverage) of(file string) *source {
	if c[file] == nil {
		c[file] = &source{lines: map[int]*line{}, functions: map[function]uint64{}}
	}
	return c[file]
}

// WriteCoverage writes the coverage of the files in a library.
func (c *Counts) WriteCoverage(w io.Writer, library *symbolize.Library, choice Choice) error {
	files, err := library.CoveredFiles(len(choice.Include) > 0)
	if err != nil {
		return err
	}
	all := coverage{}
	end := c.table.Outcome.Ending()
	for _, file := range files {
		ran := c.of(file.File)
		all.addLines(file, ran)
		all.addFunctions(file, ran)
	}
	library.WarnOfDamagedLines(c.table)
	if len(all) == 0 {
		return cmp.Or(
			library.WhyNoLines(),
			errors.New("only the system's libraries have source lines; build the program with -g"),
		)
	}
	paths, err := choice.of(slices.Sorted(maps.Keys(all)))
	if err != nil {
		return err
	}
	if slices.ContainsFunc(paths, func(path string) bool { return all[path].countsInlined }) {
		end = end.With(ending.EstimatedInlinedCalls)
	}
	out := bufio.NewWriter(w)
	for _, sentence := range end.Sentences() {
		fmt.Fprintln(out, "#", words.Printable(sentence))
	}
	for _, path := range paths {
		all[path].write(out, path)
	}
	return out.Flush()
}

// addLines counts a line once for each copy of its function, as a template or an inlined function has several.
func (c coverage) addLines(file symbolize.CoveredFile, ran *executions) {
	type copiedLine struct {
		event.Line
		in *debuginfo.Copy
	}
	type sofar struct {
		count    uint64
		branches int
	}
	seen := map[copiedLine]sofar{}
	branches := file.Branches()
	for code := range file.Lines() {
		l := c.of(code.Line.File).line(code.Line.Number)
		key := copiedLine{code.Line, code.In}
		before := seen[key]
		count := max(before.count, ran.most(code.Range))
		l.count += count - before.count
		if l.owner == "" && count > 0 {
			l.owner = file.NameAt(code.Start)
		}
		index := before.branches
		for _, b := range branches.In(code.Range) {
			l.addBranch(index, ran.counts[b.Start], ran.steps[step{b.Start, b.End}])
			index++
		}
		seen[key] = sofar{count, index}
	}
}

func (c coverage) addFunctions(file symbolize.CoveredFile, ran *executions) {
	for code := range file.Copies() {
		if code.Declared.File == "" || code.Declared.Number <= 0 {
			continue // the compiler made it
		}
		count := ran.entries(code)
		s := c.of(code.Declared.File)
		s.functions[function{code.Declared.Number, code.Name}] += count
		s.countsInlined = s.countsInlined || code.Inlined && count > 0
	}
}
