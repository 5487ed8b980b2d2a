package symbolize

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/words"
	"emutrace/symbols"
	"emutrace/symbols/proguard"
)

// Deobfuscate applies the mapping, if there is one, to a Java method. It starts
// from the name that the method had before any mapping, so nothing is renamed twice.
func (l *Library) Deobfuscate(m *event.Method) {
	if m.Kind != event.Java || m.Unnamed {
		return
	}
	was := cmp.Or(m.Obfuscated, m.Label)
	var restored proguard.Method
	if mapping := l.Mapping(); mapping != nil {
		restored = mapping.Method(nameOf(was))
		source := cmp.Or(restored.Source, was.Source)
		label := event.Label{Class: restored.Class, Name: restored.Method, Signature: restored.Signature, Source: source}
		if label != was {
			m.Label = label
			m.Obfuscated = was
		}
	}
	if restored.Candidates != nil {
		l.NoteAmbiguity(restored.Class+"."+was.Name, restored.Candidates)
	}
	if restored.Listed {
		l.restored++
	} else if m.Name == was.Name && proguard.LooksObfuscated(nameOf(m.Label)) {
		l.obfuscated = append(l.obfuscated, m.Class+"."+m.Name+m.Signature)
	}
}

func nameOf(label event.Label) symbols.Name {
	return symbols.Name{Class: label.Class, Method: label.Name, Signature: label.Signature}
}

// Mapping returns the mapping, or nil if there is none or it was left out.
func (l *Library) Mapping() *proguard.Mapping {
	if l.mappingLeftOut {
		return nil
	}
	return l.mapping
}

// JudgeMapping leaves the mapping out, unless forced, if it is of another build than a trace's functions.
// A source calls it before it names any method.
func (l *Library) JudgeMapping(methods []*event.Method, force bool, table *event.Table) {
	if l.mapping == nil {
		return
	}
	var names []symbols.Name
	for _, m := range methods {
		if m.Kind == event.Java && !m.Unnamed {
			names = append(names, nameOf(cmp.Or(m.Obfuscated, m.Label)))
		}
	}
	l.JudgeMappingBy(l.mapping.Fit(names, nil), force, table)
}

// JudgeMappingBy is JudgeMapping for a fit that the caller has found.
func (l *Library) JudgeMappingBy(fit proguard.Fit, force bool, table *event.Table) {
	l.mappingLeftOut = fit.AnotherBuild() && !force
	if !fit.AnotherBuild() {
		return
	}
	doubt := fmt.Sprintf("the mapping %s, which looks like another build's: it cannot account for %s of %s "+
		"in the classes that it renames", l.sources.Mapping,
		words.Number(fit.Unaccounted), words.Count(fit.Accounted+fit.Unaccounted, "obfuscated name"))
	if force {
		table.Warn("applied " + doubt)
	} else {
		table.Warn("left out " + doubt + "; 'emutrace resym --force' applies it")
	}
}

// Ambiguous returns each name that the mapping left open, with its possible originals.
func (l *Library) Ambiguous() []string {
	return slices.Compact(slices.Sorted(slices.Values(l.ambiguous)))
}

func (l *Library) warnOfObfuscation(table *event.Table) {
	if ambiguous := l.Ambiguous(); len(ambiguous) > 0 {
		table.Warn(fmt.Sprintf("the mapping leaves %s ambiguous: %s",
			words.Count(len(ambiguous), "name"), words.List(ambiguous)))
	}
	left := slices.Compact(slices.Sorted(slices.Values(l.obfuscated)))
	if len(left) == 0 {
		return
	}
	remedy := "supply this build's mapping with --mapping"
	if l.Mapping() != nil && l.restored == 0 {
		remedy = "the mapping has none of the trace's functions, so it is another build's"
	} else if l.Mapping() != nil {
		remedy = "the mapping does not list them"
	}
	table.Warn(fmt.Sprintf("%s with a name that looks obfuscated, such as %s; %s",
		words.Count(len(left), "function"), left[0], remedy))
}

// NoteAmbiguity remembers a name that the mapping leaves open, for the warning.
func (l *Library) NoteAmbiguity(name string, candidates []string) {
	l.ambiguous = append(l.ambiguous, fmt.Sprintf("%s (%s)", name, strings.Join(candidates, " or ")))
}
