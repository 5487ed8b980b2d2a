package hprof

import (
	"fmt"
	"io"

	"emutrace/pipeline/internal/ending"
	"emutrace/symbols"
)

// File is all of an hprof file but its objects, which are only counted.
type File struct {
	Header
	Records     map[Tag]uint64
	HeapRecords [256]uint64 // by tag
	Samples     *Samples    // the latest, as each includes those before; nil if there are none
	// Unparsed counts the heap records that were left at an unknown tag.
	Unparsed int
	// Renamed means that a mapping has been applied.
	Renamed bool
	// Ending says how the run that it was made from ended.
	Ending []ending.Note

	strings     map[ID]string
	stringOrder []ID
	classes     []class
	bySerial    map[uint32]int // index in classes
	byObject    map[ID]int
	frames      map[ID]frame
	frameOrder  []ID
	traces      map[uint32]trace
	threads     []thread
	// The bodies of the latest records of their kinds.
	summary, sites []byte
	heap
}

// Samples is the content of a CPU_SAMPLES record.
type Samples struct {
	Total  uint64 // also counts what was cut off
	Counts []Count
	// AreMilliseconds means a profile of cpu=times, with one sample for each millisecond.
	AreMilliseconds bool

	isWhole bool // what Counts lack of Total is only their rounding
}

// Count is how often a trace was sampled.
type Count struct {
	Count uint64
	Trace uint32
}

// Sum returns the number of samples that are listed.
func (s *Samples) Sum() (sum uint64) {
	for _, c := range s.Counts {
		sum += c.Count
	}
	return sum
}

type class struct {
	serial, trace uint32
	object, name  ID
}

type frame struct {
	name, signature, source ID
	class                   uint32
	line                    int32
	at                      int64 // where in the file its name is
}

type trace struct {
	thread uint32
	frames []ID // the innermost first
}

type thread struct {
	serial       uint32
	object, name ID
}

func newFile(h Header) *File {
	return &File{
		Header: h, Records: map[Tag]uint64{}, strings: map[ID]string{},
		bySerial: map[uint32]int{}, byObject: map[ID]int{}, frames: map[ID]frame{}, traces: map[uint32]trace{},
		heap: heap{usage: map[ID]*Usage{}, wantedTraces: map[uint32]bool{}},
	}
}

// Read reads a binary file. With an error it returns what came before, or nil.
func Read(in io.Reader) (*File, error) {
	r, err := openRecords(in)
	if err != nil {
		return nil, err
	}
	f := newFile(r.Header)
	for r.next() {
		f.read(r)
		r.skip(r.left())
		if r.err == nil {
			f.Records[r.tag]++
		}
	}
	return f, r.err
}

func (f *File) read(r *records) {
	switch r.tag {
	case UTF8:
		id := r.id()
		text := r.rest(maxStringBytes)
		if r.err == nil {
			f.addString(id, string(text))
		}
	case LoadClass:
		c := class{serial: r.u4(), object: r.id(), trace: r.u4(), name: r.id()}
		if r.err == nil {
			f.addClass(c)
		}
	case Frame:
		id := r.id()
		at := r.offset
		fr := frame{at: at, name: r.id(), signature: r.id(), source: r.id(), class: r.u4(), line: int32(r.u4())}
		f.addFrame(id, fr)
	case Trace:
		serial := r.u4()
		t := trace{thread: r.u4()}
		for n := r.u4(); n > 0 && r.err == nil; n-- {
			t.frames = append(t.frames, r.id())
		}
		f.traces[serial] = t
	case StartThread:
		t := thread{serial: r.u4(), object: r.id()}
		r.skip(4)
		t.name = r.id()
		f.threads = append(f.threads, t)
	case EndThread:
		f.threads = append(f.threads, thread{serial: r.u4()})
	case CPUSamples:
		samples := &Samples{Total: uint64(r.u4())}
		for n := r.u4(); n > 0 && r.err == nil; n-- {
			samples.Counts = append(samples.Counts, Count{uint64(r.u4()), r.u4()})
		}
		if r.err == nil {
			f.Samples = samples
		}
	case HeapSummary:
		f.summary = r.restOr(f.summary)
	case AllocSites:
		f.sites = r.restOr(f.sites)
	case HeapDump, HeapDumpSegment:
		f.readHeap(r)
	default:
	}
}

func (f *File) addString(id ID, text string) {
	if _, known := f.strings[id]; !known {
		f.stringOrder = append(f.stringOrder, id)
	}
	f.strings[id] = text
	f.Renamed = f.Renamed || text == renamedMark
	f.noteEnding(text)
}

func (f *File) noteEnding(text string) {
	if note, isNote := ending.ParseNote(text); isNote {
		f.Ending = append(f.Ending, note)
	}
}

func (f *File) addClass(c class) {
	f.bySerial[c.serial] = len(f.classes)
	f.byObject[c.object] = len(f.classes)
	f.classes = append(f.classes, c)
}

func (f *File) addFrame(id ID, fr frame) {
	if _, known := f.frames[id]; !known {
		f.frameOrder = append(f.frameOrder, id)
	}
	f.frames[id] = fr
}

func (f *File) text(id ID) string { return symbols.DecodeJavaText([]byte(f.strings[id])) }

func (f *File) classBySerial(serial uint32) string {
	if i, known := f.bySerial[serial]; known {
		return f.text(f.classes[i].name)
	}
	return noClass
}

func (f *File) classByObject(object ID) string {
	if i, known := f.byObject[object]; known {
		return f.text(f.classes[i].name)
	}
	return fmt.Sprintf("class %#x", uint64(object))
}
