package page

import (
	"regexp"
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/words"
)

// function has a name in parts, so that the page can shorten it from the least useful.
type function struct {
	Result string `json:"result,omitempty"` // the type that a C++ template returns
	Scope  string `json:"scope"`            // a package or a namespace
	Owner  string `json:"owner"`            // a class
	Own    string `json:"own"`
	Rest   string `json:"rest"`            // template arguments, a clone's suffix and a signature
	Place  string `json:"place,omitempty"` // what tells it from its namesakes
	// Plain is the scope and the owner without template arguments, if they have any.
	Plain    []string `json:"plain,omitempty"`
	File     string   `json:"file"`
	Category string   `json:"category"`
	Inlined  bool     `json:"inlined,omitempty"`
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
	parts := nameParts{end: end}
	switch {
	case m.Kind == event.Java && !m.Unnamed:
		parts = partsOf(name[:end])
	case !m.Unnamed && !strings.HasPrefix(m.Name, "."):
		parts = partsOf(name[:end-len(cloneSuffix.FindString(name[:end]))])
	}
	rest, hasPlace := strings.CutSuffix(name[parts.end:], " ["+m.Place+"]")
	f := function{
		Result: words.Printable(name[:parts.scope]), Scope: words.Printable(name[parts.scope:parts.owner]),
		Owner: words.Printable(name[parts.owner:parts.own]), Own: words.Printable(name[parts.own:parts.end]),
		Rest: words.Printable(rest), File: words.Printable(m.Source), Category: category, Inlined: m.Inlined,
	}
	if hasPlace {
		f.Place = words.Printable(" [" + m.Place + "]")
	}
	if strings.Contains(f.Scope+f.Owner, "<") {
		f.Plain = []string{withoutArguments(f.Scope), withoutArguments(f.Owner)}
	}
	if m.Kind != event.Java {
		f.File = words.Printable(strings.Trim(m.Class+", "+m.Source, ", "))
	}
	return f
}

// nameParts are where the parts of a name begin, and where its own one ends.
type nameParts struct{ scope, owner, own, end int }

// operator matches the names of C++ and the arrow of Rust, whose brackets have no partners.
var operator = regexp.MustCompile(`\boperator(<=>|<<=?|>>=?|[<>]=?|->\*?|\(\)|\[\]| [^<]*$)|->`)

// partsOf takes a name's last two parts for a class and a method.
func partsOf(name string) nameParts {
	name = operator.ReplaceAllStringFunc(name, func(text string) string { return strings.Repeat("_", len(text)) })
	p := nameParts{end: len(name)}
	nesting := 0
	for i := range len(name) {
		switch c := name[i]; {
		case strings.IndexByte("<([{", c) >= 0:
			if c == '<' && nesting == 0 && i > p.own {
				p.end = min(p.end, i)
			}
			nesting++
		case strings.IndexByte(">)]}", c) >= 0:
			nesting--
		case nesting > 0 || strings.HasPrefix(name[i:], ":<"): // Rust's arguments follow colons
			if nesting == 0 {
				p.end = min(p.end, max(i-1, p.own))
			}
		case c == ' ' && strings.HasSuffix(name, ">") && !strings.HasPrefix(name[i:], " const::"):
			p = nameParts{i + 1, i + 1, i + 1, len(name)}
		case c == '.' || c == '/' || c == ':' && i > 0 && name[i-1] == ':':
			p = nameParts{p.scope, p.own, i + 1, len(name)}
		}
	}
	return p
}

var (
	innerArguments = regexp.MustCompile(`(\w|\w::)<[^<>]*>`)
	// traitOwner is how Rust spells the type of a trait's method.
	traitOwner = regexp.MustCompile(`<(?:[^<>]*? for )?(?:[^<> ]*::)?([^<>]*?)(?: as [^<>]*)?>::`)
)

func withoutArguments(name string) string {
	name = strings.ReplaceAll(name, "->", "→")
	for innerArguments.MatchString(name) && !strings.Contains(innerArguments.FindString(name), "<impl ") {
		name = innerArguments.ReplaceAllString(name, "$1")
	}
	return traitOwner.ReplaceAllString(name, "$1::")
}
