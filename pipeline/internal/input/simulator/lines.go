package simulator

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/words"
	"emutrace/symbols/text"
)

// ErrCutOff says that a trace ends within a record, as when its simulation was killed.
var ErrCutOff = errors.New("the last record is cut off")

// LineParser is a text format.
type LineParser interface {
	// Parse appends a line's records. It passes over a line that is none of the format's, and
	// returns an error that says what is wrong with one that only starts as a record does.
	Parse(line []byte, records []Record) ([]Record, error)
	Facts() Facts
}

// ReadLines returns the parser of a text.
func ReadLines(in io.Reader, format LineParser) Parser { return &lines{format, text.NewReader(in)} }

type lines struct {
	LineParser
	text *text.Reader
}

func (l *lines) Read(records []Record) ([]Record, error) {
	const linesAtOnce = 1024
	for range linesAtOnce {
		line, err := l.text.Next()
		if err != nil {
			return records, err
		}
		known := len(records)
		records, err = l.Parse(line, records)
		if err == nil && len(records) == known && l.isSpoiled(line) {
			err = errStrayStart
		}
		switch {
		case l.text.End() == "" && (err != nil || len(records) > known):
			// A number that is cut short still parses.
			return records[:known], fmt.Errorf("line %d: %w", l.text.Number(), ErrCutOff)
		case diag.IsLimit(err):
			return records, fmt.Errorf("line %d: %w", l.text.Number(), err)
		case err != nil:
			return records[:known], &BadRecord{fmt.Errorf("line %d: %w: %.80q", l.text.Number(), err, line)}
		}
	}
	return records, nil
}

var errStrayStart = errors.New("something stands before a record, or among its fields")

// isSpoiled reports whether a line that is no record would be one without a line number and odd spaces.
func (l *lines) isSpoiled(line []byte) bool {
	const oddSpaceEnds, longestNumber = "\xa0\xaf", 12
	hasNumber := bytes.IndexByte(line[:min(len(line), longestNumber)], '\t') > 0
	if !hasNumber && bytes.IndexByte(line, oddSpaceEnds[0]) < 0 && bytes.IndexByte(line, oddSpaceEnds[1]) < 0 {
		return false
	}
	plain := lineNumber.ReplaceAllString(oddSpaces.Replace(string(line)), "")
	records, _ := l.Parse([]byte(plain), nil) // what does not parse is no record
	return len(records) > 0
}

var (
	lineNumber = regexp.MustCompile(`^ *\d+\t`)
	// Those of Latin-1, and the narrow ones of Unicode.
	oddSpaces = strings.NewReplacer("\xa0", " ", "\u202f", " ")
)

// BadRecord is the error for a record that does not parse. Reading can go on after it.
type BadRecord struct{ Err error }

func (b *BadRecord) Error() string { return b.Err.Error() }

// Field returns the first word of a text, and what follows it. Blanks and tabs part words.
func Field(text []byte) (field, rest []byte) {
	start := 0
	for start < len(text) && text[start] <= ' ' {
		start++
	}
	end := start
	for end < len(text) && text[end] > ' ' {
		end++
	}
	return text[start:end], text[end:]
}

// Hex takes the digits at the start of a text, and says how many there are. Over 16 count as none.
func Hex(text []byte) (value uint64, digits int) {
	value, digits = words.Hex(text)
	if digits > 16 {
		return 0, 0
	}
	return value, digits
}

// Decimal is Hex for up to 19 decimal digits.
func Decimal(text []byte) (value uint64, digits int) {
	for ; digits < len(text) && text[digits]-'0' <= 9; digits++ {
		value = 10*value + uint64(text[digits]-'0')
	}
	if digits > 19 {
		return 0, 0
	}
	return value, digits
}

// RISCVSize returns the size of an instruction by its encoding.
func RISCVSize(value uint32) uint8 {
	if value&3 == 3 {
		return 4
	}
	return 2
}
