package symbols

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"emutrace/symbols/text"
)

// eachLine visits the trimmed lines of a text that are not blank. It puts the line number on an error.
func eachLine(r io.Reader, visit func(line string) error) error {
	for lines := text.NewReader(r); ; {
		line, err := lines.Next()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is no proper end
			return nil
		}
		if trimmed := bytes.TrimSpace(line); len(trimmed) > 0 {
			err = visit(string(trimmed))
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", lines.Number(), err)
		}
	}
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
