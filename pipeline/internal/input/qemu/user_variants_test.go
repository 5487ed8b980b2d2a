package qemu

import (
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/stack/stacktest"
	"emutrace/symbols"
)

var traceItems = regexp.MustCompile(`(?m)^target_mmap.*\n`)

// asBytes rewrites a log's AArch64 instructions as a QEMU with no disassembler shows them.
func asBytes(log string) string {
	return regexp.MustCompile(`(?m)(^0x\w+:  .*\n)+`).ReplaceAllStringFunc(log, func(block string) string {
		var code []byte
		for line := range strings.Lines(block) {
			value, _ := cutHex([]byte(strings.Fields(line)[1]))
			code = binary.LittleEndian.AppendUint32(code, uint32(value))
		}
		text := strings.Fields(block)[0] + "  \n"
		for line := range slices.Chunk(code, 32) {
			text += fmt.Sprintf("OBJD-T: %x\n", line)
		}
		return text
	})
}

func TestPlainerQEMUsGiveTheSameCalls(t *testing.T) {
	log, library := storedLog(t)
	want, _ := rebuildLog(log, library)
	for name, plain := range map[string]string{
		"no disassembler": asBytes(log),
		"no trace items":  traceItems.ReplaceAllString(log, ""),
	} {
		got, err := rebuildLog(plain, library)
		if err != nil || plain == log || got.Text() != want.Text() || len(got.Table.Warnings()) > 0 {
			t.Errorf("%s: %v, %q\ngot  %s\nwant %s", name, err, got.Table.Warnings(), got.Text(), want.Text())
		}
	}
}

func TestLongX86InstructionGoesOnInTheNextLine(t *testing.T) {
	p := userParser{block: group{IsOpen: true}}
	for line := range strings.SplitSeq("0x10:  48 c7 44 24 b8 00 10 00  movq     $0x1000, -0x48(%rsp)\n"+
		"0x18:  00\n0x19:  01 c0                    addl     %eax, %eax", "\n") {
		if err := p.readInstruction([]byte(line)); err != nil {
			t.Fatal(err)
		}
	}
	if got := fmt.Sprintf("%x %x", p.block.Address, p.block.Code); got != "10 48c74424b80010000001c0" {
		t.Errorf("got %s", got)
	}
}

const (
	mapsCode = `9 openat(-100,"/lib/a.so",O_CLOEXEC) = 4` + "\n9 mmap2(NULL,8000,PROT_EXEC|PROT_READ,MAP_PRIVATE,4,0x2)"
	newCode  = "page layout changed following mmap\nstart    end      size     prot\n" +
		"00005000-00007000 00002000 rw-\n00007000-0000b000 00004000 r-x\n"
)

func TestMappingsWithoutTheTraceItems(t *testing.T) {
	log, library := storedLog(t)
	log = traceItems.ReplaceAllString(log, "")
	for name, c := range map[string]struct {
		calls, want string
		warns       bool
	}{
		"another thread's result comes first": {mapsCode + newCode + " = 0x5000\n = 0x7000\n", "7000-8f40@2000", false},
		"a fixed address": {
			strings.NewReplacer("NULL", "0x9000", "PRIVATE", "FIXED").Replace(mapsCode) + "\n", "9000-af40@2000", false,
		},
		"a failure": {mapsCode + " = -1 errno=12\n" + newCode + " = 0x7000\n", "", false},
		"two threads map code": {
			mapsCode + "9 mmap(NULL,8000,PROT_EXEC,MAP_ANONYMOUS,-1,0)" + newCode + " = 0x7000\n",
			"7000-8f40@2000", true,
		},
	} {
		got := ""
		in := &input.Input{Library: library.Copy(), Table: new(event.Table), Mapped: func(_ int64, m symbols.Mapping) {
			if m.Path == "/lib/a.so" {
				got += fmt.Sprintf("%x-%x@%x", m.Start, m.End, m.Offset)
			}
		}}
		err := stacktest.Rebuild(in, log+c.calls, parseUser, event.Discard{})
		if err != nil || got != c.want || warnsOf(in.Table, "at the same time") != c.warns {
			t.Errorf("%s: got %q, %v, %q", name, got, err, in.Table.Warnings())
		}
	}
}

func warnsOf(table *event.Table, words string) bool {
	return strings.Contains(strings.Join(table.Warnings(), "\n"), words)
}

func TestReturnIntoAFunctionWithNoOpenCallIsAChangeOfStack(t *testing.T) {
	log, library := storedLog(t)
	descriptions := regexp.MustCompile(`(?m)^(Trace|--- |\d+ \w+\().*\n`).ReplaceAllString(log, "")
	for lines, want := range map[string]bool{
		"0: start, 0: fib, 0: base, 0: back": false,
		"0: fib, 0: base, 0: back":           true,
	} {
		v, err := rebuildLog(descriptions+blocksOfFib.Replace(lines)+"\n9 exit_group(0)\n", library)
		if err != nil || warnsOf(v.Table, "cannot be trusted") != want {
			t.Errorf("%s: got %q, %v", lines, v.Table.Warnings(), err)
		}
	}
}

func TestFatalSignalIsNamedWithItsStack(t *testing.T) {
	log, library := storedLog(t)
	beforeFib, _, _ := strings.Cut(log, "] fib\n")
	v, err := rebuildLog(beforeFib+"] fib\n--- SIGSEGV {si_signo=SIGSEGV} ---\n", library)
	if err != nil || !warnsOf(v.Table, "SIGSEGV") || !warnsOf(v.Table, "fib") {
		t.Errorf("got %q, %v", v.Table.Warnings(), err)
	}
}
