package symbols

import (
	"bytes"
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"slices"
)

// This file reads function bounds from the tables that unwind exceptions, which stripping leaves.

// exidxBounds reads .ARM.exidx. The linker merges neighbours that unwind alike, so an
// entry says where a function starts, but not that it is the only one.
func exidxBounds(file *elf.File) ([]span, error) {
	index := segmentFields(file, elf.PT_ARM_EXIDX)
	if file.Machine != elf.EM_ARM || index == nil {
		return nil, nil
	}
	var bounds []span
	for len(index.data) > 0 {
		here := uint32(index.address)
		distance := int32(index.unsigned(4)<<1) >> 1 // it has 31 bits
		index.take(4)
		start := codeAddress(file, uint64(here+uint32(distance)))
		if p := segmentAt(file, start); p != nil && index.err == nil {
			bounds = append(bounds, span{start, p.Vaddr + p.Filesz, Function{Bounded: true}})
		}
	}
	return bounds, index.err
}

// The encodings of a pointer in .eh_frame: a format in the low four bits, and a base above.
const (
	formatMask   = 0x0f
	signedFormat = 0x08
	baseMask     = 0x70
	pcRelative   = 0x10
)

func (f *fields) pointer(encoding byte) uint64 {
	here := f.address
	var value uint64
	switch format := encoding & formatMask; format &^ signedFormat {
	case 0:
		value = f.word()
	case 2, 3, 4:
		size := uint64(1) << (format&^signedFormat - 1)
		value = f.unsigned(size)
		if unused := 64 - 8*size; format&signedFormat != 0 {
			value = uint64(int64(value<<unused) >> unused)
		}
	default:
		f.err = fmt.Errorf("unknown pointer format %#x", encoding)
	}
	switch encoding & baseMask {
	case 0:
	case pcRelative:
		value += here
	default:
		f.err = fmt.Errorf("unknown pointer base %#x", encoding)
	}
	return value & (1<<(8*wordBytes(f.file)) - 1)
}

// findFrames returns .eh_frame, and how many FDEs it has if its end is not known.
func findFrames(file *elf.File) (frames *fields, count int) {
	if section := file.Section(".eh_frame"); section != nil {
		data, err := sectionData(section)
		return &fields{file: file, data: data, address: section.Addr, err: err}, -1
	}
	header := segmentFields(file, elf.PT_GNU_EH_FRAME)
	if header == nil {
		return &fields{}, 0
	}
	const omitted = 0xff
	header.take(1)
	addressEncoding, countEncoding := byte(header.unsigned(1)), byte(header.unsigned(1))
	header.take(1)
	address := header.pointer(addressEncoding)
	count = -1
	if countEncoding != omitted {
		count = int(header.pointer(countEncoding))
	}
	if header.err != nil {
		return header, 0
	}
	return fieldsAt(file, address, maxTableBytes), count
}

// cie is what the FDEs that point to a common information entry share.
type cie struct {
	encoding  byte
	augmented bool
	signal    bool // its FDEs start before their code, which is returned to
}

func (f *fields) cie() (c cie) {
	version := f.unsigned(1)
	augmentation, _, _ := bytes.Cut(f.data, []byte{0})
	f.take(uint64(len(augmentation)) + 1)
	f.leb128() // the alignment of code
	f.leb128() // and of data
	if version == 1 {
		f.take(1) // the register with the return address
	} else {
		f.leb128()
	}
	for _, letter := range augmentation {
		switch letter {
		case 'z':
			c.augmented = true
			f.leb128()
		case 'L':
			f.take(1)
		case 'P':
			f.pointer(byte(f.unsigned(1)) & formatMask)
		case 'R':
			c.encoding = byte(f.unsigned(1))
		case 'S':
			c.signal = true
		}
	}
	return c
}

// frameBounds reads .eh_frame. After an error, the bounds before it are good.
func frameBounds(file *elf.File) (bounds []span, err error) {
	frames, count := findFrames(file)
	cies := map[uint64]cie{}
	for count != 0 && len(frames.data) > 0 && frames.err == nil {
		address := frames.address
		length := frames.unsigned(4)
		if length == 0 {
			break
		}
		entry := fields{file: file, address: frames.address}
		entry.data = frames.take(length)
		if distance := entry.unsigned(4); distance == 0 {
			cies[address] = entry.cie()
		} else if common, found := cies[address+4-distance]; !found {
			entry.err = errors.New("an FDE has no CIE")
		} else {
			count--
			if s := entry.fde(common); entry.err == nil && !common.signal {
				bounds = append(bounds, s)
			}
		}
		if entry.err != nil {
			return bounds, entry.err
		}
	}
	return bounds, frames.err
}

// lazyPLT is how linkers describe the PLT of x86-64: two pushes, and then an expression.
var lazyPLT = []byte{0x0e, 16, 0x46, 0x0e, 24, 0x4a, 0x0f}

func (f *fields) fde(common cie) span {
	start := codeAddress(f.file, f.pointer(common.encoding))
	end := start + f.pointer(common.encoding&formatMask)
	if common.augmented {
		f.take(f.leb128())
	}
	if f.file.Machine == elf.EM_X86_64 && bytes.HasPrefix(f.data, lazyPLT) {
		return span{start, end, Function{Name: PLT, Sized: true, Stub: true}}
	}
	return span{start, end, Function{Sized: true, Bounded: true, Cold: startsInFrame(f.data)}}
}

// startsInFrame reports whether an FDE describes a frame before its first instruction has run.
// No call comes there: it is a part of a function that the compiler has moved away.
func startsInFrame(instructions []byte) bool {
	const (
		defineFrame, defineFrameRegister, defineFrameOffset, defineFrameExpression = 0x0c, 0x0d, 0x0e, 0x0f
		registerExpression, signedReturnAddress                                    = 0x10, 0x2d
		savedRegister, primaryMask                                                 = 0x80, 0xc0
	)
	if len(instructions) == 0 {
		return false
	}
	switch instructions[0] {
	case defineFrame, defineFrameRegister, defineFrameOffset, defineFrameExpression,
		registerExpression, signedReturnAddress:
		return true
	}
	return instructions[0]&primaryMask == savedRegister
}

// newBoundsTable ends each span where the next starts. Of two with one start, it keeps the shorter.
func newBoundsTable(bounds []span) functionTable {
	slices.SortFunc(bounds, func(a, b span) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end))
	})
	bounds = slices.CompactFunc(bounds, func(a, b span) bool { return a.start == b.start })
	for i := range bounds {
		bounds[i].function.Start = bounds[i].start
		if i > 0 {
			bounds[i-1].end = min(bounds[i-1].end, bounds[i].start)
		}
	}
	return bounds
}
