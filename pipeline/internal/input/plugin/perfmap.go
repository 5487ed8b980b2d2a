package plugin

import (
	"fmt"
	"io"
	"os"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"emutrace/pipeline/internal/execution"
	"emutrace/symbols/text"
)

// perfMap is the names that a process gives to the code that it generates, in /tmp/perf-PID.map.
type perfMap struct {
	read    int64           // how many of its bytes
	entries []generatedCode // by address
}

type generatedCode struct {
	start, end uint64
	name       string
	isNoted    bool
}

// generatedBlock is a block that lies in no file.
type generatedBlock struct {
	in           *process
	pid, address uint64
}

// nameGenerated precedes the definition of a block. If that is in no file, it names it now or has that done later.
func (p *program) nameGenerated(b generatedBlock) {
	if m := b.in.code.Space.Find(b.address); m != nil && m.Path != "" {
		return
	}
	if b.in.hasJVM {
		p.Fail(p.held.hold())
		p.unnamed[uint32(len(p.blocks)+1)] = b
		return
	}
	for _, n := range p.symbolsFor(b) {
		p.Note(n)
	}
}

// nameLate names a block that was held back, if its process has named it by its end.
func (p *program) nameLate(block uint32, out execution.Sink) error {
	b, isUnnamed := p.unnamed[block]
	if !isUnnamed {
		return nil
	}
	for _, n := range p.symbolsFor(b) {
		if err := out.Write(&n); err != nil {
			return err
		}
	}
	return nil
}

// symbolsFor returns the notes that name a block's function, unless the stream has had those.
func (p *program) symbolsFor(b generatedBlock) (notes []execution.Note) {
	in := b.in
	if in.noted+in.code.Space.Len() >= execution.MaxMappings-2 {
		return nil
	}
	in.perfMap.update(fmt.Sprintf("/tmp/perf-%d.map", b.pid), p.began)
	entries := in.perfMap.entries
	i := sort.Search(len(entries), func(i int) bool { return entries[i].end > b.address })
	if i == len(entries) || entries[i].start > b.address || entries[i].isNoted {
		return nil
	}
	code := &entries[i]
	code.isNoted = true
	in.noted += 2
	// A symbol reaches to the next one, so one with no name marks its end.
	if i+1 == len(entries) || entries[i+1].start != code.end || !entries[i+1].isNoted {
		notes = append(notes, execution.Note{Kind: execution.AddSymbol, Space: in.code.Number, Address: code.end})
	}
	return append(notes,
		execution.Note{Kind: execution.AddSymbol, Space: in.code.Number, Address: code.start, Text: code.name})
}

// update reads the lines that are new. A file that is older than the run, or another user's, is not this process's.
func (m *perfMap) update(path string, began time.Time) {
	const clockSlack = time.Second
	info, err := os.Lstat(path)
	if err != nil || info.Size() <= m.read || !info.Mode().IsRegular() || !isOwn(info) ||
		info.ModTime().Before(began.Add(-clockSlack)) {
		return
	}
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	lines := text.NewUTF8Reader(io.NewSectionReader(file, m.read, info.Size()-m.read))
	for start := m.read; ; m.read = start + lines.Offset() {
		line, err := lines.Next()
		if err != nil || lines.End() == "" {
			return
		}
		m.add(string(line))
	}
}

// add takes "START SIZE NAME". New code takes the place of all that it overlaps.
func (m *perfMap) add(line string) {
	fields := strings.SplitN(line, " ", 3)
	if len(fields) < 3 {
		return
	}
	start, startErr := strconv.ParseUint(strings.TrimPrefix(fields[0], "0x"), 16, 63)
	size, sizeErr := strconv.ParseUint(strings.TrimPrefix(fields[1], "0x"), 16, 63)
	if startErr != nil || sizeErr != nil || size == 0 {
		return
	}
	first := sort.Search(len(m.entries), func(i int) bool { return m.entries[i].end > start })
	after := sort.Search(len(m.entries), func(i int) bool { return m.entries[i].start >= start+size })
	m.entries = slices.Replace(m.entries, first, after, generatedCode{start: start, end: start + size, name: fields[2]})
}
