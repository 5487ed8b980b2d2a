package symbols

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/klauspost/compress/zip"

	"emutrace/symbols/text"
)

// Limits on a dex file. The format itself allows 65,536 methods.
const (
	maxDexBytes   = 1 << 27
	maxDexMethods = 1 << 17
	// A file can point at the same bytes again and again, so the work of decoding is limited.
	dexWorkPerByte = 16
)

// codeHeaderBytes come before each method's bytecode.
const codeHeaderBytes = 16

var le = binary.LittleEndian

// ReadDex reads the methods of a .dex or .odex file, or of one member of a jar
// or apk. The member "" is classes.dex.
func ReadDex(r io.ReaderAt, size int64, member string) (Dex, error) {
	var content io.Reader = io.NewSectionReader(r, 0, size)
	var magic [2]byte
	if _, err := r.ReadAt(magic[:], 0); err == nil && string(magic[:]) == "PK" {
		archive, err := zip.NewReader(r, size)
		if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
			return nil, fmt.Errorf("not a readable jar or apk: %w", err)
		}
		file, err := archive.Open(cmp.Or(member, "classes.dex"))
		if err != nil {
			return nil, err
		}
		defer file.Close()
		content = file
	}
	data, err := io.ReadAll(io.LimitReader(content, maxDexBytes+1))
	if err == nil && len(data) > maxDexBytes {
		err = text.OverLimit("the dex file is too large", maxDexBytes, "bytes", "give a listing of it instead")
	}
	if err != nil {
		return nil, err
	}
	return parseDex(data)
}

// dexParser keeps its first error and then reads zeros, so it is checked once per class.
type dexParser struct {
	data    []byte
	header  uint64 // where the dex being read starts in its container
	work    int    // how much may still be done
	strings map[uint32]string
	protos  map[uint32]string
	methods Dex
	earlier int // how many of them are from earlier dex files of the container
	err     error
}

// dexTable is where the header has a table's size and offset, and the size of its items.
type dexTable struct{ header, itemBytes uint64 }

var (
	stringTable = dexTable{56, 4}
	typeTable   = dexTable{64, 4}
	protoTable  = dexTable{72, 12}
	methodTable = dexTable{88, 8}
	classTable  = dexTable{96, 32}
)

func parseDex(data []byte) (Dex, error) {
	p := &dexParser{data: data, work: dexWorkPerByte * len(data)}
	if bytes.HasPrefix(data, []byte("dey\n")) {
		p.data = p.from(uint64(p.word(8)))
	}
	if !bytes.HasPrefix(p.data, []byte("dex\n")) {
		return nil, errors.New("not a dex file, a Dalvik odex file, a jar or an apk")
	}
	p.readClasses()
	for p.hasNextDex() {
		p.nextDex()
		p.readClasses()
	}
	if p.err != nil {
		return nil, fmt.Errorf("not a readable dex file: %w", p.err)
	}
	p.methods.sort()
	return p.methods, nil
}

// From version 041 on, a file is a container of dex files. Each has its own header and tables, and all offsets
// count from the container's start. These are places in a header.
const (
	fileSizeAt      = 32
	containerSizeAt = 112
	headerOffsetAt  = 116
)

func (p *dexParser) hasNextDex() bool {
	if p.err != nil || string(p.from(4)[:3]) < "041" {
		return false
	}
	return p.header+uint64(p.word(p.header+fileSizeAt)) < uint64(p.word(containerSizeAt))
}

func (p *dexParser) nextDex() {
	size := uint64(p.word(p.header + fileSizeAt))
	p.header += size
	isHeader := bytes.HasPrefix(p.from(p.header), []byte("dex\n")) && uint64(p.word(p.header+headerOffsetAt)) == p.header
	if size == 0 || !isHeader {
		p.fail(fmt.Errorf("its container has no further dex file at byte %d", p.header))
	}
}

func (p *dexParser) readClasses() {
	const noIndex = 1<<32 - 1
	p.strings = map[uint32]string{}
	p.protos = map[uint32]string{}
	p.earlier = len(p.methods)
	for i := uint32(0); i < p.word(p.header+classTable.header) && p.err == nil; i++ {
		class := p.item(classTable, i)
		source := ""
		if index := p.word(class + 16); index != noIndex {
			source = p.text(index)
		}
		if members := p.word(class + 24); members != 0 {
			p.readClass(uint64(members), source)
		}
	}
}

func (p *dexParser) fail(err error) {
	if p.err == nil {
		p.err = err
		p.data = nil
	}
}

func (p *dexParser) spend(work int) {
	p.work -= work
	if p.work < 0 {
		p.fail(text.OverLimit("its parts overlap", dexWorkPerByte, "times its size", "build it again"))
	}
}

// from returns the rest of the file, and at least four bytes.
func (p *dexParser) from(offset uint64) []byte {
	if offset+4 > uint64(len(p.data)) {
		p.fail(fmt.Errorf("it refers to byte %d, beyond its end", offset))
		return make([]byte, 4)
	}
	return p.data[offset:]
}

func (p *dexParser) word(offset uint64) uint32 { return le.Uint32(p.from(offset)) }

