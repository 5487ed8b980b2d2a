package callstack

import (
	"fmt"
	"strings"

	"emutrace/pipeline/internal/event"
)

// Backtrace spells the open calls in one line, the innermost first. A recursion is counted, and
// the middle of a deep stack is left out.
func (t *Thread) Backtrace() string {
	const innermost, outermost = 20, 6
	var names []string
	for i := len(t.shown) - 1; i >= 0 && t.m.Err() == nil; {
		method := t.shown[i]
		calls := 0
		for ; i >= 0 && t.shown[i] == method; i-- {
			calls++
		}
		name := shortName(t.m.table.Method(method))
		if calls > 1 {
			name += fmt.Sprintf(" (%d calls)", calls)
		}
		names = append(names, name)
	}
	if omitted := len(names) - innermost - outermost; omitted > 1 {
		names[innermost+omitted-1] = fmt.Sprintf("(%d more)", omitted)
		names = append(names[:innermost], names[innermost+omitted-1:]...)
	}
	return strings.Join(names, " <- ")
}

// NameAt returns the name of the function at a site.
func (m *Machine) NameAt(s *Site) string {
	method := m.methodAt(s, false)
	if m.Err() != nil {
		return ""
	}
	return shortName(m.table.Method(method))
}

func shortName(method *event.Method) string {
	if method.Unnamed {
		return method.QualifiedName()
	}
	return method.Name
}
