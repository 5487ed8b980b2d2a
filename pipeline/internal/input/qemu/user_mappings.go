package qemu

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/execution"
	"emutrace/symbols"
)

// mapping is the result of an mmap.
type mapping struct {
	symbols.Mapping
	executable bool
	descriptor int // -1 if it maps no file
}

// mappings is what a log has shown of them. The trace: items give each with its address. Without
// those, the address is an argument of mmap, or a result that the table of pages bears out.
type mappings struct {
	mapping    *mapping          // whose target_mmap_complete is still to come
	unplaced   []mapping         // the calls that map code and await a result, as if at address 0
	executable []symbols.Mapping // in the latest table of pages that was needed
	readOnly   symbols.Mapping   // the latest such row
}

const pageBytes = 4096

var (
	mappingLine = regexp.MustCompile(
		`^target_mmap start=\w+ len=(\w+) prot=(\w+) flags=(\w+) fd=(-?\d{1,9}) offset=(\w+)`)
	addressResult = regexp.MustCompile(` = (0x[0-9a-f]+000)$`)
)

// readMapping pairs the two lines of a mapping, which QEMU writes under a lock.
func (p *userParser) readMapping(line []byte) error {
	const executable, anonymous = 0x4, 0x20
	if start, isResult := bytes.CutPrefix(line, []byte("target_mmap_complete retaddr=")); isResult {
		return p.completeMapping(start)
	}
	fields := mappingLine.FindSubmatch(line)
	if fields == nil {
		return garbled("a mapping", line)
	}
	number := func(field int) uint64 {
		value, _ := cutHex(fields[field])
		return value
	}
	p.mapping = &mapping{executable: number(2)&executable != 0, descriptor: -1}
	p.mapping.Mapping = symbols.Mapping{End: number(1), Offset: number(5)}
	if number(3)&anonymous == 0 {
		p.mapping.descriptor, _ = strconv.Atoi(string(fields[4]))
	}
	return nil
}

func (p *userParser) completeMapping(start []byte) error {
	m := p.mapping
	if m == nil {
		return nil
	}
	p.mapping = nil
	address, _ := cutHex(start)
	*m = m.at(address)
	if p.loaded {
		return p.run.mapped(*m, p.opened)
	}
	p.load.mappings = append(p.load.mappings, *m)
	if len(p.load.mappings) > maxLoadMappings {
		return diag.OverLimit("too many mappings before the program starts", maxLoadMappings, "",
			"check that the log is of one run")
	}
	return nil
}

// readMappingCall reads the arguments of mmap, mmap2 or munmap, unless the trace: items say more.
func (p *userParser) readMappingCall(name string, arguments []byte) error {
	const address, length, protection, flags, descriptor, offset = 0, 1, 2, 3, 4, 5
	const remembered = 64
	fields := strings.Split(string(arguments), ",")
	if !p.loaded || len(p.load.mappings) > 0 || len(fields) <= length {
		return nil
	}
	number := func(field int) uint64 {
		value, _ := strconv.ParseUint(fields[field], 0, 64) // NULL is 0
		return value
	}
	m := mapping{Mapping: symbols.Mapping{End: number(length)}, descriptor: -1}
	if name == "munmap" {
		m.End = (m.End + pageBytes - 1) / pageBytes * pageBytes
		return p.run.mapped(m.at(number(address)), nil)
	}
	if len(fields) <= offset {
		return garbled("a mapping", arguments)
	}
	m.executable = strings.Contains(fields[protection], "PROT_EXEC")
	m.Offset = number(offset)
	if name == "mmap2" {
		m.Offset *= pageBytes
	}
	if !strings.Contains(fields[flags], "MAP_ANONYMOUS") {
		m.descriptor, _ = strconv.Atoi(fields[descriptor])
	}
	switch {
	case slices.Contains(strings.Split(fields[flags], "|"), "MAP_FIXED"):
		return p.run.mapped(m.at(number(address)), p.opened)
	case m.executable:
		p.unplaced = append(p.unplaced[max(len(p.unplaced)-remembered, 0):], m)
		p.executable = nil
	}
	return nil
}

// at moves a mapping from address 0 to its place.
func (m mapping) at(start uint64) mapping {
	m.Start = start
	m.End += start
	return m
}

// readMappingResult places a mapping by the result that ends a text. That may be
// another thread's, so it counts only if it is the address of new code of that size.
func (p *userParser) readMappingResult(text []byte) error {
	if p.run.living == 1 && bytes.Contains(text, []byte(" = -1 ")) {
		p.unplaced = nil
	}
	result := addressResult.FindSubmatch(text)
	if result == nil {
		return nil
	}
	start, _ := cutHex(result[1])
	var fitting []int
	for i, m := range p.unplaced {
		if holds(p.executable, m.at(start).Mapping) && p.run.Space.Find(start) == nil {
			fitting = append(fitting, i)
		}
	}
	if len(fitting) == 0 {
		return nil
	}
	m := p.unplaced[fitting[0]]
	if slices.ContainsFunc(fitting, func(i int) bool { return p.unplaced[i].descriptor != m.descriptor }) {
		p.run.in.Table.Outcome.Qualify(ending.Guessed, "threads mapped code at the same time, "+
			"and a log without the trace: items does not say which went where, so names may be wrong; "+
			"log with -d "+UserItems+", or use "+withThePlugin)
	}
	p.unplaced = slices.Delete(p.unplaced, fitting[0], fitting[0]+1)
	return p.run.mapped(m.at(start), p.opened)
}

// holds reports whether one of some ranges has all of another.
func holds(ranges []symbols.Mapping, m symbols.Mapping) bool {
	return slices.ContainsFunc(ranges, func(r symbols.Mapping) bool { return r.Start <= m.Start && m.End <= r.End })
}

func isPageTableRow(line []byte) bool {
	_, rest := cutHex(line)
	return len(rest) > 0 && len(line)-len(rest) >= 8 && rest[0] == '-'
}

// readPageTableRow reads "START-END SIZE PROTECTION".
func (p *userParser) readPageTableRow(line []byte) {
	isNeeded := !p.loaded || len(p.unplaced) > 0
	if !isNeeded || len(p.executable) == execution.MaxMappings {
		return
	}
	start, rest := cutHex(line)
	end, _ := cutHex(rest[1:])
	row := symbols.Mapping{Start: start, End: end}
	last := len(p.executable) - 1
	switch {
	case bytes.HasSuffix(line, []byte("r--")):
		p.readOnly = row
	case !bytes.HasSuffix(line, []byte("x")):
	case p.loaded && last >= 0 && p.executable[last].End == start:
		p.executable[last].End = end
	default:
		// A loader whose file is not found has only this to place it: its headers may lie before its code.
		if p.readOnly.End == start {
			row.Offset = start - p.readOnly.Start
		}
		p.executable = append(p.executable, row)
	}
}
