package symbolize

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/words"
	"emutrace/pipeline/option"
	"emutrace/symbols"
)

// Rename returns a finished trace's methods under the names that the library has
// for them. What it does not cover keeps its name. Unless forced, it leaves out
// symbol files that look like another build's.
func (l *Library) Rename(methods []event.Method, force bool, table *event.Table) []event.Method {
	renamed := slices.Clone(methods)
	l.NameSources()
	l.recognizeProgram(methods)
	byFile := map[string][]*event.Method{}
	for i := range renamed {
		if m := &renamed[i]; m.Origin.File != "" && !m.Inlined {
			byFile[m.Origin.File] = append(byFile[m.Origin.File], m)
		}
	}
	var doubts, firstNamed []string
	for _, file := range slices.Sorted(maps.Keys(byFile)) {
		l.chooseAmongNamesakes(file, byFile[file])
		if doubt := l.doubtBuild(file, byFile[file]); doubt != "" {
			doubts = append(doubts, file+" ("+doubt+")")
			if !force {
				continue
			}
		}
		hadNames := l.hasSymbolNames(byFile[file])
		for _, m := range byFile[file] {
			l.renameByOrigin(m)
		}
		if !hadNames && l.hasSymbolNames(byFile[file]) {
			firstNamed = append(firstNamed, file)
		}
	}
	all := make([]*event.Method, len(renamed))
	for i := range renamed {
		all[i] = &renamed[i]
	}
	l.JudgeMapping(all, force, table)
	for _, m := range all {
		l.Improve(m)
	}
	if len(doubts) > 0 && force {
		table.Warn("applied symbols that look like another build's: " + words.List(doubts))
	} else if len(doubts) > 0 {
		table.Warn("left out symbols that look like another build's: " + words.List(doubts) +
			"; 'emutrace resym --force' applies them")
	}
	if len(firstNamed) > 0 {
		table.Warn(fmt.Sprintf("%s had no symbols when the trace was converted; "+
			"names are restored, but tail calls there need a fresh convert", words.List(firstNamed)))
	}
	if len(byFile) == 0 && placesCode(l.sources) {
		table.Warn("the trace has no origins, which only emutrace's default format stores, " +
			"so roots, kernels and listings cannot be matched to it; only --mapping and demangling apply")
	}
	l.missing = nil // whoever renames gives only the files that have changed
	l.WarnOfTrouble(table)
	return renamed
}

// hasSymbolNames passes over the methods that a guest names without any symbols, such as its vectors.
func (l *Library) hasSymbolNames(methods []*event.Method) bool {
	return slices.ContainsFunc(methods, func(m *event.Method) bool {
		return !m.Unnamed && m.Kind != event.Java && l.object(m.Origin.File).FunctionAt(m.Origin.Offset).Name != ""
	})
}

func placesCode(s option.Symbols) bool {
	return len(s.Roots) > 0 || s.Kernel+s.Dexlist+s.ELF+s.SymbolMap != ""
}

// Assembly calls local labels, so a few calls land inside a function in any build.
const startsPerMiss = 8

// doubtBuild says why the library's symbols for a file seem not to be those of
// the code that ran, or returns "".
func (l *Library) doubtBuild(file string, methods []*event.Method) string {
	var fits, misses int
	for _, m := range methods {
		origin := m.Origin
		if m.Kind == event.Java {
			if _, found := l.javaAt(origin); found {
				fits++
			} else if l.listed(file).Covers(origin.Offset) || l.dexInRoots(file).Covers(origin.Offset) {
				misses += len(methods)
			}
			continue
		}
		object := l.objectAt(file, origin.Offset)
		if object != nil && object.BuildID != "" && origin.BuildID != "" {
			if object.BuildID == origin.BuildID {
				return ""
			}
			return fmt.Sprintf("build id %.12s, not %.12s", object.BuildID, origin.BuildID)
		}
		switch f := object.FunctionAt(origin.Offset); {
		case origin.Inside || f.Name == "" || f.Stub:
		case f.Start == origin.Offset:
			fits++
		case !m.Unnamed && (f.Sized || m.Kind == event.Kernel):
			misses += len(methods)
		case f.Sized || m.Kind == event.Kernel:
			misses++
		}
	}
	if misses > fits/startsPerMiss {
		return "its functions start at other offsets"
	}
	return ""
}

func (l *Library) renameByOrigin(m *event.Method) {
	var named event.Method
	if m.Kind == event.Java {
		named = l.javaMethod(m.Origin)
		if named.Label == m.Obfuscated {
			return // a mapping has already improved on that
		}
	} else if object := l.objectAt(m.Origin.File, m.Origin.Offset); object != nil {
		origin := m.Origin
		f := object.FunctionAt(origin.Offset)
		origin.Inside = f.Start != origin.Offset
		origin.BuildID = cmp.Or(object.BuildID, origin.BuildID)
		named = l.nativeMethod(m.Kind, origin, linkedSymbol(m, object, f))
	}
	if named.Name != "" && !named.Unnamed {
		if named.Source == "" && named.Kind != event.Java && named.Name == m.Name {
			named.Source, named.Line = m.Source, m.Line // these symbols have no DWARF, but earlier ones had
		}
		named.Library = m.Library
		named.Place = m.Place
		named.Interrupt = m.Interrupt
		*m = named
	}
}

// resplit mends a Go or Rust name that was stored with a part of it for a signature.
func resplit(m *event.Method) {
	if m.Kind != event.Java && strings.HasPrefix(m.Signature, "(") {
		m.Name, m.Signature = symbols.SplitFunction(m.Name + m.Signature)
	}
}

func (l *Library) demangle(m *event.Method) {
	if l.sources.NoDemangle || m.Signature != "" && m.Signature != "()" {
		return
	}
	if demangled := symbols.Demangle(m.Name); demangled != m.Name {
		m.Name, m.Signature = symbols.SplitFunction(demangled)
	}
}
