package simulator

import (
	"io"
	"strings"
	"testing"

	"emutrace/pipeline/internal/isa"
)

func newTextParser(in io.Reader) Parser { return ReadLines(in, new(renodeTextParser)) }

var textCases = []parserCase{
	{Name: "PC", Trace: "Renode 1.16\n0x3C0\r\n0x3C2\r\n", Want: "3c0, 3c2"},
	{
		Name: "PCAndOpcode with accesses",
		Trace: "0x40: 0x4668\nMemoryIOWrite with address 0xBFA0 => 0x1FA0, value 0x1\nMemory is fine\n" +
			"0x42: 0xF3808809\n",
		Want: "40=4668, access bfa0, 42=f3808809",
	},
	{Name: "Disassembly", Trace: "0x6000040e:   f7ffeff6  blx #-20   [outer]\n", Want: "6000040e=f7ffeff6"},
	{
		Name: "registers",
		Trace: "0x40: 0x1101\n Pre: RA / X1: 0x0 | SP / X2: 0x1000 | #9: 0x1\nMemoryRead with address 0x60, value 0x1\n" +
			"Post: RA / X1: 0x0 | SP / X2: 0xFE0\n",
		Want: "sp 1000, 40=1101, sp fe0",
	},
	{
		Name: "Cortex-M's stacks change places",
		Trace: "0x40\nPost: SP / R13: 0x1000 | OtherSP: 0x8000\n0x42\nPost: SP / R13: 0x8000 | OtherSP: 0x1000\n" +
			"0x90\n Pre: SP / R13: 0x1000 | OtherSP: 0x7FE0\n",
		Want: "40, sp 1000 of 1, sp 8000 of 2, 42, sp 8000 of 2, sp 1000 of 1, select 0 of 2, " +
			"sp 1000 of 1, sp 7fe0 of 2, 90",
	},
	{
		Name:  "a trace begins on the process stack",
		Trace: "0x40\nPost: SP / R13: 0x8000 | OtherSP: 0x1000\n0x90\n Pre: SP / R13: 0x1000 | OtherSP: 0x7FE0\n",
		Want:  "40, sp 8000 of 1, sp 1000 of 2, sp 1000 of 1, sp 7fe0 of 2, 90",
	},
	{Name: "garbled register", Trace: "Post: SP: 0x1z\n", Want: "error: line 1: a stack pointer's"},
	{Name: "colours", Trace: "\x1b[31m0x40\x1b[0m\n", Want: "40"},
	{Name: "glued lines", Trace: "0x40:   4668  mov r0, sp0x42:   4668  mov r0, sp\n", Want: "error: line 1: two lines"},
	{Name: "lost encoding", Trace: "0x40: 0x4668\n0x42\n", Want: "40=4668, error: line 2: an instruction is garbled"},
	{Name: "short encoding", Trace: "0x40: 0x466\n", Want: "error: line 1: an instruction is garbled"},
	{Name: "6 bytes", Trace: "0x40: 0x00000000001f\n", Want: "error: line 1: an instruction is"},
	{Name: "garbled access", Trace: "MemoryRead with address 0x6z\n", Want: "error: line 1: a memory access"},
}

const (
	riscvHeader = "ReTrace\x04\x04\x01\x00\x07riscv32"
	renodeNop   = "\x40\x00\x00\x00\x02\x01\x00"
	blockOfOne  = "\x01\x00\x00\x00\x00\x00\x00\x00"
	thumbCall   = "\x40\x00\x00\x00\x04\xf6\xef\xff\xf7\x00"
)

