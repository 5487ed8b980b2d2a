package job

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"emutrace/pipeline/internal/archive"
	"emutrace/symbols/text"
)

// foreignFiles are what people mistake for a trace that we can read.
var foreignFiles = []struct {
	recognize func(head []byte) bool
	what      string
	isTrace   bool // or may hold traces
}{
	{startsWith("SIMPLEPERF"), "a simpleperf profile; Android Studio and Perfetto open it", true},
	{startsWith("PERFILE2"), "a perf or simpleperf recording; 'perf report' and 'simpleperf report' open it", true},
	{
		hasLine(`^ *\d+: [\w.\[\]]+:? +(A\d+ +)?(T\d+ +: +)?(0x[0-9a-f]+|@\S+)[ .].*: `),
		"a gem5 Exec trace, which has no encodings; on Arm, set the CPU's tracer to TarmacTracer()", true,
	},
	{
		hasLine(`^(gem5 (Simulator System|version )|---------- Begin Simulation Statistics)|` +
			`^ *\d+: (global|(system|board)\.[\w.\[\]]+): `),
		"a gem5 log, with no instructions that can be read; on Arm, set the CPU's tracer to TarmacTracer()", true,
	},
	{
		hasLine(`^\[\d+\] \[V?[MSUH]S?\]: 0x[[:xdigit:]]+ \(0x[[:xdigit:]]+\)|^mem\[X,0[xb][[:xdigit:]]+\] -> `),
		"a Sail log, which cannot be read; run the program in Spike with -l --log-commits", true,
	},
	{
		hasLine(`\(0x[0-9a-f]+\) DASM\(`),
		"a CVA6 .dasm trace, which cannot be read; run the program in Spike with -l --log-commits", true,
	},
	{
		hasLine(`^ *[\d.]+ ?ns +\d+ [MSUD] [0-9a-f]{8,16} [01] [0-9a-f]{4,8} `),
		"a CVA6 trace_hart log, which cannot be read; run the program in Spike with -l --log-commits", true,
	},
	{
		hasLine(`^pc,instr,gpr,csr,binary,mode,`),
		"a riscv-dv CSV file; give the log of Spike or Ibex that it was made from", true,
	},
	{
		hasLine(`\A *1 .*\n *2( .*)?\n *3( .*)?\n`),
		`a text with a number before each line; sed -E 's/^ *[0-9]+ ?//' removes them`, false,
	},
	{isSystrace, "a systrace capture; Perfetto opens it", true},
	{isPerfetto, "a Perfetto trace; Perfetto and Android Studio open it", true},
	{startsWith("\x7fELF"), "a program; give it with -r, -k or --elf, or run it with 'emutrace record'", false},
	{startsWith("dex\n", "dey\n"), "a dex file; put it under a root given with -r", false},
	{
		startsWith("7z\xbc\xaf", "Rar!", "\x04\x22\x4d\x18", "\x1f\x9d"),
		"packed with 7z, rar, lz4 or compress; unpack it first", true,
	},
}

func startsWith(magics ...string) func([]byte) bool {
	return func(head []byte) bool {
		for _, magic := range magics {
			if bytes.HasPrefix(head, []byte(magic)) {
				return true
			}
		}
		return false
	}
}

func hasLine(pattern string) func([]byte) bool {
	line := regexp.MustCompile("(?m)" + pattern)
	return func(head []byte) bool { return line.Match(text.Start(head)) }
}

func isSystrace(head []byte) bool {
	return bytes.Contains(head, []byte("# tracer: ")) ||
		bytes.Contains(head[:min(len(head), 64)], []byte("TRACE:\n")) ||
		bytes.Contains(head, []byte("<title>Android System Trace"))
}

// isPerfetto looks for a row of packets: field 1 of a protocol buffer, again and again.
func isPerfetto(head []byte) bool {
	isText := !bytes.ContainsFunc(head, func(r rune) bool { return r < '\t' })
	for packets := 0; len(head) > 0 && packets < 8; packets++ {
		size, n := binary.Uvarint(head[1:])
		if head[0] != '\n' || n < 0 {
			return false
		}
		head = head[min(uint64(len(head)), uint64(1+n)+min(size, uint64(len(head)))):]
	}
	return !isText
}

func errForeign(head []byte) error {
	if len(head) == 0 {
		return errors.New("the file is empty")
	}
	for _, foreign := range foreignFiles {
		if foreign.recognize(head) {
			return errors.New("it is " + foreign.what)
		}
	}
	return fmt.Errorf("it is not a recording, an archive, a .trace, hprof or pprof file, a QEMU or event log, "+
		"or the trace of a simulator (Tarmac, Spike, Ibex or Renode); it starts with %.24q", head)
}

// looksLikeTrace reports whether a user would take a file that we cannot read for a trace.
func looksLikeTrace(name string, head []byte) bool {
	extension := strings.ToLower(filepath.Ext(archive.TrimCompression(name)))
	if slices.Contains([]string{".trace", ".dmtrace", ".hprof", ".pftrace", ".perfetto-trace"}, extension) {
		return true
	}
	for _, foreign := range foreignFiles {
		if foreign.isTrace && len(head) > 0 && foreign.recognize(head) {
			return true
		}
	}
	return false
}
