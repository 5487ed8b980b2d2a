package pprof

import "emutrace/pipeline/internal/format/protobuf"

// callerList is the locations of a path's callers, encoded once for all its samples. The innermost comes first, so the
// list grows towards the front of its buffer.
type callerList struct {
	buffer  []byte
	lengths []int // of the encoding, up to each caller from the outermost in
	element protobuf.Message
}

// keep forgets all but some of the outermost.
func (l *callerList) keep(count int) { l.lengths = l.lengths[:count] }

func (l *callerList) push(location uint64) {
	l.element = l.element[:0].Element(location)
	length := len(l.encoded()) + len(l.element)
	if length > len(l.buffer) {
		l.buffer = append(make([]byte, length), l.buffer...)
	}
	l.lengths = append(l.lengths, length)
	copy(l.encoded(), l.element)
}

func (l *callerList) encoded() protobuf.Message {
	if len(l.lengths) == 0 {
		return nil
	}
	return l.buffer[len(l.buffer)-l.lengths[len(l.lengths)-1]:]
}
