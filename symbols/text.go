package symbols

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxLineBytes = 1 << 20

// eachLine visits the trimmed lines of a text that are not blank, whatever its
// line ends and byte order mark. It puts the line number on visit's error.
func eachLine(r io.Reader, visit func(line string) error) error {
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, 64<<10), maxLineBytes)
	number := 1
	for ; lines.Scan(); number++ {
		// Files joined with cat have a mark in the middle, and old Macs end lines with CR.
		for line := range strings.SplitSeq(strings.TrimPrefix(lines.Text(), "\ufeff"), "\r") {
			if line = strings.TrimSpace(line); line == "" {
				continue
			}
			if err := visit(line); err != nil {
				return fmt.Errorf("line %d: %w", number, err)
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is too long; the limit is %d bytes; check that it is a text file with line ends", number, maxLineBytes)
	}
	return lines.Err()
}

// cutField returns the first word of a trimmed text, and the trimmed rest.
func cutField(text string) (field, rest string) {
	for i := range len(text) {
		if text[i] == ' ' || text[i] == '\t' {
			return text[:i], strings.TrimSpace(text[i:])
		}
	}
	return text, ""
}
