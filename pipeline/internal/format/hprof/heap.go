package hprof

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"emutrace/pipeline/internal/diag"
)

// The tags in a heap dump whose content is read, and not just skipped.
const (
	threadObjectRoot = 0x08
	classDump        = 0x20
	instanceDump     = 0x21
	objectArrayDump  = 0x22
	valueArrayDump   = 0x23
	emptiedArrayDump = 0xc3
)

// plainSizes has the other tags: roots, and Android's name of a heap.
var plainSizes = [256]size{
	0xff: {1, 0}, 0x01: {2, 0}, 0x02: {1, 8}, 0x03: {1, 8}, 0x04: {1, 4}, 0x05: {1, 0}, 0x06: {1, 4}, 0x07: {1, 0},
	0xfe: {1, 4}, 0x89: {1, 0}, 0x8a: {1, 0}, 0x8b: {1, 0}, 0x8c: {1, 0}, 0x8d: {1, 0}, 0x8e: {1, 8}, 0x90: {1, 0},
}

type valueType struct {
	size
	letter byte // in a descriptor
	name   string
}

var valueTypes = [...]valueType{
	2: {size{1, 0}, 'L', "java.lang.Object"}, 4: {size{0, 1}, 'Z', "boolean"}, 5: {size{0, 2}, 'C', "char"},
	6: {size{0, 4}, 'F', "float"}, 7: {size{0, 8}, 'D', "double"}, 8: {size{0, 1}, 'B', "byte"},
	9: {size{0, 2}, 'S', "short"}, 10: {size{0, 4}, 'I', "int"}, 11: {size{0, 8}, 'J', "long"},
}

type heap struct {
	usage      map[ID]*Usage // by class
	arrayUsage [len(valueTypes)]Usage
	fields     []field
	// wantedTraces holds the serials that objects refer to.
	wantedTraces map[uint32]bool
	lastWanted   uint64 // one more than the latest of them
}

type field struct {
	class, name ID
	letter      byte
	at          int64 // where in the file its name is
}

// Usage is the objects of one class. Bytes counts their fields and elements as dumped.
type Usage struct {
	Class          string
	Objects, Bytes uint64
}

func (u *Usage) add(bytes int64) {
	u.Objects++
	u.Bytes += uint64(bytes)
}

func (f *File) readHeap(r *records) {
	for r.left() > 0 && r.err == nil {
		tag := r.u1()
		switch tag {
		case threadObjectRoot:
			r.skip(size{1, 4}.in(r.IDSize))
			f.wantTrace(r)
		case classDump:
			f.readClass(r, f.readObject(r))
		case instanceDump:
			f.readObject(r)
			f.countObject(r, r.id(), int64(r.u4()))
		case objectArrayDump:
			f.readObject(r)
			length := int64(r.u4())
			f.countObject(r, r.id(), length*int64(r.IDSize))
		case valueArrayDump, emptiedArrayDump:
			f.readObject(r)
			length := int64(r.u4())
			code := r.valueType()
			bytes := length * valueTypes[code].in(r.IDSize)
			if tag == valueArrayDump {
				r.skip(bytes)
			}
			if r.err == nil {
				f.arrayUsage[code].add(bytes)
			}
		default:
			if plainSizes[tag] == (size{}) && r.err == nil {
				f.Unparsed++
				return
			}
			r.skip(plainSizes[tag].in(r.IDSize))
		}
		if r.err == nil {
			f.HeapRecords[tag]++
		}
	}
}

func (r *records) valueType() byte {
	code := r.u1()
	if int(code) >= len(valueTypes) || valueTypes[code].letter == 0 {
		r.corrupt(fmt.Sprintf("a value in the heap has the unknown type %d", code))
		return 0
	}
	return code
}

// readObject reads what every object begins with.
func (h *heap) readObject(r *records) ID {
	id := r.id()
	h.wantTrace(r)
	return id
}

func (h *heap) wantTrace(r *records) {
	serial := r.u4()
	if uint64(serial)+1 == h.lastWanted || r.err != nil {
		return
	}
	h.wantedTraces[serial] = true
	h.lastWanted = uint64(serial) + 1
	if len(h.wantedTraces) > maxWantedTraces {
		r.fail(diag.OverLimit("its objects refer to too many stack traces", maxWantedTraces, "",
			"dump the heap with a smaller depth"))
	}
}

// countObject skips the content of an object, and adds it to its class.
func (h *heap) countObject(r *records, class ID, bytes int64) {
	r.skip(bytes)
	if r.err != nil {
		return
	}
	if h.usage[class] == nil {
		h.usage[class] = new(Usage)
	}
	h.usage[class].add(bytes)
}

func (h *heap) readClass(r *records, class ID) {
	r.skip(size{6, 4}.in(r.IDSize))
	for n := r.u2(); n > 0 && r.err == nil; n-- {
		r.skip(2)
		r.skip(valueTypes[r.valueType()].in(r.IDSize))
	}
	for _, static := range []bool{true, false} {
		for n := r.u2(); n > 0 && r.err == nil; n-- {
			at := r.offset
			name := r.id()
			t := valueTypes[r.valueType()]
			h.fields = append(h.fields, field{class, name, t.letter, at})
			if static {
				r.skip(t.in(r.IDSize))
			}
		}
	}
}

// HasHeap reports whether the file holds a heap dump.
func (f *File) HasHeap() bool { return f.Records[HeapDump] > 0 || f.HeapRecords != [256]uint64{} }

// HeapCounts returns how many of each thing the heap dump holds.
func (f *File) HeapCounts() (classes, instances, arrays, roots uint64) {
	const heapName = 0xfe
	for tag, count := range f.HeapRecords {
		switch tag {
		case classDump:
			classes += count
		case instanceDump:
			instances += count
		case objectArrayDump, valueArrayDump, emptiedArrayDump:
			arrays += count
		case heapName:
		default:
			roots += count
		}
	}
	return classes, instances, arrays, roots
}

// Usage returns the classes that have objects, the largest first. rename is given
// each class's name as the file spells it.
func (f *File) Usage(rename func(string) string) (classes []Usage) {
	for object, u := range f.usage {
		classes = append(classes, Usage{sourceSpelling(rename(f.classByObject(object))), u.Objects, u.Bytes})
	}
	for code, u := range f.arrayUsage {
		if u.Objects > 0 {
			classes = append(classes, Usage{valueTypes[code].name + "[]", u.Objects, u.Bytes})
		}
	}
	slices.SortFunc(classes, func(a, b Usage) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(b.Objects, a.Objects), cmp.Compare(a.Class, b.Class))
	})
	return classes
}

// sourceSpelling turns HotSpot's "[Ljava/net/URL;" into "java.net.URL[]".
func sourceSpelling(class string) string {
	element := strings.TrimLeft(class, "[")
	brackets := strings.Repeat("[]", len(class)-len(element))
	if brackets != "" && strings.HasPrefix(element, "L") && strings.HasSuffix(element, ";") {
		class = element[1:len(element)-1] + brackets
	}
	for _, t := range valueTypes {
		if brackets != "" && element == string(t.letter) {
			class = t.name + brackets
		}
	}
	return strings.ReplaceAll(class, "/", ".")
}
