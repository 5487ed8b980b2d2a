package text

import (
	"bytes"
	"errors"
	"regexp"
	"strconv"
)

const (
	escape       = '\x1b'
	noBreakSpace = "\u00a0"
)

// colourCode also matches the codes that erase a line or move the cursor, and that which 'tput sgr0' begins with.
var colourCode = regexp.MustCompile(`\x1b(\[[0-9;:?]*[A-Za-z]|\(B)`)

func isPlain(text []byte) bool {
	return bytes.IndexByte(text, escape) < 0 && !bytes.Contains(text, []byte(noBreakSpace))
}

// Plain returns a text without colour codes, and with spaces for its no-break spaces.
func Plain(text []byte) []byte {
	if isPlain(text) {
		return text
	}
	return bytes.ReplaceAll(colourCode.ReplaceAll(text, nil), []byte(noBreakSpace), []byte(" "))
}

// Start returns the start of a file as the lines that a [Reader] gives, each ended by LF but for a last one that is cut.
func Start(head []byte) []byte {
	start := make([]byte, 0, len(head))
	for lines := NewReader(bytes.NewReader(head)); ; {
		line, err := lines.Next()
		if err != nil {
			return start
		}
		start = append(start, line...)
		if lines.End() != "" {
			start = append(start, '\n')
		}
	}
}

// cleaner looks at a whole buffer at once, so that a clean text costs nothing for each line.
type cleaner struct {
	hasWork bool
	// afterNumber is what stands between each line's number and its text, or "" if lines have no numbers.
	afterNumber string
}

func (c *cleaner) lookAt(buffer []byte, isStart bool) {
	if isStart {
		c.afterNumber = numberingOf(Plain(buffer))
	}
	c.hasWork = c.afterNumber != "" || !isPlain(buffer)
}

func (c *cleaner) clean(line []byte) []byte {
	line = Plain(line)
	if c.afterNumber == "" {
		return line
	}
	afterDigits := bytes.TrimLeft(bytes.TrimLeft(line, " "), "0123456789")
	rest, isNumbered := bytes.CutPrefix(afterDigits, []byte(c.afterNumber))
	if isNumbered || len(bytes.TrimSpace(afterDigits)) == 0 {
		return rest
	}
	return line
}

// numberingOf returns the separator of a text whose first lines count from 1, as 'cat -n', 'nl' and 'grep -n' write.
// A blank alone is none, as the times of a Tarmac trace look just so.
func numberingOf(start []byte) string {
	for _, separator := range []string{"\t", ": ", ":", " | ", "|"} {
		if countsLines(start, separator) {
			return separator
		}
	}
	return ""
}

func countsLines(start []byte, separator string) bool {
	const fewest, enough = 2, 8
	counted := 0
	for line := range bytes.Lines(start) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if !bytes.HasPrefix(bytes.TrimLeft(line, " 0"), []byte(strconv.Itoa(counted+1)+separator)) {
			return false
		}
		counted++
		if counted == enough {
			break
		}
	}
	return counted >= fewest
}

// ErrGlued is the error for a line that holds two records, as the end of the first has been lost.
var ErrGlued = errors.New("two lines are glued together")

// CheckSingle returns [ErrGlued] if a line has a mark twice that each of its format's records has only once.
func CheckSingle(line []byte, mark string) error {
	if first := bytes.Index(line, []byte(mark)); first >= 0 && bytes.Contains(line[first+len(mark):], []byte(mark)) {
		return ErrGlued
	}
	return nil
}
