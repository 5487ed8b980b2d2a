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
	base    uint64
	flags   []byte // the rest of the line, which is only valid until the next
}

// parseTrace reads a line that starts with "Trace ": "Trace CPU: HOST [BASE/PC/FLAGS/CFLAGS] NAME".
func parseTrace(line []byte) (traceRecord, error) {
	var t traceRecord
	rest := line[len("Trace "):]
	for ; len(rest) > 0 && rest[0] >= '0' && rest[0] <= '9' && t.CPU < event.MaxThreads; rest = rest[1:] {
		t.CPU = 10*t.CPU + int(rest[0]-'0')
	}
	rest, numbered := bytes.CutPrefix(rest, []byte(": "))
	t.Host, rest = cutHex(rest)
	t.base, rest = cutHex(bytes.TrimPrefix(rest, []byte(" [")))
	t.Address, rest = cutHex(rest[bytes.IndexByte(rest, '/')+1:])
	if !numbered || t.CPU >= event.MaxThreads || len(rest) == 0 || rest[0] != '/' {
		return t, garbled("a Trace record", line)
	}
	t.flags = rest
	// Only a symbol follows the brackets, and QEMU does not demangle it.
	_, symbol, _ := bytes.Cut(rest, []byte("] "))
	if bytes.IndexByte(symbol, ' ') >= 0 && recordStart.Match(symbol) {
		return t, diag.Damaged(text.ErrGlued)
	}
	return t, nil
}

// IsRetry reports whether the block is limited to one instruction, as the one after a rewind is.
func (t traceRecord) IsRetry() bool {
	const countMask = 0x1ff
	flags, _, _ := bytes.Cut(t.flags, []byte("]"))
	last, _ := cutHex(flags[bytes.LastIndexByte(flags, '/')+1:])
	return last&countMask == 1
}

// IsThumb tells the instruction set of a 32-bit ARM block, unless this QEMU keeps its flags elsewhere.
func (t traceRecord) IsThumb() (isThumb, isKnown bool) {
	const thumbFlag = 1 << 23
	return t.base&thumbFlag != 0, t.base != 0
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
