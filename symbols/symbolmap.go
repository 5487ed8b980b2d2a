package symbols

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
)

// ReadKernel reads a vmlinux, a System.map or a dump of /proc/kallsyms. Places
// in the result are addresses.
func ReadKernel(r io.ReaderAt) (*Object, error) {
	magic := make([]byte, len(elf.ELFMAG))
	if _, err := r.ReadAt(magic, 0); err != nil || string(magic) != elf.ELFMAG {
		return ReadSymbolMap(io.NewSectionReader(r, 0, math.MaxInt64))
	}
	o, err := readELF(r, func(*elf.File) []Segment { return nil })
	if o.Len() == 0 && o.Damage() != nil {
		return nil, fmt.Errorf("not a readable ELF file: %w", o.Damage())
	}
	return o, err
}

// ReadSymbolMap reads the output of nm, with or without sizes, which is also the
// form of System.map and /proc/kallsyms. Places in the result are addresses.
func ReadSymbolMap(r io.Reader) (*Object, error) {
	var code []symbol
	var boundaries []uint64
	err := eachLine(r, func(line string) error {
		s, kind, ok := parseSymbolLine(line)
		switch {
		case !ok:
			return fmt.Errorf("not an ELF file or a symbol map: want address, type and name, got %.60q", line)
		case !isCodeName(s.name):
		case strings.ContainsAny(kind, "tTwWi"):
			code = append(code, s)
		case kind != "a" && kind != "A":
			boundaries = append(boundaries, s.start)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(code) == 0 {
		return nil, errors.New("it lists no functions")
	}
	if len(code) > 1 && !slices.ContainsFunc(code, func(s symbol) bool { return s.start != 0 }) {
		return nil, errors.New("every address in it is zero; read /proc/kallsyms as root")
	}
	slices.Sort(boundaries)
	for i, s := range code {
		if next, _ := slices.BinarySearch(boundaries, s.start+1); !s.sized && next < len(boundaries) {
			code[i].end = min(s.end, boundaries[next])
		}
	}
	o := &Object{complete: true}
	o.setSymbols(code)
	return o, nil
}

// parseSymbolLine gives a symbol with no name for lines that define nothing.
func parseSymbolLine(line string) (s symbol, kind string, ok bool) {
	// A map has no sections, so something else must stop the last symbol before a gap.
	const longestUnsized = 1 << 20
	first, rest := cutField(line)
	if first == "U" || first == "w" || first == "v" || line[0] == '#' || rest == "" && strings.HasSuffix(first, ":") {
		return symbol{}, "", true
	}
	start, err := strconv.ParseUint(strings.TrimPrefix(first, "0x"), 16, 64)
	s = symbol{start: start, end: start + longestUnsized}
	kind, rest = cutField(rest)
	if size, sizeErr := strconv.ParseUint(kind, 16, 64); sizeErr == nil && len(kind) > 1 {
		if size > 0 {
			s.end = start + size
			s.sized = true
		}
		kind, rest = cutField(rest)
	}
	s.name, _, _ = strings.Cut(rest, "\t") // a module's name, or a source line, may follow
	if name, module := cutField(s.name); strings.HasPrefix(module, "[") {
		s.name = name
	}
	s.name, s.outdated = cutVersion(s.name)
	switch kind {
	case "t":
		s.binding = local
	case "w", "W":
		s.binding = weak
	case "i":
		s.name, s.resolver = resolverName(s.name), true
	}
	return s, kind, err == nil && len(kind) == 1 && s.name != ""
}
