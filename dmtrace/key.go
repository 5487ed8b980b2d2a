package dmtrace

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Key is the text of a trace file.
type Key struct {
	Version int
	Options []Option
	Threads []Thread
	Methods []Method
}

// Option is a "name=value" line of the *version section.
type Option struct {
	Name, Value string
}

// Thread is a line of the *threads section.
type Thread struct {
	ID   int // records hold only its low 16 bits
	Name string
}

// Method is a line of the *methods section. Fields that are empty at its end are
// not written, so a Method with only a Name gives the short form "id, name".
type Method struct {
	ID                     uint32
	Class, Name, Signature string
	Source                 string
	Line                   string // decimal; kept as text, as it may be absent
}

// Printable returns a name that cannot break a line of the key or steer a
// terminal: control characters, line separators and invalid UTF-8 are spelled
// as Go escapes. Anything else is unchanged.
func Printable(name string) string {
	if !strings.ContainsFunc(name, func(r rune) bool { return r == utf8.RuneError || breaksText(r) }) {
		return name
	}
	var out strings.Builder
	for len(name) > 0 {
		r, size := utf8.DecodeRuneInString(name)
		if r == utf8.RuneError && size == 1 || breaksText(r) {
			out.WriteString(strings.Trim(strconv.QuoteToASCII(name[:size]), `"`))
		} else {
			out.WriteString(name[:size])
		}
		name = name[size:]
	}
	return out.String()
}

func breaksText(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
}

func (m Method) appendLine(b []byte) []byte {
	fields := []string{m.Class, m.Name, m.Signature, m.Source, m.Line}
	if m.Class == "" && m.Signature == "" {
		fields = []string{m.Name, m.Source, m.Line}
	}
	for len(fields) > 1 && fields[len(fields)-1] == "" {
		fields = fields[:len(fields)-1]
	}
	b = fmt.Appendf(b, "%#x", m.ID)
	for _, field := range fields {
		b = append(append(b, '\t'), Printable(field)...)
	}
	return append(b, '\n')
}

func (k *Key) text() []byte {
	b := fmt.Appendf(nil, "*version\n%d\n", k.Version)
	for _, o := range k.Options {
		b = fmt.Appendf(b, "%s=%s\n", Printable(o.Name), Printable(o.Value))
	}
	b = append(b, "*threads\n"...)
	for _, t := range k.Threads {
		b = fmt.Appendf(b, "%d\t%s\n", t.ID, Printable(t.Name))
	}
	b = append(b, "*methods\n"...)
	for _, m := range k.Methods {
		b = m.appendLine(b)
	}
	return append(b, "*end\n"...)
}

// Option returns the value of an option, or "".
func (k *Key) Option(name string) string {
	for _, o := range k.Options {
		if o.Name == name {
			return o.Value
		}
	}
	return ""
}
