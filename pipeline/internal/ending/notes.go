package ending

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Note is one part of a stored ending. docs/formats.md describes them.
type Note struct{ Key, Value string }

// The keys of notes.
const (
	howKey     = "emutrace-ending"
	partialKey = "emutrace-partial"
	reasonKey  = "emutrace-reason"
	caveatKey  = "emutrace-caveat"
	openKey    = "emutrace-open"
)

var keys = []string{howKey, partialKey, reasonKey, caveatKey, openKey}

// longestValue keeps a note far below the length of line that any reader takes.
const longestValue = 16 << 10

// String returns the note as "KEY=VALUE".
func (n Note) String() string { return n.Key + "=" + n.Value }

// ParseNote undoes [Note.String], and reports whether the text is a note.
func ParseNote(text string) (note Note, isNote bool) {
	key, value, hasValue := strings.Cut(text, "=")
	return Note{key, value}, hasValue && slices.Contains(keys, key)
}

// Notes returns what a file must hold for [Log.Restore] to give the ending back. A plain finish needs none.
func Notes(e Ending) []Note {
	var notes []Note
	add := func(key, value string) {
		notes = append(notes, Note{key, strings.ToValidUTF8(value[:min(len(value), longestValue)], "")})
	}
	if e.How != Finished {
		add(howKey, strings.TrimSpace(fmt.Sprint(e.How, " ", e.Status, " ", e.Signal)))
	}
	if e.isCutShort() {
		add(partialKey, e.Reason)
	} else if e.Reason != "" {
		add(reasonKey, e.Reason)
	}
	for _, caveat := range e.Caveats {
		add(caveatKey, string(caveat.Kind)+" "+caveat.Text)
	}
	for _, function := range e.Open {
		add(openKey, function)
	}
	return notes
}

// Restore takes back a file's notes, in their order.
func (l *Log) Restore(notes ...Note) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, note := range notes {
		l.stored.restore(note)
	}
}

func (e *Ending) restore(note Note) {
	switch note.Key {
	case howKey:
		e.restoreHow(note.Value)
	case partialKey:
		e.restorePartial(note.Value)
	case reasonKey:
		e.add(e.How, note.Value)
	case caveatKey:
		kind, text, _ := strings.Cut(note.Value, " ")
		*e = e.With(Caveat{CaveatKind(kind), text})
	case openKey:
		e.Open = append(e.Open, note.Value)
	}
}

// restoreHow takes what it cannot read for damage, so that no gate passes on it.
func (e *Ending) restoreHow(value string) {
	how, rest, _ := strings.Cut(value, " ")
	status, signal, _ := strings.Cut(rest, " ")
	number, err := strconv.Atoi(status)
	if err != nil || !slices.Contains(byGravity, How(how)) {
		e.add(Cut, fmt.Sprintf("its note of how the run ended cannot be read: %.60q", value))
		return
	}
	e.How, e.Status, e.Signal = How(how), number, signal
}

// restorePartial also reads the files that have no note but this one.
func (e *Ending) restorePartial(reason string) {
	switch {
	case e.isCutShort():
		e.add(e.How, reason)
	case strings.HasPrefix(reason, "the program died of "):
		e.add(Died, reason)
	default:
		e.add(Cut, reason)
	}
}
