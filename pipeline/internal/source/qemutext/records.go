// Package qemutext reads what the logs of user-mode and system-mode QEMU have in common: the description of
// a block, and the records that say that one runs or was stopped. It keeps no state between those.
package qemutext

import (
	"bytes"
	"fmt"
	"regexp"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/words"
)

var (
	blockRecord = regexp.MustCompile(`(?m)^(Trace \d+: (0x)?[0-9a-f]+ \[|-{16}\r?\nIN:)`)
	userRecord  = regexp.MustCompile(`(?m)^(page layout changed|host mmap_min_addr=|target_mmap start=|` +
		`\d+ (brk|uname|set_tid_address|exit_group)\()`)
	stoppedRecord = regexp.MustCompile(`^Stopped execution of TB chain before \w+ \[([0-9a-f]{1,16})\]`)
)

// ShowsBlocks reports whether the start of a file describes or runs a block.
func ShowsBlocks(head []byte) bool { return blockRecord.Match(head) }

// ShowsUserMode reports whether the start of a file has a line that only user-mode QEMU writes.
func ShowsUserMode(head []byte) bool { return userRecord.Match(head) }

// Trace says that a CPU is about to run a block.
type Trace struct {
	CPU     int
	Host    uint64 // the address of the block's translation
	Address uint64
	base    uint64
}

// ParseTrace reads a line that starts with "Trace ": "Trace CPU: HOST [BASE/PC/FLAGS/CFLAGS] NAME".
func ParseTrace(line []byte) (Trace, error) {
	var t Trace
	rest := line[len("Trace "):]
	for ; len(rest) > 0 && rest[0] >= '0' && rest[0] <= '9' && t.CPU < event.MaxThreads; rest = rest[1:] {
		t.CPU = 10*t.CPU + int(rest[0]-'0')
	}
	rest, numbered := bytes.CutPrefix(rest, []byte(": "))
	t.Host, rest = Hex(rest)
	t.base, rest = Hex(bytes.TrimPrefix(rest, []byte(" [")))
	t.Address, rest = Hex(rest[bytes.IndexByte(rest, '/')+1:])
	if !numbered || t.CPU >= event.MaxThreads || len(rest) == 0 || rest[0] != '/' {
		return t, Garbled("a Trace record", line)
	}
	return t, nil
}

// IsThumb tells the instruction set of a 32-bit ARM block, unless this QEMU keeps its flags elsewhere.
func (t Trace) IsThumb() (isThumb, isKnown bool) {
	const thumbFlag = 1 << 23
	return t.base&thumbFlag != 0, t.base != 0
}

// ParseStopped returns the address of a block that did not run after all, if the line says that.
func ParseStopped(line []byte) (address uint64, ok bool) {
	m := stoppedRecord.FindSubmatch(line)
	if m == nil {
		return 0, false
	}
	address, _ = Hex(m[1])
	return address, true
}

// Hex takes the number at the start of a field, if there is one.
func Hex(field []byte) (value uint64, rest []byte) {
	field = bytes.TrimPrefix(field, []byte("0x"))
	value, digits := words.Hex(field)
	return value, field[digits:]
}

// Garbled is the error for a line that is not as QEMU writes it.
func Garbled(what string, line []byte) error {
	return diag.Damaged(fmt.Errorf("%s is garbled: %.80q", what, line))
}
