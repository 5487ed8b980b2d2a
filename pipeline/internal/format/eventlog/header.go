package eventlog

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"emutrace/pipeline/internal/diag"
	"emutrace/symbols/text"
)

type lines struct {
	*text.Reader
	faulty int // if not 0, the line at fault, which is before the last one read
}

func newLines(in io.Reader) *lines { return &lines{Reader: text.NewReader(in)} }

func (l *lines) locate(err error) error {
	return fmt.Errorf("line %d: %w", cmp.Or(l.faulty, l.Number()), err)
}

// isLimit is true of the table's limits and of that on a line.
func isLimit(err error) bool {
	var longLine interface {
		Limit() (string, int64, string, string)
	}
	return diag.IsLimit(err) || errors.As(err, &longLine)
}

// splitter returns the fields of a line and their columns, or none for a line to skip.
type splitter interface {
	read(line []byte, more *lines) (*columns, [][]byte, error)
}

var (
	// spreadsheetError starts a row that is no comment, but has lost its first cell.
	spreadsheetError = regexp.MustCompile(`^#(VALUE!|N/A|REF!|DIV/0!|NUM!|NAME\?|NULL!|#{2,}[,;\t]\w)`)
	// prose tells a title that speaks of the columns from a blank-separated header.
	prose     = regexp.MustCompile(`(?i)\b(the|and|of|by|with|for|per|from)\b|[,:]`)
	eventLike = regexp.MustCompile(
		`(?i)^"?(0x[0-9a-f]+|\d+)"?[,;|\s]+("?\d+"?[,;|\s]+)?"?(enter|entry|call|thread)"?[,;|\s]`)
	indentedEvent = regexp.MustCompile(`^\s+"event"\s*:`)

	errNoHeader = errors.New(`an event comes before any header; ` +
		`begin the log with a line such as "cycle,pid,event,name"`)
	errIndented = errors.New(`each JSON object must be on one line; "jq -c '.[]'" makes that of an array`)
	errNoLog    = errors.New(`no header such as "cycle,pid,event,name" was found`)
)

func isComment(line []byte) bool {
	line = bytes.TrimPrefix(trimLeft(line), []byte(`"`))
	return bytes.HasPrefix(line, []byte("#")) && !spreadsheetError.Match(line) || bytes.HasPrefix(line, []byte("//"))
}

// commentText returns what a comment says, without the quotes and empty cells that a spreadsheet adds.
func commentText(line []byte) string {
	text := strings.Trim(string(line), ",; \t")
	if quoted, isQuoted := strings.CutPrefix(text, `"`); isQuoted {
		text = strings.ReplaceAll(strings.TrimSuffix(quoted, `"`), `""`, `"`)
	}
	return strings.TrimLeft(text, "#/ \t")
}

// findHeader reads up to the header. If the line that it stops at is an event, it
// returns that too. An error other than errNoLog is a fault in an event log.
func findHeader(in *lines) (s splitter, first []byte, err error) {
	const maxTitleLines = 200
	var inComment, nearMiss *table
	missedAt := 0
	for titleLines := 0; titleLines < maxTitleLines; {
		line, err := in.Next()
		if err != nil {
			break
		}
		if isComment(line) || len(bytes.TrimSpace(line)) == 0 {
			if t := tableFor(bytes.TrimLeft(line, "#/ \t")); t.isComplete() {
				inComment = t
			}
			continue
		}
		titleLines++
		if bytes.HasPrefix(bytes.TrimLeft(line, "[ \t"), []byte("{")) {
			o := new(objects)
			c, _, err := o.read(line, in)
			if c != nil && c.known > 1 || c == nil && bytes.Contains(line, []byte(`"event"`)) {
				return o, line, err
			}
			continue
		}
		switch t := tableFor(line); {
		case t.isComplete() && (t.delimiter != blanks || !prose.Match(line)):
			return t, nil, nil
		case inComment != nil:
			return inComment, line, nil
		case t.resemblesHeader():
			nearMiss = t
			missedAt = in.Number()
		case indentedEvent.Match(line):
			return nil, nil, errIndented
		case eventLike.Match(line) && nearMiss == nil:
			return nil, nil, errNoHeader
		case eventLike.Match(line) && nearMiss.isComplete():
			return nearMiss, line, nil // it only looked like prose
		}
	}
	if nearMiss == nil || nearMiss.isComplete() {
		return nil, nil, errNoLog
	}
	in.faulty = missedAt
	return nil, nil, cmp.Or(nearMiss.err, nearMiss.need(nameRole), errNoLog)
}

// tableFor returns the table of which a line is most likely the header.
func tableFor(line []byte) *table {
	best := &table{columns: &columns{}}
	for _, delimiter := range []byte{',', ';', '\t', '|', blanks} {
		t := &table{delimiter: delimiter}
		if t.split(line) != nil {
			continue
		}
		t.columns = columnsOf(t.fields)
		t.width = len(t.fields)
		if t.known > best.known {
			best = t
		}
	}
	return best
}

func (t *table) isComplete() bool {
	return t.known > 2 && t.err == nil && (t.at[nameRole] >= 0 || t.at[addressRole] >= 0)
}

func (t *table) resemblesHeader() bool {
	return t.known > 1 && 2*t.known >= t.width && t.at[eventRole] >= 0 || t.known > 2 && t.delimiter != blanks
}
