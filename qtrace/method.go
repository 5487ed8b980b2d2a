package qtrace

import (
	"encoding/binary"
	"fmt"
	"math/bits"
)

// MethodAction is what happened to a Java method.
type MethodAction uint8

// The actions, with their values in the stream.
const (
	MethodEnter  MethodAction = 0
	MethodExit   MethodAction = 1
	MethodUnwind MethodAction = 2 // left by an exception
)

const nativeMethodBit = 4

func (a MethodAction) String() string {
	if a > MethodUnwind {
		return fmt.Sprintf("action %d", a)
	}
	return [...]string{"enter", "exit", "unwind"}[a]
}

// MethodRecord is the VM's report of a Java method's entry or exit.
type MethodRecord struct {
	Time uint64
	// Address is that of an interpreted method's bytecode. For a native method
	// it is a function in the VM, and can differ between entry and exit.
	Address uint32
	PID     int32
	Action  MethodAction
	Native  bool
}

func (m MethodRecord) String() string {
	text := fmt.Sprintf("%d pid %d %v %#x", m.Time, m.PID, m.Action, m.Address)
	if m.Native {
		text += " native"
	}
	return text
}

// Methods reads qtrace.method.
func (t *Trace) Methods() (*Reader[MethodRecord], error) {
	return newReader(t, MethodStream, decodeMethod)
}

func decodeMethod(d *decoder, m *MethodRecord) {
	if d.shortMethod(m) {
		return
	}
	delay := d.unsigned()
	step := d.signed()
	if delay == 0 {
		if step != 0 {
			d.fail(ErrCorrupt, "two Java calls are reported at the same time")
		}
		d.end()
		return
	}
	m.Time = d.later(m.Time, delay)
	m.Address += uint32(step)
	m.PID += d.signed()
	kind := d.unsigned()
	if kind&^nativeMethodBit > uint64(MethodUnwind) {
		d.fail(ErrCorrupt, fmt.Sprintf("unknown record kind %d", kind))
	}
	m.Action = MethodAction(kind &^ nativeMethodBit)
	m.Native = kind&nativeMethodBit != 0
}

// shortMethod decodes the usual record in one go: a sound one on the same thread,
// whose numbers have at most four bytes each.
func (d *decoder) shortMethod(m *MethodRecord) bool {
	const longest = 4 + 4 + 1 + 1
	if len(d.buffer)-d.next < longest {
		return false
	}
	b := (*[longest]byte)(d.buffer[d.next:])
	word := binary.BigEndian.Uint64(b[:])
	first := bits.LeadingZeros64(^word|1) + 1
	rest := word << (8 * first & 63)
	second := bits.LeadingZeros64(^rest|1) + 1
	if first > 4 || second > 4 {
		return false
	}
	delay := word << first >> (64 - 7*first)
	kind := b[first+second+1]
	if delay == 0 || m.Time+delay > maxTime || b[first+second] != 0 || kind&^nativeMethodBit > byte(MethodUnwind) {
		return false
	}
	m.Time += delay
	m.Address += uint32(int64(rest<<second) >> (64 - 7*second))
	m.Action = MethodAction(kind &^ nativeMethodBit)
	m.Native = kind&nativeMethodBit != 0
	d.next += first + second + 2
	return true
}

// EncodeMethods returns the bytes of qtrace.method. Times must increase.
func EncodeMethods(records []MethodRecord) []byte {
	var out []byte
	var last MethodRecord
	for _, m := range records {
		kind := uint64(m.Action)
		if m.Native {
			kind |= nativeMethodBit
		}
		out = appendUnsigned(out, m.Time-last.Time)
		out = appendSigned(out, int32(m.Address-last.Address))
		out = appendSigned(out, m.PID-last.PID)
		out = appendUnsigned(out, kind)
		last = m
	}
	return append(out, 0, 0)
}
