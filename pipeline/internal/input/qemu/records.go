package qemu

import (
	"bytes"
	"fmt"
	"regexp"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/words"
	"emutrace/symbols/text"
)

var (
	recordStart = regexp.MustCompile(
		`Trace \d+: |Stopped execution |cpu_io_recompile: |\d \w+\(|Taking exception |\w=\w+ `,
	)
	stoppedRecord = regexp.MustCompile(`^Stopped execution of TB chain before \w+ \[([0-9a-f]{1,16})\]`)
)

// traceRecord says that a CPU is about to run a block.
type traceRecord struct {
	CPU     int
	Host    uint64 // the address of the block's translation
	Address uint64
	// These are the rest of the line from such a field on, and are only valid until the next.
	base, flags []byte
}

// parse fills an empty record from a line that starts with "Trace ": "Trace CPU: HOST [BASE/PC/FLAGS/CFLAGS] NAME".
func (t *traceRecord) parse(line []byte) error {
	rest := line[len("Trace "):]
	for ; len(rest) > 0 && rest[0] >= '0' && rest[0] <= '9' && t.CPU < event.MaxThreads; rest = rest[1:] {
		t.CPU = 10*t.CPU + int(rest[0]-'0')
	}
	rest, numbered := bytes.CutPrefix(rest, []byte(": "))
	t.Host, rest = cutHex(rest)
	t.base = bytes.TrimPrefix(rest, []byte(" ["))
	t.Address, rest = cutHex(t.base[bytes.IndexByte(t.base, '/')+1:])
	if !numbered || t.CPU >= event.MaxThreads || len(rest) == 0 || rest[0] != '/' {
		return garbled("a Trace record", line)
	}
	t.flags = rest
	// Only a symbol follows the brackets, and QEMU does not demangle it.
	symbol := rest[bytes.IndexByte(rest, ' ')+1:]
	if bytes.IndexByte(symbol, ' ') >= 0 && recordStart.Match(symbol) {
		return diag.Damaged(text.ErrGlued)
	}
	return nil
}

// IsRetry reports whether the block is limited to one instruction, as the one after a rewind is.
func (t *traceRecord) IsRetry() bool {
	const countMask = 0x1ff
	flags, _, _ := bytes.Cut(t.flags, []byte("]"))
	last, _ := cutHex(flags[bytes.LastIndexByte(flags, '/')+1:])
	return last&countMask == 1
}

// IsThumb tells the instruction set of a 32-bit ARM block, unless this QEMU keeps its flags elsewhere.
func (t *traceRecord) IsThumb() (isThumb, isKnown bool) {
	const thumbFlag = 1 << 23
	base, _ := cutHex(t.base)
	return base&thumbFlag != 0, base != 0
}

// parseStopped returns the address of a block that did not run after all, if the line says that.
func parseStopped(line []byte) (address uint64, ok bool) {
	m := stoppedRecord.FindSubmatch(line)
	if m == nil {
		return 0, false
	}
	address, _ = cutHex(m[1])
	return address, true
}

// cutHex takes the number at the start of a field, if there is one.
func cutHex(field []byte) (value uint64, rest []byte) {
	field = bytes.TrimPrefix(field, []byte("0x"))
	value, digits := words.Hex(field)
	return value, field[digits:]
}

// garbled is the error for a line that is not as QEMU writes it.
func garbled(what string, line []byte) error {
	return diag.Damaged(fmt.Errorf("%s is garbled: %.80q", what, line))
}

func errNeverDescribed(address uint64) error {
	return diag.Damaged(fmt.Errorf("the block at %#x runs but was never described", address))
}
