package eventlog

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
)

// blanks is the delimiter of a table whose fields are parted by any spaces and tabs.
const blanks = ' '

var delimiters = []byte{',', ';', '\t', '|', blanks}

// table splits the lines of CSV and its kin. encoding/csv is too slow for that,
// and refuses the names that people leave unquoted.
type table struct {
	*columns
	delimiter byte
	width     int // the header's number of fields
	fields    [][]byte
	starts    []int // where each field begins in its line; -1 if it is quoted
	joined    []byte
	// whole holds the names that were found to span fields, to spare checking them again.
	whole map[string]bool
}

var errOpenQuote = errors.New("a quote is never closed")

func (t *table) split(line []byte) error {
	t.fields, t.starts = t.fields[:0], t.starts[:0]
	for rest, more := line, true; more; {
		for len(rest) > 0 && (rest[0] == ' ' || rest[0] == '\t' && t.delimiter != '\t') {
			rest = rest[1:]
		}
		if t.delimiter == blanks && (len(rest) == 0 || len(t.fields) > 0 && bytes.HasPrefix(rest, []byte("# "))) {
			break
		}
		var field []byte
		if len(rest) == 0 || rest[0] != '"' {
			t.starts = append(t.starts, len(line)-len(rest))
			field, rest, more = t.cut(rest)
			t.fields = append(t.fields, trim(field))
			continue
		}
		var closed bool
		if field, rest, closed = unquote(rest[1:]); !closed {
			return errOpenQuote
		}
		t.fields, t.starts = append(t.fields, field), append(t.starts, -1)
		if field, rest, more = t.cut(rest); len(trim(field)) > 0 {
			return fmt.Errorf("%.40q follows a closing quote", field)
		}
	}
	return nil
}

func (t *table) cut(text []byte) (field, rest []byte, more bool) {
	// Most fields are too short for IndexByte to pay.
	for i, c := range text[:min(len(text), 12)] {
		if c == t.delimiter || c == '\t' && t.delimiter == blanks {
			return text[:i], text[i+1:], true
		}
	}
	end := bytes.IndexByte(text, t.delimiter)
	if end < 0 {
		end = len(text)
	}
	if t.delimiter == blanks {
		if tab := bytes.IndexByte(text[:end], '\t'); tab >= 0 {
			end = tab
		}
	}
	return text[:end], text[min(end+1, len(text)):], end < len(text)
}

// unquote takes the text after an opening quote.
func unquote(text []byte) (field, rest []byte, closed bool) {
	for end, doubled := 0, false; ; end, doubled = end+2, true {
		i := bytes.IndexByte(text[end:], '"')
		if end += i; i < 0 {
			return nil, nil, false
		}
		if end+1 < len(text) && text[end+1] == '"' {
			continue
		}
		if field = text[:end]; doubled {
			field = bytes.ReplaceAll(field, []byte(`""`), []byte(`"`))
		}
		return field, text[end+1:], true
	}
}

func (t *table) nearTime(line []byte) (index int) {
	if t.at[timeRole] == t.width-1 {
		return bytes.LastIndexByte(line, t.delimiter) + 1
	}
	for range t.at[timeRole] {
		index += bytes.IndexByte(line[index:], t.delimiter) + 1
		for index < len(line) && line[index] == ' ' {
			index++
		}
	}
	return index
}

// tableFor returns the table of which a line is most likely the header.
func tableFor(line []byte) *table {
	best := &table{columns: &columns{}}
	for _, delimiter := range delimiters {
		t := &table{delimiter: delimiter, whole: map[string]bool{}}
		if t.split(line) != nil {
			continue
		}
		if t.columns, t.width = columnsOf(t.fields), len(t.fields); t.known > best.known {
			best = t
		}
	}
	return best
}

// read returns the fields of a line, which a quoted field may carry on to the next.
func (t *table) read(line []byte, more *lines) (*columns, [][]byte, error) {
	err := t.split(line)
	for first := more.number; errors.Is(err, errOpenQuote); {
		t.joined = append(append(t.joined[:0], line...), '\n')
		next, readErr := more.next()
		if readErr != nil || more.number-first > 100 || len(t.joined) > maxLineBytes {
			more.number = first
			break
		}
		t.joined = append(t.joined, next...)
		line, err = t.joined, t.split(t.joined)
	}
	name := t.at[nameRole]
	switch {
	case err != nil:
	case len(t.fields) > t.width:
		err = t.rejoinName(line)
	case len(t.fields) == t.width-1 && t.delimiter == blanks && name >= 0:
		t.fields = slices.Insert(t.fields, name, nil)
	}
	return t.columns, t.fields, err
}

var (
	javaDescriptor = regexp.MustCompile(`^[^;()]*\((\[*([ZBCSIJFD]|L[^;()]+;))*\)\[*([VZBCSIJFD]|L[^;()]+;)$`)
	bracketed      = regexp.MustCompile(`\([^()]*\)|<[^<>]*>`)
)

// rejoinName gives a line's extra fields to its name, if that was not quoted and
// plainly holds the delimiter. Empty fields at the end are dropped.
func (t *table) rejoinName(line []byte) error {
	name, found := t.at[nameRole], len(t.fields)
	for ; len(t.fields) > t.width; t.fields = t.fields[:len(t.fields)-1] {
		if last := name + len(t.fields) - t.width; name >= 0 && t.starts[name] >= 0 && t.starts[last] >= 0 {
			if text := line[t.starts[name] : t.starts[last]+len(t.fields[last])]; t.isOneName(text) {
				t.fields[name] = text
				t.fields = slices.Delete(t.fields, name+1, last+1)
				return nil
			}
		}
		if len(t.fields[len(t.fields)-1]) > 0 {
			return fmt.Errorf("it has %d fields and the header %d; put quotes around a name that holds %q", found, t.width, t.delimiter)
		}
	}
	return nil
}

func (t *table) isOneName(text []byte) bool {
	if t.whole[string(text)] || t.delimiter == blanks && t.at[nameRole] == t.width-1 {
		return true
	}
	outside := text
	for depth := 0; depth < 32 && bracketed.Match(outside); depth++ {
		outside = bracketed.ReplaceAll(outside, nil)
	}
	isOne := bytes.IndexByte(outside, t.delimiter) < 0 || t.delimiter == ';' && javaDescriptor.Match(text)
	if isOne && len(t.whole) < remembered {
		t.whole[string(text)] = true
	}
	return isOne
}
