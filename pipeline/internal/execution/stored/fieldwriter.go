package stored

import "encoding/binary"

// fieldWriter is the [execution.Coder] of a Writer.
type fieldWriter struct {
	data    []byte // of the piece
	countAt int    // where the record's count of fields is
	nearby
}

func (w *fieldWriter) Number(_ string, value uint64) uint64 {
	w.data[w.countAt]++
	w.data = binary.AppendUvarint(w.data, value)
	return value
}

func (w *fieldWriter) Signed(name string, value int64) int64 {
	w.Number(name, zigzag(uint64(value)))
	return value
}

func (w *fieldWriter) Address(name string, value, none uint64) uint64 {
	w.near(name, value, none, &w.address)
	return value
}

func (w *fieldWriter) Time(name string, value uint64) uint64 {
	w.near(name, value, 0, &w.time)
	return value
}

func (w *fieldWriter) near(name string, value, none uint64, last *uint64) {
	const farthest = 1 << 32
	if value == none {
		w.Number(name, noAddress)
		return
	}
	if distance := zigzag(value - *last); distance < farthest {
		w.Number(name, firstDistance+distance)
	} else {
		w.Number(name, wholeAddress)
		w.data = binary.AppendUvarint(w.data, value)
	}
	*last = value
}

func (w *fieldWriter) Text(name, value string) string {
	w.Number(name, uint64(len(value)))
	w.data = append(w.data, value...)
	return value
}

func (w *fieldWriter) Bytes(name string, value []byte) []byte {
	w.Number(name, uint64(len(value)))
	w.data = append(w.data, value...)
	return value
}

func (w *fieldWriter) Choice(name string, value uint8, _ []string) uint8 {
	w.Number(name, uint64(value))
	return value
}

func (*fieldWriter) Refuse(error) {}
