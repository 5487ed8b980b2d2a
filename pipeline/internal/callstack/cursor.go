package callstack

import (
	"errors"
	"io"

	"emutrace/qtrace"
)

// cursor looks one record ahead in a stream. The zero cursor is an empty stream.
type cursor[R qtrace.Record] struct {
	reader *qtrace.Reader[R]
	record R
	more   bool // record is valid
	err    error
}

func (c *cursor[R]) open(reader *qtrace.Reader[R], err error) {
	if c.reader, c.err = reader, err; err == nil {
		c.advance()
	}
}

func (c *cursor[R]) advance() {
	var err error
	c.record, err = c.reader.Next()
	if c.more = err == nil; !c.more && !errors.Is(err, io.EOF) {
		c.err = err
	}
}

func (c *cursor[R]) close() {
	if c.reader != nil {
		_ = c.reader.Close() // only read from
	}
}
