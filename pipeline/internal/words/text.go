package words

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"

	"emutrace/dmtrace"
)

// Printable escapes what would break a line of text or steer a terminal.
func Printable(text string) string { return dmtrace.Printable(text) }

// WriteJSON writes a value and a line end. Unlike encoding/json it escapes every
// character that steers a terminal.
func WriteJSON[T any](w io.Writer, value T, indent string) error {
	var plain, safe bytes.Buffer
	encoder := json.NewEncoder(&plain)
	encoder.SetIndent("", indent)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, r := range plain.String() {
		if r > '~' && Printable(string(r)) != string(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	_, err := safe.WriteTo(w)
	return err
}
