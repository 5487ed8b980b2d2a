// Package proguard restores names from the mapping files of ProGuard and R8.
//
// A mapping can have hundreds of megabytes, of which a trace needs little. So
// only an index of its classes is kept, and each is parsed when first asked for.
package proguard

import (
	"bytes"
	"cmp"
	"fmt"
	"hash/maphash"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"emutrace/symbols/text"
)

// Limits on a mapping, far above real use.
const (
	maxClassBytes = 1 << 26
	maxClasses    = 1 << 21
)

const arrow = " -> "

// Mapping is an indexed mapping file. It is safe for concurrent use.
type Mapping struct {
	file  io.ReaderAt
	seed  maphash.Seed
	index []classPlace // in order of hash
	// notesShapes means format 2.2 or later, which notes every change to a method's signature.
	notesShapes bool

	mu      sync.Mutex
	classes map[string]*class // by obfuscated name; nil if not listed
	err     error
}

// classPlace says where a class's lines are.
type classPlace struct {
	hash       uint64 // of its obfuscated name
	start, end int64
}

// Open checks and indexes a mapping in UTF-8. The file must stay readable.
func Open(file io.ReaderAt) (*Mapping, error) {
	m := &Mapping{file: file, seed: maphash.MakeSeed(), classes: map[string]*class{}}
	lines := text.NewUTF8Reader(io.NewSectionReader(file, 0, math.MaxInt64))
	for {
		start := lines.Offset()
		line, err := lines.Next()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is no proper end
			break
		}
		if err == nil {
			err = m.indexLine(bytes.TrimSpace(text.Plain(line)), start, lines.Offset())
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", lines.Number(), err)
		}
	}
	slices.SortFunc(m.index, func(a, b classPlace) int {
		return cmp.Or(cmp.Compare(a.hash, b.hash), cmp.Compare(a.start, b.start))
	})
	return m, nil
}

func (m *Mapping) indexLine(line []byte, start, end int64) error {
	if len(m.index) == 0 {
		m.readVersion(line)
	}
	if len(line) > 0 && line[0] != '#' {
		_, obfuscated, isMapping := bytes.Cut(line, []byte(arrow))
		switch name, isClass := bytes.CutSuffix(obfuscated, []byte(":")); {
		case !isMapping || !isClass && len(m.index) == 0:
			return fmt.Errorf("not a ProGuard or R8 mapping: "+
				`want "original -> obfuscated:" and then its members, got %.60q`, line)
		case bytes.Contains(obfuscated, []byte(arrow)):
			return text.ErrGlued
		case isClass && len(m.index) == maxClasses:
			return text.OverLimit("too many classes", maxClasses, "", "leave out the packages that did not run")
		case isClass:
			if len(m.index) == cap(m.index) {
				m.index = slices.Grow(m.index, len(m.index)) // doubling leaves less garbage than append does
			}
			m.index = append(m.index, classPlace{hash: maphash.Bytes(m.seed, bytes.TrimSpace(name)), start: start})
		}
	}
	if len(m.index) > 0 {
		current := &m.index[len(m.index)-1]
		current.end = end
		if end-current.start > maxClassBytes {
			return text.OverLimit("a class is too long", maxClassBytes, "bytes", "leave that class out")
		}
	}
	return nil
}

var versionLine = regexp.MustCompile(`^#.*com\.android\.tools\.r8\.mapping['"].*version\W+(\d\.\d)`)

func (m *Mapping) readVersion(line []byte) {
	if match := versionLine.FindSubmatch(line); match != nil {
		m.notesShapes = string(match[1]) >= "2.2"
	}
}

// Len returns the number of classes.
func (m *Mapping) Len() int {
	if m == nil {
		return 0
	}
	return len(m.index)
}

// Err returns the first error in reading the file since Open. Names that it
// affected were left as they were.
func (m *Mapping) Err() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.err
}

// class returns a class by its obfuscated name, dotted or slashed, or nil.
func (m *Mapping) class(obfuscated string) *class {
	obfuscated = strings.ReplaceAll(obfuscated, "/", ".")
	m.mu.Lock()
	defer m.mu.Unlock()
	c, known := m.classes[obfuscated]
	if known {
		return c
	}
	hash := maphash.String(m.seed, obfuscated)
	i, _ := slices.BinarySearchFunc(m.index, hash, func(p classPlace, hash uint64) int {
		return cmp.Compare(p.hash, hash)
	})
	for ; c == nil && i < len(m.index) && m.index[i].hash == hash; i++ {
		content := make([]byte, m.index[i].end-m.index[i].start)
		if n, err := m.file.ReadAt(content, m.index[i].start); n < len(content) {
			m.err = cmp.Or(m.err, err)
			break
		}
		c = parseClass(content, obfuscated)
	}
	m.classes[obfuscated] = c
	return c
}
