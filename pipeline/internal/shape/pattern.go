// Package shape has the filters between a source and an output. Each is an event.Sink
// in front of another, and turns a valid stream into a valid stream. An event that passes
// keeps its rule, and one that a filter adds has a rule that says why.
package shape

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
		matches := glob(threadName)
		p.thread = func(t event.Thread) bool { return matches(t.Name) }
	default:
		p.method = MethodMatcher(text)
	}
	return p, nil
}

// MethodMatcher matches a name or glob against each usual spelling of a method:
// with or without its signature, and native code with or without its file. Unnamed
// code also answers to "libc.so.0x810()", and a namesake to each of its places.
func MethodMatcher(name string) func(*event.Method) bool {
	matches := glob(name)
	hasPlace := strings.HasSuffix(name, "]") || strings.Contains(name, "+0x")
	return func(m *event.Method) bool {
		unplaced := *m
		unplaced.Place = ""
		bare, qualified := m.BareName(), m.Class+"."+m.Name
		return matches(unplaced.FullName()) || matches(bare) || matches(strings.TrimSuffix(bare, m.Signature)) ||
			matches(qualified) || matches(qualified+m.Signature) || m.Unnamed && matches(qualified+"()") ||
			hasPlace && slices.Contains(m.PlacedNames(), name)
	}
}

// globParts finds what is special in a glob. A "[" with no "]" before the next
// parenthesis is an array in a Java signature.
var globParts = regexp.MustCompile(`(?s)\*|\?|\[[!^]?[^][()\\]+\]|.`)

// glob matches the text itself, or the text as a shell pattern whose * crosses slashes.
func glob(text string) func(string) bool {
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
