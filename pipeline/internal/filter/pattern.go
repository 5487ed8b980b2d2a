// Package filter has the filters between a source and an output. Each is an event.Sink
// in front of another, and turns a valid stream into a valid stream. An event that passes
// keeps its rule, and one that a filter adds has a rule that says why.
package filter

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"emutrace/pipeline/internal/event"
)

// The groups of functions that can be selected or lumped as one.
const (
	KernelGroup  = ":kernel"
	LibraryGroup = ":libs"
)

// Pattern selects threads or functions.
type Pattern struct {
	text   string
	thread func(event.Thread) bool
	method func(*event.Method) bool
	used   bool // it has matched something
}

// ParsePattern reads a pid, "thread:NAME", ":kernel", ":libs" or a function's
// name. Names may be globs.
func ParsePattern(text string) (*Pattern, error) {
	p := &Pattern{text: text}
	threadName, isThread := strings.CutPrefix(text, "thread:")
	pid, err := strconv.ParseInt(text, 10, 64)
	switch {
	case text == KernelGroup:
		p.method = inKernelGroup
	case text == LibraryGroup:
		p.method = func(m *event.Method) bool { return m.Library }
	case text == "" || text[0] == ':' || isThread && threadName == "":
		return nil, fmt.Errorf("%q selects nothing: want a pid, thread:NAME, %s, %s or a function's name",
			text, KernelGroup, LibraryGroup)
	case err == nil:
		p.thread = func(t event.Thread) bool { return t.PID == pid }
	case isThread:
		matches := Glob(threadName)
		p.thread = func(t event.Thread) bool { return matches(t.Name) }
	default:
		p.method = MethodMatcher(text)
	}
	return p, nil
}

func (p *Pattern) isThreadName() bool { return strings.HasPrefix(p.text, "thread:") }

// MethodMatcher matches a name or glob against each usual spelling of a method:
// with or without its signature, and native code with or without its file. Unnamed
// code also answers to "libc.so.0x810()", and a namesake to each of its places. A clone answers to the name of its
// original, and code with several symbols to each.
func MethodMatcher(name string) func(*event.Method) bool {
	matches := Glob(name)
	hasPlace := strings.HasSuffix(name, "]") || strings.Contains(name, "+0x")
	return func(m *event.Method) bool {
		unplaced := *m
		unplaced.Place = ""
		bare, qualified := m.BareName(), m.Class+"."+m.Name
		return matches(unplaced.FullName()) || matches(bare) || matches(strings.TrimSuffix(bare, m.Signature)) ||
			matches(qualified) || matches(qualified+m.Signature) || m.Unnamed && matches(qualified+"()") ||
			slices.ContainsFunc(otherNames(m), matches) || hasPlace && slices.Contains(m.PlacedNames(), name)
	}
}

// otherNames returns those of the symbols that share a function's code, and that of a clone's original.
func otherNames(m *event.Method) []string {
	names := strings.FieldsFunc(m.Aliases, func(r rune) bool { return r == '\n' })
	if original := cloneSuffix.ReplaceAllString(m.Name, ""); original != m.Name {
		names = append(names, original)
	}
	return names
}

// cloneSuffix matches what compilers add to the name of a function that they have specialised or split.
var cloneSuffix = regexp.MustCompile(`(\.(constprop|isra|part|cold|lto_priv|llvm|specialized)(\.\d+)?)+$`)

// globParts finds what is special in a glob. A "[" with no "]" before the next
// parenthesis is an array in a Java signature.
var globParts = regexp.MustCompile(`(?s)\*|\?|\[[!^]?[^][()\\]+\]|.`)

// Glob matches the text itself, or the text as a shell pattern whose * crosses slashes.
func Glob(text string) func(string) bool {
	expression := globParts.ReplaceAllStringFunc(text, func(part string) string {
		switch {
		case part == "*":
			return ".*"
		case part == "?":
			return "."
		case part[0] == '[' && len(part) > 1:
			return strings.Replace(part, "[!", "[^", 1)
		}
		return regexp.QuoteMeta(part)
	})
	compiled, err := regexp.Compile("(?s)^" + expression + "$")
	return func(name string) bool { return name == text || err == nil && compiled.MatchString(name) }
}
