package eventlog

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"

	"emutrace/symbols/text"
)

// blanks is the delimiter of a table whose fields are parted by any spaces and tabs.
const blanks = ' '

// table splits the lines of CSV and its kin. encoding/csv knows no runs of blanks,
// and refuses the names that people leave unquoted.
type table struct {
	*columns
	delimiter  byte
	width      int // the header's number of fields
	fields     [][]byte
	starts     []int // where each field begins in its line; -1 if it is quoted
	wholeNames cache[bool]
}

var errOpenQuote = errors.New("a quote is never closed")

// read returns the fields of a line, which a quoted field may carry on to the next.
func (t *table) read(line []byte, more *lines) (*columns, [][]byte, error) {
	const maxRowLines = 100
	err := t.split(line)
	for first := more.Number(); errors.Is(err, errOpenQuote); err = t.split(line) {
		line = slices.Concat(line, []byte("\n"))
		next, readErr := more.Next()
		if readErr != nil || more.Number()-first > maxRowLines || len(line) > text.MaxLineBytes {
			more.faulty = first
			return nil, nil, err
		}
		line = append(line, next...)
	}
	switch name := t.at[nameRole]; {
	case err != nil:
	case len(t.fields) > t.width:
		err = t.rejoinName(line)
	case len(t.fields) == t.width-1 && t.delimiter == blanks && name >= 0:
		t.fields = slices.Insert(t.fields, name, nil)
	}
	return t.columns, t.fields, err
}

func (t *table) split(line []byte) error {
	if t.splitPlain(line) {
		return nil
	}
	return t.splitAny(line)
}

// splitPlain is the short way for a line in which no field is quoted or padded. It reports whether this is one.
func (t *table) splitPlain(line []byte) bool {
	isPlain := func(c byte) bool { return c > '"' && c < utf8.RuneSelf }
	fields, starts := t.fields[:0], t.starts[:0]
	for start := 0; start <= len(line) && t.delimiter != blanks; {
		field := line[start:]
		if length := bytes.IndexByte(field, t.delimiter); length >= 0 {
			field = field[:length]
		}
		if len(field) > 0 && (!isPlain(field[0]) || !isPlain(field[len(field)-1])) {
			return false
		}
		fields = append(fields, field)
		starts = append(starts, start)
		start += len(field) + 1
	}
	t.fields, t.starts = fields, starts
	return len(fields) > 0
}

func (t *table) splitAny(line []byte) error {
	t.fields, t.starts = t.fields[:0], t.starts[:0]
	for rest, more := line, true; more; {
		for len(rest) > 0 && (rest[0] == ' ' || rest[0] == '\t' && t.delimiter != '\t') {
			rest = rest[1:]
		}
		if t.delimiter == blanks && (len(rest) == 0 || len(t.fields) > 0 && bytes.HasPrefix(rest, []byte("# "))) {
			break
		}
		start := len(line) - len(rest)
		var quoted, field []byte
		if len(rest) > 0 && rest[0] == '"' {
			end := closingQuote(rest)
			if end < 0 {
				return errOpenQuote
			}
			quoted, rest = rest[1:end], rest[end+1:]
			start = -1
		}
		field, rest, more = t.cut(rest)
		switch trimmed := bytes.TrimSpace(field); {
		case start >= 0:
			field = trimmed
		case len(trimmed) > 0:
			return fmt.Errorf("%.40q follows a closing quote", field)
		case bytes.IndexByte(quoted, '"') >= 0:
			field = bytes.ReplaceAll(quoted, []byte(`""`), []byte(`"`))
		default:
			field = quoted
		}
		t.fields = append(t.fields, field)
		t.starts = append(t.starts, start)
	}
	return nil
}

func (t *table) cut(text []byte) (field, rest []byte, more bool) {
	for i, c := range text {
		if c == t.delimiter || c == '\t' && t.delimiter == blanks {
			return text[:i], text[i+1:], true
		}
	}
	return text, nil, false
}

// closingQuote returns the index of the quote that closes the one at the start of text, or -1.
func closingQuote(text []byte) int {
	for i := 1; i < len(text); i++ {
		if text[i] == '"' {
			if i+1 == len(text) || text[i+1] != '"' {
				return i
			}
			i++
		}
	}
	return -1
}

// rejoinName gives a line's extra fields to its name, if that was not quoted and
// plainly holds the delimiter. Empty fields at the end are dropped.
func (t *table) rejoinName(line []byte) error {
	name, found := t.at[nameRole], len(t.fields)
	for ; len(t.fields) > t.width; t.fields = t.fields[:len(t.fields)-1] {
		if last := name + len(t.fields) - t.width; name >= 0 && t.starts[name] >= 0 && t.starts[last] >= 0 {
			joined := line[t.starts[name] : t.starts[last]+len(t.fields[last])]
			if isOne, _ := t.wholeNames.get(joined, t.isOneName); isOne {
				t.fields = slices.Replace(t.fields, name, last+1, joined)
				return nil
			}
		}
		if len(t.fields[len(t.fields)-1]) > 0 {
			return fmt.Errorf("it has %d fields and the header %d; put quotes around a name that holds %q",
				found, t.width, t.delimiter)
		}
	}
	return nil
}

var (
	javaDescriptor = regexp.MustCompile(`^[^;()]*\((\[*([ZBCSIJFD]|L[^;()]+;))*\)\[*([VZBCSIJFD]|L[^;()]+;)$`)
	bracketed      = regexp.MustCompile(`\([^()]*\)|<[^<>]*>`)
)

// isOneName never fails. It has the form that a cache takes.
func (t *table) isOneName(name []byte) (bool, error) {
	if t.delimiter == blanks && t.at[nameRole] == t.width-1 || t.delimiter == ';' && javaDescriptor.Match(name) {
		return true, nil
	}
	for depth := 0; depth < 32 && bracketed.Match(name); depth++ {
		name = bracketed.ReplaceAll(name, nil)
	}
	return bytes.IndexByte(name, t.delimiter) < 0, nil
}
