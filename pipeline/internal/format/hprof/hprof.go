package hprof

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"time"
)

const (
	magic = "JAVA PROFILE "
	// Version is that of the profiles that are written.
	Version = "1.0.2"
	// MaxDepth is the most frames in a trace, as Java reads the setting as signed.
	MaxDepth = 1<<15 - 1
)

// Limits on what is kept of a file, far above real use.
const (
	maxStringBytes  = 1 << 20
	maxKeptBytes    = 1 << 28 // of a record other than a heap dump
	maxWantedTraces = 1 << 20
)

var be = binary.BigEndian

// Recognize reports whether a file starts as a binary hprof file does.
func Recognize(head []byte) bool {
	version, isHprof := bytes.CutPrefix(head, []byte(magic))
	rest := bytes.TrimLeft(version, "0123456789.")
	return isHprof && (len(rest) == 0 || rest[0] == 0)
}

// Header is the start of a binary file.
type Header struct {
	Version string
	IDSize  int // in bytes: 4 or 8
	Date    time.Time
}

// ID names a string, a frame or an object.
type ID uint64

// Tag is the kind of a record.
type Tag byte

// The tags.
const (
	UTF8            Tag = 0x01
	LoadClass       Tag = 0x02
	UnloadClass     Tag = 0x03
	Frame           Tag = 0x04
	Trace           Tag = 0x05
	AllocSites      Tag = 0x06
	HeapSummary     Tag = 0x07
	StartThread     Tag = 0x0a
	EndThread       Tag = 0x0b
	HeapDump        Tag = 0x0c
	CPUSamples      Tag = 0x0d
	ControlSettings Tag = 0x0e
	HeapDumpSegment Tag = 0x1c
	HeapDumpEnd     Tag = 0x2c
)

// size is a number of ids and of further bytes.
type size struct{ ids, bytes int64 }

func (s size) in(idSize int) int64 { return s.ids*int64(idSize) + s.bytes }

// layout is the size of a record's body: its fixed part, then any number of items.
// If the items are counted, the count ends the fixed part.
type layout struct {
	name        string
	fixed, item size
	counted     bool
}

var layouts = map[Tag]layout{
	UTF8:            {name: "UTF8", fixed: size{1, 0}, item: size{0, 1}},
	LoadClass:       {name: "LOAD_CLASS", fixed: size{2, 8}},
	UnloadClass:     {name: "UNLOAD_CLASS", fixed: size{0, 4}},
	Frame:           {name: "FRAME", fixed: size{4, 8}},
	Trace:           {name: "TRACE", fixed: size{0, 12}, item: size{1, 0}, counted: true},
	AllocSites:      {name: "ALLOC_SITES", fixed: size{0, sitesHeaderBytes}, item: size{0, siteBytes}, counted: true},
	HeapSummary:     {name: "HEAP_SUMMARY", fixed: size{0, heapSummaryBytes}},
	StartThread:     {name: "START_THREAD", fixed: size{4, 8}},
	EndThread:       {name: "END_THREAD", fixed: size{0, 4}},
	HeapDump:        {name: "HEAP_DUMP", item: size{0, 1}},
	CPUSamples:      {name: "CPU_SAMPLES", fixed: size{0, 8}, item: size{0, 8}, counted: true},
	ControlSettings: {name: "CONTROL_SETTINGS", fixed: size{0, 6}},
	HeapDumpSegment: {name: "HEAP_DUMP_SEGMENT", item: size{0, 1}},
	HeapDumpEnd:     {name: "HEAP_DUMP_END"},
}

const (
	recordHeaderBytes = 9
	heapSummaryBytes  = 24
	sitesHeaderBytes  = 2 + 4 + heapSummaryBytes + 4
	siteBytes         = 25
)

func (t Tag) String() string {
	if l, known := layouts[t]; known {
		return l.name
	}
	return fmt.Sprintf("0x%02x", byte(t))
}

// Settings is the content of a CONTROL_SETTINGS record.
type Settings struct {
	Flags uint32
	Depth uint16
}

// The flags of Settings.
const (
	AllocationTraces = 1
	CPUSampling      = 2
)

// The line numbers of frames that have no source line.
const (
	unknownLine = -1
	nativeLine  = -3
)

// noClass stands in for a class that a function does not have, as one is required.
const noClass = "[unknown]"
