package input

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	"emutrace/pipeline/internal/isa"
	"emutrace/symbols"
)

// telltales are instructions, as their bytes, that say what a program expects to run on.
type telltales struct {
	step               int // the alignment of instructions
	systemCalls, traps []string
}

var (
	// ecall; mret and sret
	riscvTelltales = telltales{2, []string{"\x73\x00\x00\x00"}, []string{"\x73\x00\x20\x30", "\x73\x00\x20\x10"}}
	// svc 0 and the call of semihosting, which user-mode QEMU has too; eret
	aarch64Telltales = telltales{4, []string{"\x01\x00\x00\xd4", "\x00\x00\x5e\xd4"}, []string{"\xe0\x03\x9f\xd6"}}
	// the same calls, in ARM and in Thumb
	armTelltales = telltales{2, []string{"\x00\x00\x00\xef", "\x56\x34\x12\xef", "\x00\xdf", "\xab\xdf", "\xab\xbe"}, nil}
)

// IsFirmware reports whether an ELF file is plainly firmware. Having no C library does not make it so.
// It takes a table of vectors, or two of these: it returns from traps, it makes no system call, and it is not
// laid out as for Linux, which loads a file's header with it.
func IsFirmware(file io.ReaderAt, image *symbols.Image) bool {
	processor, err := ProcessorOf(image)
	if err != nil || !image.Fixed || image.Interpreter != "" || image.HasGo || len(image.Code) == 0 {
		return false
	}
	isTable := func(s symbols.Segment) bool { return startsWithVectors(file, s, image) }
	if processor.StacksRegisters && slices.ContainsFunc(slices.Concat(image.Segments, image.Code), isTable) {
		return true
	}
	signs := riscvTelltales
	if processor.Set == isa.AArch64 {
		signs = aarch64Telltales
	} else if processor.HasThumb() {
		signs = armTelltales
	}
	var callsSystem, returnsFromTraps bool
	for _, s := range image.Code {
		const enough = 16 << 20
		code, _ := io.ReadAll(io.NewSectionReader(file, int64(s.Offset), int64(min(s.Size, enough)))) // a part will do
		callsSystem = callsSystem || s.Size > enough || hasAny(code, signs.systemCalls, signs.step)
		returnsFromTraps = returnsFromTraps || hasAny(code, signs.traps, signs.step)
	}
	if slices.ContainsFunc(image.Segments, func(s symbols.Segment) bool { return s.Offset == 0 && s.Size > 0 }) {
		return returnsFromTraps && !callsSystem
	}
	return returnsFromTraps || !callsSystem
}

// startsWithVectors looks for a stack pointer, and then the address of Thumb code.
func startsWithVectors(file io.ReaderAt, s symbols.Segment, image *symbols.Image) bool {
	var table struct{ Stack, Reset uint32 }
	err := binary.Read(io.NewSectionReader(file, int64(s.Offset), int64(s.Size)), binary.LittleEndian, &table)
	holdsReset := func(code symbols.Segment) bool { return uint64(table.Reset)-code.Address < code.Size }
	return err == nil && table.Stack != 0 && table.Stack%4 == 0 && table.Reset%2 == 1 &&
		slices.ContainsFunc(image.Code, holdsReset)
}

func hasAny(code []byte, instructions []string, step int) bool {
	for _, instruction := range instructions {
		for at := 0; ; at++ {
			distance := bytes.Index(code[at:], []byte(instruction))
			if distance < 0 {
				break
			}
			at += distance
			if at%step == 0 {
				return true
			}
		}
	}
	return false
}
