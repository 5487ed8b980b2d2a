package eventlog

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"

	"emutrace/pipeline/internal/event"
)

// splitter returns the fields of a line and their columns, or none for a line to skip.
type splitter interface {
	read(line []byte, more *lines) (*columns, [][]byte, error)
	// nearTime guesses an index after which the first number is the line's time.
	nearTime(line []byte) int
}

var (
	eventLike     = regexp.MustCompile(`(?i)^"?(0x[0-9a-f]+|\d+)"?[,;|\s]+("?\d+"?[,;|\s]+)?"?(enter|entry|call|thread)"?[,;|\s]`)
	errNoHeader   = errors.New("an event comes before any header; begin the log with a line such as \"cycle,pid,event,name\"")
	indentedEvent = regexp.MustCompile(`^\s+"event"\s*:`)
	errIndented   = errors.New("each JSON object must be on one line; \"jq -c '.[]'\" makes that of an array")
	errNoLog      = errors.New("no header such as \"cycle,pid,event,name\" was found")
)

// begin reads up to the header. If the line that it stops at is an event, it
// returns that too. An error other than errNoLog is a fault in an event log.
func begin(in *lines) (s splitter, first []byte, err error) {
	const titleLines = 200
	var inComment, nearMiss *table
	missedAt := 0
	for titles := 0; titles < titleLines; {
		line, err := in.next()
		if err != nil {
			break
		}
		if isComment(line) {
			if t := tableFor(bytes.TrimLeft(line, "#/ \t")); t.isComplete() {
				inComment = t
			}
			continue
		}
		if len(trim(line)) == 0 {
			continue
		}
		if titles++; bytes.HasPrefix(bytes.TrimLeft(line, "[ \t"), []byte("{")) {
			o := &objects{byShape: map[string]*columns{}}
			if c, _, err := o.read(line, in); c != nil && c.known > 1 || c == nil && bytes.Contains(line, []byte(`"event"`)) {
				return o, line, err
			}
			continue
		}
		t := tableFor(line)
		switch {
		case t.isComplete() && (t.delimiter != blanks || !isProse(line)):
			return t, nil, nil
		case inComment != nil:
			return inComment, line, nil
		case t.looksMeant():
			nearMiss, missedAt = t, in.number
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
	in.number = missedAt
	return nil, nil, cmp.Or(nearMiss.err, nearMiss.need(nameRole), errNoLog)
}

func (t *table) isComplete() bool {
	return t.known > 2 && t.err == nil && (t.at[nameRole] >= 0 || t.at[addressRole] >= 0)
}

// looksMeant reports whether a line was likely meant as the header.
func (t *table) looksMeant() bool {
	return t.known > 1 && 2*t.known >= t.width && t.at[eventRole] >= 0 || t.known > 2 && t.delimiter != blanks
}

var smallWords = regexp.MustCompile(`(?i)\b(the|and|of|by|with|for|per|from)\b|[,:]`)

// isProse tells a title that speaks of the columns from the header itself.
func isProse(line []byte) bool { return smallWords.Match(line) }

// Recognize reports whether a file starts as an event log does, even a faulty one.
func Recognize(head []byte) bool {
	_, _, err := begin(newLines(bytes.NewReader(head), 2*len(head)))
	return !errors.Is(err, errNoLog)
}

// HasEvents is a stricter [Recognize], for picking logs out of other tables.
func HasEvents(head []byte) bool {
	var table event.Table
	if Recognize(head) {
		_ = readHead(head, &table) // its last line is likely cut
	}
	return len(table.Threads()) > 0
}
