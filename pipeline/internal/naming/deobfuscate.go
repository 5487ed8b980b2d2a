package naming

import (
	"cmp"
	"fmt"
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/symbols"
	"emutrace/symbols/proguard"
)

// Deobfuscate applies the mapping, if there is one, to a Java method. It starts
// from the name that the method had before any mapping, so nothing is renamed twice.
func (l *Library) Deobfuscate(m *event.Method) {
	if l.mapping == nil || m.Kind != event.Java || m.Unnamed {
		return
	}
	was := cmp.Or(m.Obfuscated, m.Label)
	restored := l.mapping.Method(symbols.Name{Class: was.Class, Method: was.Name, Signature: was.Signature})
	if restored.Candidates != nil {
		l.NoteAmbiguity(restored.Class+"."+was.Name, restored.Candidates)
	}
	source := cmp.Or(restored.Source, was.Source)
	label := event.Label{Class: restored.Class, Name: restored.Method, Signature: restored.Signature, Source: source}
	if label != was {
		m.Label = label
		m.Obfuscated = was
	}
}

// Mapping returns the mapping, or nil.
func (l *Library) Mapping() *proguard.Mapping { return l.mapping }

// NoteAmbiguity remembers a name that the mapping leaves open, for the warning.
func (l *Library) NoteAmbiguity(name string, candidates []string) {
	l.ambiguous = append(l.ambiguous, fmt.Sprintf("%s (%s)", name, strings.Join(candidates, " or ")))
}
