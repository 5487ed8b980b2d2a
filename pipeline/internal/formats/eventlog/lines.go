package eventlog

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"

	"emutrace/pipeline/internal/diag"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxLineBytes = 1 << 20

var byteOrderMark = []byte("\ufeff")

// lines reads a text by lines, whatever its line ends and its byte order mark.
type lines struct {
	in     *bufio.Reader
	end    byte
	number int
}

func newLines(in io.Reader, bufferBytes int) *lines {
	l := &lines{in: bufio.NewReaderSize(in, bufferBytes), end: '\n'}
	if mark, _ := l.in.Peek(2); string(mark) == "\xff\xfe" || string(mark) == "\xfe\xff" {
		l.in = bufio.NewReaderSize(transform.NewReader(l.in, unicode.BOMOverride(transform.Nop)), bufferBytes)
	}
	if head, _ := l.in.Peek(1 << 12); bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(head, '\r') >= 0 {
		l.end = '\r'
	}
	return l
}

var errLongLine = diag.OverLimit("it is too long", maxLineBytes, "bytes", "check that it is a text file with line ends")

// next returns a line without its end. That is valid until the next call.
func (l *lines) next() ([]byte, error) {
	line, err := l.in.ReadSlice(l.end)
	switch l.number++; {
	case err == nil:
		line = line[:len(line)-1]
	case errors.Is(err, bufio.ErrBufferFull):
		return nil, errLongLine
	case err != io.EOF || len(line) == 0:
		return nil, err
	}
	// Files joined with cat have a mark in the middle.
	return bytes.TrimPrefix(bytes.TrimSuffix(line, []byte("\r")), byteOrderMark), nil
}

// spreadsheetError starts a row that is no comment, but has lost its first cell.
var spreadsheetError = regexp.MustCompile(`^#(VALUE!|N/A|REF!|DIV/0!|NUM!|NAME\?|NULL!|#{2,}[,;\t]\w)`)

func isComment(line []byte) bool {
	line = bytes.TrimPrefix(trimLeft(line), []byte(`"`))
	return len(line) > 0 && (line[0] == '#' && !spreadsheetError.Match(line) || bytes.HasPrefix(line, []byte("//")))
}

func trimLeft(text []byte) []byte {
	for len(text) > 0 && (text[0] == ' ' || text[0] == '\t') {
		text = text[1:]
	}
	return text
}

func trim(text []byte) []byte {
	if len(text) > 0 && text[0] > ' ' && text[0] < 0x80 && text[len(text)-1] > ' ' && text[len(text)-1] < 0x80 {
		return text
	}
	return bytes.TrimSpace(text)
}
