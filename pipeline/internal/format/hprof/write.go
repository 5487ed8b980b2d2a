package hprof

import (
	"bufio"
	"io"
)

// writer writes records. It keeps its first error, and Flush returns it.
type writer struct {
	*bufio.Writer
	idSize int
}

func newWriter(out io.Writer, h Header) writer {
	w := writer{bufio.NewWriterSize(out, 1<<16), h.IDSize}
	w.put(be.AppendUint64(body(magic+h.Version+"\x00").u4(uint32(h.IDSize)), uint64(h.Date.UnixMilli())))
	return w
}

func (w writer) put(data []byte) { _, _ = w.Write(data) }

func (w writer) begin(tag Tag, micros uint32, length int64) {
	w.put(body{byte(tag)}.u4(micros).u4(uint32(length)))
}

func (w writer) record(tag Tag, content []byte) {
	w.begin(tag, 0, int64(len(content)))
	w.put(content)
}

// pass copies the record that r is at.
func (w writer) pass(r *records) {
	w.begin(r.tag, r.micros, r.left())
	r.copyTo(w, r.left())
}

func (w writer) text(id ID, text string) { w.record(UTF8, append(w.ids(nil, id), text...)) }

func (w writer) class(c class) {
	w.record(LoadClass, w.ids(w.ids(body{}.u4(c.serial), c.object).u4(c.trace), c.name))
}

func (w writer) trace(serial uint32, t trace) {
	content := body{}.u4(serial).u4(t.thread).u4(uint32(len(t.frames)))
	w.begin(Trace, 0, int64(len(content)+len(t.frames)*w.idSize))
	w.put(content)
	// A stack can be long, so its frames go straight to the output's buffer.
	for _, id := range t.frames {
		if w.Available() < w.idSize {
			_ = w.Flush() // the last Flush returns the error
		}
		w.put(w.ids(w.AvailableBuffer(), id))
	}
}

// body is a record's content. Its methods append a field.
type body []byte

func (b body) u4(n uint32) body { return be.AppendUint32(b, n) }

func (w writer) ids(b body, ids ...ID) body {
	for _, id := range ids {
		if w.idSize == 8 {
			b = b.u4(uint32(id >> 32))
		}
		b = b.u4(uint32(id))
	}
	return b
}

// unused returns the next number after *last that taken does not have.
func unused[K ~uint32 | ~uint64, V string | int | frame | trace](last *K, taken map[K]V) K {
	for {
		*last++
		if _, isTaken := taken[*last]; !isTaken {
			return *last
		}
	}
}