var binaryCases = []parserCase{
	{Name: "PC", Trace: "ReTrace\x04\x04\x00\x40\x00\x00\x00\x00", Want: "40"},
	{
		Name:  "version 4 with blocks",
		Trace: "ReTrace\x04\x04\x01\x01\x06armv7a\x01" + blockOfOne + thumbCall + "\x00" + blockOfOne + thumbCall,
		Want:  "40=f7ffeff6 Thumb, 40=f7ffeff6 A32",
	},
	{
		Name:  "version 5 with blocks",
		Trace: "ReTrace\x05\x04\x01\x02\x05thumb\x06armv7a\x00" + blockOfOne + thumbCall,
		Want:  "40=f7ffeff6 Thumb",
	},
	{
		Name: "extras",
		Trace: riscvHeader + renodeNop + "\x02" + strings.Repeat("v", 16) + "\x03\x00\x02\x00" + strings.Repeat("a", 16) +
			"\x01\x03" + blockOfOne + strings.Repeat("m", 16) + "\x00",
		Want: "40=0001, access 1",
	},
	{
		Name:  "registers",
		Trace: riscvHeader + renodeNop + "\x04\x00\x02\x02#9\x01\x07\x07SP / X2\x04\x00\x10\x00\x00\x00",
		Want:  "40=0001, sp 1000",
	},
	{
		Name:  "cut",
		Trace: riscvHeader + renodeNop + "\x00" + renodeNop,
		Want:  "40=0001, error: byte 34: the last record is cut off",
	},
	{Name: "unknown extra", Trace: riscvHeader + renodeNop + "\x09", Want: "error: byte 26: the kind of an extra"},
	{Name: "version 3", Trace: "ReTrace\x03\x04\x00", Want: "error: it is version 3"},
	{Name: "Opcode", Trace: "ReTrace\x04\x00\x01", Want: "error: it is in Renode's format Opcode"},
	{Name: "other processor", Trace: "ReTrace\x04\x04\x01\x00\x05sparc", Want: `error: it is a trace of "sparc"`},
}

func TestText(t *testing.T)   { checkParser(t, newTextParser, textCases) }
func TestBinary(t *testing.T) { checkParser(t, newRenodeBinaryParser, binaryCases) }

func TestRecognizeText(t *testing.T) {
	for head, want := range map[string]bool{
		"banner\r\n0x40\r\n0x3C0\r\n0x3C2\r\n0x3C4\r\n0x3C8\r\n0x3CA\r\n": true,
		"0x40: 0x4668\n0x42: 0xF3808809\n":                                true,
		"0x4668\n0xF3808809\n0x2002\n0x4770\n":                            true,
		"0x1\n0x2\n0x3\n0x4\n0x5\n0x6\n":                                  false,
		"0x1000\n0x2000\n0xDEADBEEF\n":                                    false,
		"0x10: 0x1234\n0x20: 0x5678\n":                                    false,
	} {
		if recognizeRenodeText([]byte(head)) != want {
			t.Errorf("%q: want %v", head, want)
		}
	}
}

func TestProcessorByEncodings(t *testing.T) {
	for trace, want := range map[string]isa.Set{
		"0x0: 0x2C45\n0x40: 0x8082\n":        isa.RISCV32,
		"0x0: 0x2505\n0x2: 0x8082\n":         isa.RISCV64,
		"0x0: 0xF3808808\n0x4: 0x4770\n":     isa.CortexM,
		"0x0: 0xE59FD008\n0x4: 0xE12FFF1E\n": isa.ARM,
		"0x0: 0x940000F8\n0x4: 0xD65F03C0\n": isa.AArch64,
	} {
		p := newTextParser(strings.NewReader(trace))
		_, _ = p.Read(nil) // it ends
		if facts := p.Facts(); !facts.KnowsProcessor || facts.Processor != want {
			t.Errorf("%q: got %+v, want %v", trace, facts, want)
		}
	}
}

func FuzzText(f *testing.F)   { fuzzParser(f, newTextParser, textCases) }
func FuzzBinary(f *testing.F) { fuzzParser(f, newRenodeBinaryParser, binaryCases) }

func BenchmarkPC(b *testing.B) { benchmarkParser(b, newTextParser, "0x%[2]X\n") }

func BenchmarkPCAndOpcode(b *testing.B) {
	benchmarkParser(b, newTextParser, "0x%[2]X: 0x%08[3]X\n")
}

func BenchmarkDisassembly(b *testing.B) {
	benchmarkParser(b, newTextParser, "0x%08[2]x:   %08[3]x  addi t0, t0, 20                      [main]\n")
}
