// Package sourcetext finds and reads the source files that debug information names.
//
// Such names are someone else's text, so only regular files of a sane size are read. The
// lines that it returns are valid UTF-8 with no control characters.
package sourcetext

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/spool"
	"emutrace/pipeline/internal/words"
	"emutrace/symbols/text"
)

const (
	maxBytes = 32 << 20
	tabWidth = 8
)

// What may be wrong with a file. One that is newer than its program still has its lines.
var (
	ErrMissing   = errors.New("not found")
	ErrAmbiguous = errors.New("not told from a namesake")
	ErrNewer     = errors.New("newer than the program")
	errShort     = errors.New("shorter than the file that was compiled")
	errBinary    = errors.New("not text")
	errLarge     = diag.OverLimit("too large", maxBytes>>20, "MiB", "open it in an editor")
)

// Wanted is what a program says of one of its source files.
type Wanted struct {
	Built    time.Time // when the program was; zero if unknown
	LastLine int       // the highest that is known to have code
}

// File is the text of a source file.
type File struct {
	Lines   []string // nil if it could not be read
	Problem error    // nil if it seems to be what was compiled
}

// Line returns the text of a line, or "" if there is none. The first is 1.
func (f *File) Line(number int) string {
	if number < 1 || number > len(f.Lines) {
		return ""
	}
	return f.Lines[number-1]
}

// Set is the source files of one run.
type Set struct {
	wanted map[string]Wanted
	places map[string]place
	files  map[string]*File
}

// Find looks for files, by the names that the debug information has, at those paths and under dirs.
// It takes all at once, as that tells namesakes apart. It adds those that it finds to inputs.
func Find(wanted map[string]Wanted, dirs []string, inputs *spool.FileSet) *Set {
	s := &Set{wanted: wanted, places: locate(wanted, dirs), files: map[string]*File{}}
	for _, found := range s.places {
		inputs.Add(found.path)
	}
	return s
}

// File reads one of the files, once.
func (s *Set) File(name string) *File {
	if s.files[name] == nil {
		s.files[name] = s.read(name)
	}
	return s.files[name]
}

func (s *Set) read(name string) *File {
	found := s.places[name]
	switch {
	case found.isAmbiguous:
		return &File{Problem: ErrAmbiguous}
	case found.path == "":
		return &File{Problem: ErrMissing}
	case found.info.Size() > maxBytes:
		return &File{Problem: errLarge}
	}
	lines, err := readLines(found.path, found.info.Size())
	switch wanted := s.wanted[name]; {
	case err != nil:
		return &File{Problem: err}
	case wanted.isOlderThan(found.info):
		return &File{Lines: lines, Problem: ErrNewer}
	case len(lines) < wanted.LastLine:
		return &File{Problem: errShort}
	}
	return &File{Lines: lines}
}

func (w Wanted) isOlderThan(file os.FileInfo) bool {
	return !w.Built.IsZero() && file.ModTime().After(w.Built)
}

func readLines(path string, size int64) ([]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("unreadable (%w)", spool.Cause(err))
	}
	defer file.Close()
	var lines []string
	for reader := text.NewReader(io.LimitReader(file, size)); ; {
		line, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			return lines, nil
		case err != nil:
			return nil, fmt.Errorf("unreadable at line %d (%w)", reader.Number(), err)
		case bytes.IndexByte(line, 0) >= 0:
			return nil, errBinary
		}
		lines = append(lines, printable(string(line)))
	}
}

// printable turns tabs into blanks and escapes the other control characters.
func printable(line string) string {
	var shown strings.Builder
	for part := range strings.SplitSeq(strings.ToValidUTF8(line, "\ufffd"), "\t") {
		shown.WriteString(words.Printable(part))
		shown.WriteString(strings.Repeat(" ", tabWidth-utf8.RuneCountInString(part)%tabWidth))
	}
	return strings.TrimRight(shown.String(), " ")
}
