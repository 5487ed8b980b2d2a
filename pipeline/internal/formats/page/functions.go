package page

import (
	"regexp"
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/words"
)

// function has a name in four parts, so that the page can shorten it from the least useful.
type function struct {
	Scope    string `json:"scope"` // a package or a namespace
	Owner    string `json:"owner"` // a class
	Own      string `json:"own"`
	Rest     string `json:"rest"` // a clone's suffix, a signature, and what tells it from its namesakes
	File     string `json:"file"`
	Category string `json:"category"`
	Inlined  bool   `json:"inlined,omitempty"`
}

// cloneSuffix is what compilers add to the name of a function's copy, part or wrapper.
var cloneSuffix = regexp.MustCompile(
	`(\.(part|cold|isra|constprop|lto_priv|localalias|llvm|__uniq|abi0|abiinternal|\d+)|::h[0-9a-f]{16})+$`)

func functionOf(m *event.Method, category string) function {
	name := m.BareName()
	if m.Place != "" {
		name = m.FullName()
	}
	end := len(name)
	if at := strings.Index(name, m.Name); at >= 0 {
		end = at + len(m.Name)
	}
	var owner, own int
	switch {
	case m.Kind == event.Java && !m.Unnamed:
		owner, own = lastParts(name[:end])
	case !m.Unnamed && !strings.HasPrefix(m.Name, "."):
		end -= len(cloneSuffix.FindString(name[:end]))
		owner, own = lastParts(name[:end])
	}
	file := m.Source
	if m.Kind != event.Java {
		file = strings.Trim(m.Class+", "+m.Source, ", ")
	}
	return function{
		Scope: words.Printable(name[:owner]), Owner: words.Printable(name[owner:own]),
		Own: words.Printable(name[own:end]), Rest: words.Printable(name[end:]),
		File: words.Printable(file), Category: category, Inlined: m.Inlined,
	}
}

// lastParts returns where a name's last two parts begin, which are as a rule a class and a method.
func lastParts(name string) (owner, own int) {
	starts := []int{0, 0}
	nesting := 0
	for i := range len(name) {
		switch c := name[i]; {
		case c == '<' || c == '(' || c == '[':
			nesting++
		case c == '>' || c == ')' || c == ']':
			nesting--
		case nesting == 0 && (c == '.' || c == '/' || c == ':' && i > 0 && name[i-1] == ':'):
			starts = append(starts, i+1)
		}
	}
	return starts[len(starts)-2], starts[len(starts)-1]
}
