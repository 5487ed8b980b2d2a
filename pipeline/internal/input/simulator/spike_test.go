package simulator

import (
	"strings"
	"testing"

	"emutrace/pipeline/internal/isa"
)

const (
	loggedSpin = "core   0: 0x80000010 (0x0000a001) c.j     pc + 0\n"
	commitSpin = "core   0: 3 0x80000010 (0xa001)\n"
	oldROM     = "core   0: 0x000000000000100c (0x0182a283) lw      t0, 24(t0)\n"
)

var spikeCases = []parserCase{
	{
		Name:  "output among the lines",
		Trace: "core 0: ready\ncore   0: >>>>  main\nHi" + loggedSpin + "3 0x10\n",
		Want:  "80000010=a001",
	},
	{
		Name:  "a spin is counted",
		Trace: loggedSpin + "core   0: exception interrupt #7, epc 0x80000010\ncore   0: Executed 17 times\n",
		Want:  "80000010=a001, exception 80000010, repeat 10",
	},
	{
		Name:  "a spin with commits is not counted twice",
		Trace: loggedSpin + commitSpin + commitSpin + "core   0: Executed 2 times\n",
		Want:  "80000010=a001, 80000010=a001",
	},
	{
		Name: "a trap has no commit",
		Trace: "core   1: 0x80000282 (0x00000073) ecall\ncore   1: exception trap_machine_ecall, epc 0x80000282\n" +
			"core   1:           tval 0x0000000b\n" + commitSpin,
		Want: "80000282=00000073 on 1, exception 80000282 on 1, 80000010=a001",
	},
	{
		Name: "stack pointer and vector",
		Trace: "core   0: 3 0x80000000 (0x4102) x2  0x8000b000 mem 0x80001000\r\n" +
			"core   0: 3 0x80000002 (0x305292f3) x20 0x00000000 c773_mtvec 0x8000002c\n",
		Want: "80000000=4102, sp 8000b000, 80000002=305292f3, vector 8000002c",
	},
	{
		Name:  "older RV32",
		Trace: oldROM + "core   0: 0xffffffff80000000 (0x0000b117) auipc\n3 0x80000000 (0x0000b117) x 2 0x8000b000\n",
		Want:  "100c=0182a283, 80000000=0000b117, sp 8000b000",
	},
	{Name: "high RV64", Trace: "core   0: 1 0xffffffff80000000 (0x0001)\n", Want: "ffffffff80000000=0001"},
	{Name: "garbled pc", Trace: "core   0: 0x8000zz00 (0x00000013) nop\n", Want: "error: line 1: an instruction is"},
	{Name: "garbled x2", Trace: "core   0: 3 0x80000000 (0x4102) x2  0x80zz\n", Want: "error: line 1: a register's"},
	{Name: "no epc", Trace: "core   0: exception trap\n", Want: "error: line 1: an exception is"},
	{Name: "unknown line", Trace: "core   0: 8000\n", Want: "error: line 1: it is none"},
	{Name: "6 bytes", Trace: "core   0: 3 0x80000000 (0x00000000001f)\n", Want: "error: line 1: an instruction is"},
	{Name: "too many harts", Trace: "core 1024: 3 0x80000010 (0xa001)\n", Want: "error: line 1: a hart's number"},
}

func TestParseSpike(t *testing.T) { checkParser(t, newSpikeParser, spikeCases) }

func TestWidth(t *testing.T) {
	for trace, want := range map[string]isa.Set{
		loggedSpin: isa.RISCV32, oldROM: isa.RISCV32, "core   0: 3 0x0000000080000010 (0xa001)\n": isa.RISCV64,
	} {
		p := newSpikeParser(strings.NewReader(trace))
		_, _ = p.Read(nil) // it ends
		if got := p.Facts().Processor; got != want {
			t.Errorf("%q: got %v, want %v", trace, got, want)
		}
	}
}

func TestRecognizeSpike(t *testing.T) {
	for head, want := range map[string]bool{
		"banner\r\n" + commitSpin: true, "core   0: 0x80000000 (0x00000093) DASM(00000093)\n": false, "3 0x10\n": false,
	} {
		if recognizeSpike([]byte(head)) != want {
			t.Errorf("%q: want %v", head, want)
		}
	}
}

func FuzzSpike(f *testing.F) { fuzzParser(f, newSpikeParser, spikeCases) }

func BenchmarkLog(b *testing.B) {
	benchmarkParser(b, newSpikeParser, "core   0: 0x%08[2]x (0x%08[3]x) addi    a1, t0, 32\n")
}

func BenchmarkCommits(b *testing.B) {
	benchmarkParser(b, newSpikeParser, "core   0: 3 0x%08[2]x (0x%08[3]x) x11 0x%08[3]x\n")
}
