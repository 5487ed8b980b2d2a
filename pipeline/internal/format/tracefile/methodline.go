package tracefile

import (
	"cmp"
	"strconv"
	"strings"

	"emutrace/dmtrace"
	"emutrace/pipeline/internal/event"
	"emutrace/symbols"
)

// unknown fills a field that viewers need to be there.
const unknown = "(unknown)"

func methodLine(layout dmtrace.Layout, id uint32, m *event.Method) dmtrace.Method {
	if layout == dmtrace.Version2 {
		name := symbols.Name{Method: cmp.Or(m.FullName(), unknown)}
		if m.Kind == event.Java {
			name = symbols.SplitName(name.Method)
		}
		return dmtrace.Method{ID: id, Class: name.Class, Name: name.Method, Signature: name.Signature}
	}
	line := dmtrace.Method{
		ID:        id,
		Class:     cmp.Or(m.PlacedClass(), unknown),
		Name:      cmp.Or(m.Name, unknown),
		Signature: cmp.Or(m.Signature, "()"),
		Source:    cmp.Or(m.Source, unknown),
		Line:      strconv.Itoa(cmp.Or(m.Line, -1)),
	}
	// The Firefox Profiler fails on a class with a leading dot.
	if strings.HasPrefix(line.Class, ".") {
		line.Class = "_" + line.Class
	}
	if !strings.HasPrefix(line.Signature, "(") {
		line.Signature = "(" + line.Signature + ")"
	}
	return line
}
