package simulator

import (
	"testing"
)

const heading = "Time\tCycle\tPC\tInsn\tDecoded instruction\tRegister and memory contents\n"

var ibexCases = []parserCase{
	{
		Name: "banner and output",
		Trace: "Simulation of Ibex\n" + heading +
			"3\tapples\n  24\t  8\t00100088\t    2c45\tc.jal\t100338\t  x1=0x0010008a\r\n",
		Want: "100088=2c45 at 8",
	},
	{
		Name: "only writes of x2",
		Trace: "18\t5\t00100080\t0000c117\tauipc\tx2,0xc\t  x2=0x0010c080+0x000000000\n" +
			"20\t6\t00100084\t850a\tc.mv\tx12,x2\t  x2:0x0010c080 x12=0x0010c080\n",
		Want: "100080=0000c117 at 5, sp 10c080, 100084=850a at 6",
	},
	{
		Name:  "marked traps",
		Trace: "2\t1\t00100272\t00000073\t-->ecall\t\n4\t2\t0010001c\t1101\t==>c.addi\tx2,-32\t  x2=0x0010bfe0\n",
		Want:  "100272=00000073 at 1, exception 100272, exception ffffffffffffffff, 10001c=1101 at 2, sp 10bfe0",
	},
	{
		Name:  "the cycle wraps",
		Trace: "2\t4294967295\t00000010\t0001\tc.nop\t\n4\t1\t00000012\t0001\tc.nop\t\n",
		Want:  "10=0001 at 4294967295, 12=0001 at 4294967297",
	},
	{
		Name:  "a reset is no wrap",
		Trace: "2 ns\t900\t00000010\t0001\tc.nop\t\n4.5ns\t5\t00000080\t0001\tc.nop\t\n",
		Want:  "10=0001 at 900, 80=0001 at 5",
	},
	{
		Name:  "a console's text before a record",
		Trace: "ok2\t900\t00000010\t0001\tc.nop\t\n",
		Want:  "error: line 1: something stands before a record",
	},
	{
		Name: "cm.popret returns to itself",
		Trace: "2\t1\t00000010\t01010113\taddi\tx2,x2,16\t  x2=0x00001010 expand_insn: (0xbe42 cm.popret)\n" +
			"4\t2\t00000010\t00008067\tjalr\tx0,0(x1)\t  x0=0x00000000 expand_insn: (0xbe42 cm.popret)\n" +
			"6\t3\t00000010\t00c12083\tlw\tx1,12(x2)\t  x1=0x00000040 expand_insn: (0xbe42 cm.popret)\n",
		Want: "10=be42 at 1, sp 1010, 10=be42 at 3",
	},
	{Name: "garbled pc", Trace: "2\t1\t0010zz72\t0001\tc.nop\t\n", Want: "error: line 1: an instruction is garbled"},
	{Name: "half an encoding", Trace: "2\t1\t00100072\t0013\taddi\t\n", Want: "error: line 1: an instruction is garbled"},
	{Name: "6 bytes", Trace: "2\t1\t00100072\t00000000001f\tx\t\n", Want: "error: line 1: an instruction is"},
	{Name: "half a line", Trace: "     2\t    1\t0010\n", Want: "error: line 1: an instruction is garbled"},
	{Name: "garbled x2", Trace: "2\t1\t00100072\t1101\tc.addi\t  x2=0x00zz\n", Want: "error: line 1: the stack pointer"},
}

func TestParseIbex(t *testing.T) { checkParser(t, newIbexParser, ibexCases) }

func TestRecognizeIbex(t *testing.T) {
	for head, want := range map[string]bool{
		ibexCases[0].Trace: true, ibexCases[1].Trace: true, "10\t1\t00100080\t1234\tenter\tmain\n": false,
	} {
		if Ibex.Recognize([]byte(head)) != want {
			t.Errorf("%q: want %v", head, want)
		}
	}
}

func FuzzIbex(f *testing.F) { fuzzParser(f, newIbexParser, ibexCases) }

func BenchmarkParse(b *testing.B) {
	benchmarkParser(b, newIbexParser,
		"%15[1]d\t%10[1]d\t%08[2]x\t%08[3]x\taddi\tx2,x2,-128\t  x2:0x%08[2]x  x2=0x%08[3]x\n")
}
