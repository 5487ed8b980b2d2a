package stored

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
)

// fieldReader is the [execution.Coder] of a reader. A record of an earlier release may lack the last fields.
type fieldReader struct {
	data       []byte // what is left of the piece
	fieldsLeft uint64
	err        error
	nearby
}

var errUnfinished = errors.New("it ends inside a record")

func (r *fieldReader) Refuse(err error) { r.err = cmp.Or(r.err, err) }

func (r *fieldReader) uvarint() uint64 {
	value, size := binary.Uvarint(r.data)
	if size <= 0 {
		r.Refuse(errUnfinished)
		return 0
	}
	r.data = r.data[size:]
	return value
}

func (r *fieldReader) byte() byte {
	if taken := r.take(1); taken != nil {
		return taken[0]
	}
	return 0
}

func (r *fieldReader) take(length uint64) []byte {
	if length > uint64(len(r.data)) {
		r.Refuse(errUnfinished)
		return nil
	}
	taken := r.data[:length]
	r.data = r.data[length:]
	return taken
}

func (r *fieldReader) Number(string, uint64) uint64 {
	if r.fieldsLeft == 0 {
		return 0
	}
	r.fieldsLeft--
	return r.uvarint()
}

func (r *fieldReader) Signed(name string, _ int64) int64 { return int64(unzigzag(r.Number(name, 0))) }

func (r *fieldReader) Address(name string, _, none uint64) uint64 {
	return r.near(name, none, &r.address)
}

func (r *fieldReader) Time(name string, _ uint64) uint64 { return r.near(name, 0, &r.time) }

func (r *fieldReader) near(name string, none uint64, last *uint64) uint64 {
	switch first := r.Number(name, 0); first {
	case noAddress:
		return none
	case wholeAddress:
		*last = r.uvarint()
	default:
		*last += unzigzag(first - firstDistance)
	}
	return *last
}

func (r *fieldReader) Text(name, _ string) string { return string(r.Bytes(name, nil)) }

func (r *fieldReader) Bytes(name string, _ []byte) []byte { return r.take(r.Number(name, 0)) }

func (r *fieldReader) Choice(name string, _ uint8, names []string) uint8 {
	value := r.Number(name, 0)
	if value >= uint64(len(names)) {
		r.Refuse(fmt.Errorf("its %s %d is not known", name, value))
		return 0
	}
	return uint8(value)
}
