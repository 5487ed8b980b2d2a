// Package lcov writes line and function coverage as an lcov tracefile. It lists all that the DWARF of the
// program's own files has, so what never ran is there with a count of 0.
package lcov

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"emutrace/pipeline/internal/debuginfo"
	"emutrace/pipeline/internal/naming"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/words"
)

// source is the coverage of one source file.
type source struct {
	lines     map[int]uint64
	functions map[string]function
}

type function struct {
	line  int
	calls uint64
}

// coverage is by the path of a source file.
type coverage map[string]*source

func (c coverage) of(file string) *source {
	if c[file] == nil {
		c[file] = &source{map[int]uint64{}, map[string]function{}}
	}
	return c[file]
}

// Write writes the coverage of the programs in a library.
func Write(w io.Writer, p *profile.Profile, library *naming.Library) error {
	files, err := library.OwnFiles()
	if err != nil {
		return err
	}
	all := coverage{}
	for _, file := range files {
		all.add(file, p)
	}
	library.WarnOfDamagedLines(p.Table)
	if len(all) == 0 {
		return cmp.Or(library.WhyNoLines(), errors.New("only libraries have source lines; build the program with -g"))
	}
	out := bufio.NewWriter(w)
	for _, file := range slices.Sorted(maps.Keys(all)) {
		all[file].write(out, file)
	}
	return out.Flush()
}

func (c coverage) add(file naming.OwnFile, p *profile.Profile) {
	ran := executions{counts: p.Executions(file.File)}
	ran.offsets = slices.Sorted(maps.Keys(ran.counts))
	for code, line := range file.Lines() {
		lines := c.of(line.File).lines
		lines[line.Number] = max(lines[line.Number], ran.most(code))
	}
	calls := callsByEntry(p, file.File)
	for code := range file.Copies() {
		if code.Declared.File == "" || code.Declared.Number <= 0 {
			continue // the compiler made it
		}
		count := ran.entries(code)
		// A loop may begin at the first instruction, which then runs more often than the function is called.
		if !code.Inlined && calls[code.Entry] > 0 {
			count = min(count, calls[code.Entry])
		}
		s := c.of(code.Declared.File)
		// A comma ends a field, and the format has no escapes.
		name := strings.ReplaceAll(words.Printable(code.Name), ",", ";")
		s.functions[name] = function{code.Declared.Number, s.functions[name].calls + count}
	}
}

func callsByEntry(p *profile.Profile, file string) map[uint64]uint64 {
	calls := map[uint64]uint64{}
	methods := p.Table.Methods()
	for _, n := range p.Nodes {
		if n.Method == profile.NoMethod {
			continue
		}
		if m := methods[n.Method]; m.Origin.File == file && !m.Inlined {
			calls[m.Origin.Offset] += n.Calls
		}
	}
	return calls
}

// executions is how often the instructions of a file ran.
type executions struct {
	counts  map[uint64]uint64
	offsets []uint64 // the keys of counts, sorted
}

// most returns the count of the most executed instruction in some code.
func (e executions) most(code debuginfo.Range) (count uint64) {
	i, _ := slices.BinarySearch(e.offsets, code.Start)
	for ; i < len(e.offsets) && e.offsets[i] < code.End; i++ {
		count = max(count, e.counts[e.offsets[i]])
	}
	return count
}

// entries returns how often a copy was entered. The optimiser may lead past its first instruction.
func (e executions) entries(code naming.FunctionCopy) uint64 {
	if slices.ContainsFunc(code.Ranges, func(r debuginfo.Range) bool { return e.most(r) > 0 }) {
		return max(e.counts[code.Entry], 1)
	}
	return 0
}

func (s *source) write(out *bufio.Writer, file string) {
	fmt.Fprintf(out, "TN:\nSF:%s\n", words.Printable(file))
	names := slices.SortedFunc(maps.Keys(s.functions), func(a, b string) int {
		return cmp.Or(cmp.Compare(s.functions[a].line, s.functions[b].line), cmp.Compare(a, b))
	})
	for _, name := range names {
		fmt.Fprintf(out, "FN:%d,%s\n", s.functions[name].line, name)
	}
	var functionsHit, linesHit uint64
	for _, name := range names {
		fmt.Fprintf(out, "FNDA:%d,%s\n", s.functions[name].calls, name)
		functionsHit += min(s.functions[name].calls, 1)
	}
	fmt.Fprintf(out, "FNF:%d\nFNH:%d\n", len(names), functionsHit)
	for _, number := range slices.Sorted(maps.Keys(s.lines)) {
		fmt.Fprintf(out, "DA:%d,%d\n", number, s.lines[number])
		linesHit += min(s.lines[number], 1)
	}
	fmt.Fprintf(out, "LF:%d\nLH:%d\nend_of_record\n", len(s.lines), linesHit)
}
