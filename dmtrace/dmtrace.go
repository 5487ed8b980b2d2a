package dmtrace

import "encoding/binary"

const magic = "SLOW"

var le = binary.LittleEndian

// Action is what a record says of its method.
type Action uint8

// The actions, with their values in a file.
const (
	Enter  Action = 0
	Exit   Action = 1
	Unwind Action = 2 // left by an exception
)

const actionMask = 3

// Record is one entry or exit.
type Record struct {
	Method uint32 // a multiple of 4
	Time   uint32 // on the file's only clock, or on the thread's own if it has two
	Wall   uint32 // only in a file with two clocks
	Thread uint16
	Action Action
}

// Sizes in bytes.
const (
	bufferBytes    = 1 << 20
	shortHeader    = 16
	longHeader     = 32
	oneClockRecord = 10
	twoClockRecord = 14
)

func putRecord(b []byte, r *Record) {
	le.PutUint16(b, r.Thread)
	le.PutUint32(b[2:], r.Method|uint32(r.Action))
	le.PutUint32(b[6:], r.Time)
	if len(b) >= twoClockRecord {
		le.PutUint32(b[10:], r.Wall)
	}
}

func parseRecord(b []byte) Record {
	word := le.Uint32(b[2:])
	r := Record{Thread: le.Uint16(b), Method: word &^ actionMask, Action: Action(word & actionMask)}
	r.Time = le.Uint32(b[6:])
	if len(b) >= twoClockRecord {
		r.Wall = le.Uint32(b[10:])
	}
	return r
}
