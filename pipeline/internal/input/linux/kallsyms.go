package linux

import (
	"bytes"
	"slices"

	"emutrace/pipeline/internal/isa"
)

// This file reads the table of symbols that a kernel has for its own backtraces. Its parts have no names in the image,
// so each is found from the one before. doc.go describes them.

// kallsym is a symbol, at an offset in the image.
type kallsym struct {
	name   string
	kind   byte // as nm has it
	offset uint64
}

const (
	tokenCount     = 256
	namesPerMarker = 256
)

// readKallsyms returns the symbols by rising offset, or nil.
func readKallsyms(m *image) []kallsym {
	const digits = "0\x001\x002\x003\x004\x005\x006\x007\x008\x009\x00"
	for at := range occurrences(m.content, digits) {
		tokens, isFound := readTokens(m.content, at)
		if !isFound {
			continue
		}
		countAt, names := findNames(m.content[:tokens.start])
		values := findValues(m.content, len(names), countAt, tokens.end)
		if values == nil {
			continue
		}
		all := make([]kallsym, len(names))
		for i, packed := range names {
			text := tokens.expand(packed)
			all[i] = kallsym{name: text[1:], kind: text[0], offset: values[i]}
		}
		return fromText(all, m.set)
	}
	return nil
}

// tokenTable is the pieces that names are made of. It lies from start to end, with its index.
type tokenTable struct {
	tokens     [tokenCount][]byte
	start, end int
}

// readTokens is given the place of the token "0", which is its own character's.
func readTokens(content []byte, zero int) (t tokenTable, isFound bool) {
	var places [tokenCount]int
	at := zero
	for i := '0'; i < tokenCount; i++ {
		places[i] = at
		at += bytes.IndexByte(content[at:], 0) + 1
	}
	for _, alignment := range []int{8, 4} {
		index := part(content, uint64(align(at, alignment)), 2*tokenCount)
		if len(index) < 2*tokenCount {
			break
		}
		t.start = zero - int(le.Uint16(index[2*'0':]))
		t.end = align(at, alignment) + len(index)
		isFound = t.start >= 0
		for i := 0; i < tokenCount && isFound; i++ {
			place := t.start + int(le.Uint16(index[2*i:]))
			t.tokens[i], _, _ = bytes.Cut(content[min(place, at):at], []byte{0})
			isFound = i < '0' || place == places[i]
		}
		if isFound {
			break
		}
	}
	return t, isFound
}

func (t *tokenTable) expand(packed []byte) string {
	var text []byte
	for _, token := range packed {
		text = append(text, t.tokens[token]...)
	}
	if len(text) == 0 {
		return "?"
	}
	return string(text)
}

func align(at, to int) int { return (at + to - 1) &^ (to - 1) }

// findNames looks back from the tokens for a count that as many names follow.
func findNames(content []byte) (countAt int, names [][]byte) {
	const mostSymbols, longestTable = 1 << 21, 1 << 26
	for countAt = len(content)&^3 - 8; countAt >= max(len(content)-longestTable, 0); countAt -= 4 {
		count := int(le.Uint32(content[countAt:]))
		if count <= namesPerMarker || count > mostSymbols {
			continue
		}
		for _, alignment := range []int{8, 4} {
			if start := align(countAt+4, alignment); holdsNames(content, start, count, alignment) {
				return countAt, splitNames(content[start:], count)
			}
		}
	}
	return 0, nil
}

// cutName returns the tokens of the name that a table begins with. Its length has a second byte if the top bit is set.
func cutName(table []byte) (name, rest []byte) {
	const isLong = 0x80
	if len(table) < 2 {
		return nil, nil
	}
	start, length := 1, int(table[0])
	if length&isLong != 0 {
		start, length = 2, length&^isLong|int(table[1])<<7
	}
	end := min(start+length, len(table))
	return table[start:end], table[end:]
}

// holdsNames reports whether so many begin at a place, and are followed by the place of every 256th.
func holdsNames(content []byte, start, count, alignment int) bool {
	var markers, name []byte
	rest := content[min(start, len(content)):]
	for i := range count {
		if i%namesPerMarker == 0 {
			markers = le.AppendUint32(markers, uint32(len(content)-len(rest)-start))
		}
		name, rest = cutName(rest)
		if len(name) == 0 {
			return false
		}
	}
	return hasAt(content, align(len(content)-len(rest), alignment), string(markers))
}

func splitNames(table []byte, count int) [][]byte {
	names := make([][]byte, count)
	for i := range names {
		names[i], table = cutName(table)
	}
	return names
}

// encodings turn an entry of the table of offsets, and its own place, into a value. Which one a kernel has depends on
// its version and its processor.
var encodings = []func(entry int32, place int) int64{
	func(entry int32, _ int) int64 { return int64(entry) },
	func(entry int32, _ int) int64 { return max(-1-int64(entry), -1) }, // the others are of per-CPU data
	func(entry int32, place int) int64 { return int64(place) + int64(entry) },
}

// findValues takes the place and the encoding in which the offsets rise.
func findValues(content []byte, count, countAt, tokensEnd int) []uint64 {
	const baseBytes = 8
	for _, start := range []int{align(tokensEnd, 8), tokensEnd, countAt - baseBytes - align(4*count, 8)} {
		if count == 0 || start < 0 || start+4*count > len(content) {
			continue
		}
		for _, decode := range encodings {
			values := make([]uint64, count)
			isRising := true
			for i, last := 0, int64(-1); i < count && isRising; i++ {
				value := decode(int32(le.Uint32(content[start+4*i:])), start+4*i)
				isRising = value >= last
				values[i] = uint64(value)
				last = value
			}
			// A run of equal entries rises in the last encoding, but by too little.
			if isRising && values[count-1]-values[count/2] > 4*uint64(count) {
				return values
			}
		}
	}
	return nil
}

// fromText makes the offsets count from the start of the image, and drops the symbols that are not in it.
func fromText(all []kallsym, set isa.Set) []kallsym {
	const headBytes = 64 << 10 // that AArch64 has before its code
	first := slices.IndexFunc(all, func(s kallsym) bool { return s.name == "_text" || s.name == "_stext" })
	if first < 0 {
		return nil
	}
	start := all[first].offset
	if all[first].name == "_stext" && set == isa.AArch64 {
		start -= headBytes
	}
	for i := range all {
		all[i].offset -= start
	}
	return slices.DeleteFunc(all, func(s kallsym) bool { return s.offset >= LargestImage || s.kind == 'A' })
}