// number reads an unsigned LEB128 and moves the offset past it.
func (p *dexParser) number(offset *uint64) uint32 {
	value, size := binary.Uvarint(p.from(*offset))
	if size <= 0 {
		p.fail(fmt.Errorf("the number at byte %d has no end", *offset))
	}
	p.spend(1)
	*offset += uint64(max(size, 1))
	return uint32(value)
}

func (p *dexParser) item(table dexTable, index uint32) uint64 {
	if size := p.word(p.header + table.header); index >= size {
		p.fail(fmt.Errorf("it refers to item %d of a table of %d", index, size))
	}
	return uint64(p.word(p.header+table.header+4)) + uint64(index)*table.itemBytes
}

func (p *dexParser) text(index uint32) string {
	text, known := p.strings[index]
	if !known {
		offset := uint64(p.word(p.item(stringTable, index)))
		p.number(&offset) // its length in UTF-16
		encoded, _, _ := bytes.Cut(p.from(offset), []byte{0})
		p.spend(len(encoded))
		text = DecodeJavaText(encoded)
		p.strings[index] = text
	}
	return text
}

// DecodeJavaText converts the "modified UTF-8" of dex files and heap dumps, in
// which NUL is two bytes and a character beyond U+FFFF is two surrogates, to UTF-8.
func DecodeJavaText(encoded []byte) string {
	if utf8.Valid(encoded) {
		return string(encoded)
	}
	surrogate := func(b []byte) rune { return 0xd000 | rune(b[1]&0x3f)<<6 | rune(b[2]&0x3f) }
	var decoded []byte
	for b := encoded; len(b) > 0; {
		switch {
		case len(b) >= 6 && b[0] == 0xed && b[1]&0xf0 == 0xa0 && b[3] == 0xed && b[4]&0xf0 == 0xb0:
			decoded = utf8.AppendRune(decoded, utf16.DecodeRune(surrogate(b), surrogate(b[3:])))
			b = b[6:]
		case bytes.HasPrefix(b, []byte{0xc0, 0x80}):
			decoded = append(decoded, 0)
			b = b[2:]
		default:
			decoded = append(decoded, b[0])
			b = b[1:]
		}
	}
	return string(decoded)
}

func (p *dexParser) descriptor(index uint32) string { return p.text(p.word(p.item(typeTable, index))) }

func (p *dexParser) signature(index uint32) string {
	signature, known := p.protos[index]
	if !known {
		proto := p.item(protoTable, index)
		parts := []string{"("}
		if list := uint64(p.word(proto + 8)); list != 0 {
			for i := uint64(0); i < uint64(p.word(list)) && p.err == nil; i++ {
				parts = append(parts, p.descriptor(p.word(list+4+2*i)&0xffff))
				p.spend(len(parts[len(parts)-1]) + 1)
			}
		}
		result := p.descriptor(p.word(proto + 4))
		p.spend(len(result))
		signature = strings.Join(append(parts, ")", result), "")
		p.protos[index] = signature
	}
	return signature
}

func (p *dexParser) readClass(offset uint64, source string) {
	fields := uint64(p.number(&offset)) + uint64(p.number(&offset))
	direct, virtual := p.number(&offset), p.number(&offset)
	for i := uint64(0); i < 2*fields && p.err == nil; i++ {
		p.number(&offset)
	}
	class := ""
	for _, count := range []uint32{direct, virtual} {
		for index := uint32(0); count > 0 && p.err == nil; count-- {
			index += p.number(&offset)
			p.number(&offset) // access flags
			code := uint64(p.number(&offset))
			id := p.item(methodTable, index)
			if code == 0 {
				continue // native or abstract
			}
			if class == "" {
				class = strings.TrimSuffix(strings.TrimPrefix(p.descriptor(p.word(id)&0xffff), "L"), ";")
				class = strings.ReplaceAll(class, "/", ".")
				p.spend(len(class))
			}
			p.methods = append(p.methods, JavaMethod{
				Offset: uint32(code + codeHeaderBytes), Size: 2 * p.word(code+12),
				Source: source, Line: p.firstLine(uint64(p.word(code + 8))),
				Name: Name{class, p.text(p.word(id + 4)), p.signature(p.word(id) >> 16)},
			})
			if len(p.methods)-p.earlier > maxDexMethods {
				p.fail(text.OverLimit("too many functions", maxDexMethods, "", "give a listing of it instead"))
			}
		}
	}
}

// firstLine runs a method's debug program up to its first position.
func (p *dexParser) firstLine(offset uint64) int {
	const end, advanceLine, firstSpecial, lineBase, lineRange = 0, 2, 10, -4, 15
	operands := [firstSpecial]int{1: 1, 3: 3, 4: 4, 5: 1, 6: 1, 9: 1}
	if offset == 0 {
		return -1
	}
	line := int(p.number(&offset))
	for parameters := p.number(&offset); parameters > 0 && p.err == nil; parameters-- {
		p.number(&offset)
	}
	for p.err == nil {
		opcode := int(p.from(offset)[0])
		p.spend(1)
		offset++
		switch {
		case opcode == end:
			return -1
		case opcode >= firstSpecial:
			return line + lineBase + (opcode-firstSpecial)%lineRange
		case opcode == advanceLine:
			start := offset
			step := p.number(&offset)
			unused := 32 - min(7*(offset-start), 32)
			line += int(int32(step<<unused) >> unused)
		}
		for range operands[opcode] {
			p.number(&offset)
		}
	}
	return -1
}
