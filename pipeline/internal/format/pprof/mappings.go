package pprof

import (
	"cmp"
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/format/protobuf"
	"emutrace/pipeline/internal/words"
)

// This file gives code the addresses by which pprof finds it in a program.

// Addresser returns the address that a guest file itself has for an offset in it.
type Addresser func(file string, offset uint64) uint64

// mapping is a segment of a file, as far as locations lie in it.
type mapping struct {
	id          uint64
	method      *event.Method // one that lives there
	shift       uint64        // from an offset to its address in the profile
	first, last uint64        // offsets
}

type segment struct {
	file     string
	distance uint64 // from an offset to the file's own address
}

// fileOf returns "" for a method that has no file.
func fileOf(m *event.Method) string {
	if m.Kind == event.Java {
		return ""
	}
	return cmp.Or(m.Origin.File, m.Class)
}

func isProgram(m *event.Method) bool {
	return m.Kind == event.Native && !m.Library && fileOf(m) != "" && fileOf(m)[0] != '['
}

// place returns the mapping and the address of an offset in a method's file. The first program is where it was linked.
// pprof wants all addresses to differ, so each other file but the kernel is moved by a round distance.
func (t *tables) place(m *event.Method, offset uint64) (id, address uint64) {
	const apart = 1 << 40
	file := fileOf(m)
	if file == "" {
		offset = 0
	}
	if t.program == "" && isProgram(m) {
		t.program = file
	}
	key := segment{file, t.addressOf(file, offset) - offset}
	at := t.segments[key]
	if at == nil {
		at = &mapping{id: uint64(len(t.mappings) + 1), method: m, shift: key.distance, first: offset, last: offset}
		if file != t.program && file != "" && m.Kind != event.Kernel {
			at.shift += at.id * apart
		}
		t.segments[key] = at
		t.mappings = append(t.mappings, at)
	}
	at.first, at.last = min(at.first, offset), max(at.last, offset)
	return at.id, offset + at.shift
}

// defineMappings follows the last location. pprof takes the first mapping for the program's.
func (t *tables) defineMappings(hasLines bool) {
	isOfProgram := func(m *mapping) bool { return t.program != "" && fileOf(m.method) == t.program }
	others := slices.DeleteFunc(slices.Clone(t.mappings), isOfProgram)
	own := slices.DeleteFunc(t.mappings, func(m *mapping) bool { return !isOfProgram(m) })
	for _, m := range slices.Concat(own, others) {
		file := words.Printable(fileOf(m.method))
		// Unless a mapping has functions, pprof looks for a binary to name them from.
		fields := protobuf.Message{}.
			Number(mappingID, m.id).
			Number(mappingStart, m.first+m.shift).
			Number(mappingLimit, m.last+m.shift+1).
			Number(mappingOffset, m.first).
			Number(mappingFilename, t.stringIndex(file)).
			Number(mappingBuildID, t.stringIndex(words.Printable(m.method.Origin.BuildID))).
			Number(mappingHasFunctions, 1).
			Number(mappingHasFilenames, 1)
		if hasLines {
			fields = fields.Number(mappingHasLineNumbers, 1).Number(mappingHasInlineFrames, 1)
		}
		t.definitions = t.definitions.Nest(profileMapping, fields)
		switch {
		case m.method.Kind == event.Kernel:
			t.comment(kernelKey + "=" + file)
		case file != "" && !m.method.Library:
			t.comment(programKey + "=" + file)
		}
	}
}
