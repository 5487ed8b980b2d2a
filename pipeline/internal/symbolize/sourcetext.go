package symbolize

// This file finds and reads the source files that debug information names.
//
// Such names are someone else's text, so only regular files of a sane size are read. The
// lines that it returns are valid UTF-8 with no control characters.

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
	ErrSourceIsMissing   = errors.New("not found")
	ErrSourceIsAmbiguous = errors.New("not told from a namesake")
	ErrSourceIsNewer     = errors.New("newer than the program")
	errShort             = errors.New("shorter than the file that was compiled")
	errBinary            = errors.New("not text")
	errLarge             = diag.OverLimit("too large", maxBytes>>20, "MiB", "open it in an editor")
)

// WantedSource is what a program says of one of its source files.
type WantedSource struct {
	Built    time.Time // when the program was; zero if unknown
	LastLine int       // the highest that is known to have code
}

// SourceFile is the text of a source file.
type SourceFile struct {
	Lines   []string // nil if it could not be read
	Problem error    // nil if it seems to be what was compiled
}

// Line returns the text of a line, or "" if there is none. The first is 1.
func (f *SourceFile) Line(number int) string {
	if number < 1 || number > len(f.Lines) {
		return ""
	}
	return f.Lines[number-1]
}

// SourceFiles is the source files of one run.
type SourceFiles struct {
	wanted map[string]WantedSource
	places map[string]sourcePlace
	files  map[string]*SourceFile
}

// FindSources looks for files, by the names that the debug information has, at those paths and under dirs.
// It takes all at once, as that tells namesakes apart. It adds those that it finds to inputs.
func FindSources(wanted map[string]WantedSource, dirs []string, inputs *spool.FileSet) *SourceFiles {
	s := &SourceFiles{wanted: wanted, places: locate(wanted, dirs), files: map[string]*SourceFile{}}
	for _, found := range s.places {
		inputs.Add(found.path)
	}
	return s
}

// SourceFile reads one of the files, once.
func (s *SourceFiles) File(name string) *SourceFile {
	if s.files[name] == nil {
		s.files[name] = s.read(name)
	}
	return s.files[name]
}

func (s *SourceFiles) read(name string) *SourceFile {
	found := s.places[name]
	switch {
	case found.isAmbiguous:
		return &SourceFile{Problem: ErrSourceIsAmbiguous}
	case found.path == "":
		return &SourceFile{Problem: ErrSourceIsMissing}
	case found.info.Size() > maxBytes:
		return &SourceFile{Problem: errLarge}
	}
	lines, err := readLines(found.path, found.info.Size())
	switch wanted := s.wanted[name]; {
	case err != nil:
		return &SourceFile{Problem: err}
	case wanted.isOlderThan(found.info):
		return &SourceFile{Lines: lines, Problem: ErrSourceIsNewer}
	case len(lines) < wanted.LastLine:
		return &SourceFile{Problem: errShort}
	}
	return &SourceFile{Lines: lines}
}

func (w WantedSource) isOlderThan(file os.FileInfo) bool {
	return !w.Built.IsZero() && file.ModTime().After(w.Built)
}

func readLines(path string, size int64) ([]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("unreadable (%w)", spool.Cause(err))
	}
	defer file.Close()
	var lines []string
	for reader := text.NewUTF8Reader(text.Decode(io.LimitReader(file, size))); ; {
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
