package callstack

import (
	"errors"
	"io"
	"math"

	"emutrace/qtrace"
)

// cursor looks one record ahead in a stream. The zero cursor is an empty stream.
type cursor[R qtrace.Record] struct {
	reader *qtrace.Reader[R]
	left   int // how many more records are trusted
	record R
	more   bool // record is valid
	err    error
}

const allRecords = math.MaxInt

// trusted opens the part of a stream that is believed.
func trusted[R qtrace.Record](t *trust, s qtrace.Stream, open func() (*qtrace.Reader[R], error)) (reader *qtrace.Reader[R], records int, err error) {
	if records = allRecords; t.lost(s) {
		records = t.reaches[s].records
	}
	if records > 0 {
		reader, err = open()
	}
	return reader, records, err
}

func (rec *Recording) processRecords() (*qtrace.Reader[qtrace.ProcessRecord], int, error) {
	return trusted(&rec.trust, qtrace.ProcessStream, rec.Trace.Processes)
}

func (rec *Recording) staticBlocks() (*qtrace.Reader[qtrace.Block], int, error) {
	return trusted(&rec.trust, qtrace.StaticStream, rec.Trace.Blocks)
}

func (c *cursor[R]) open(reader *qtrace.Reader[R], records int, err error) {
	if c.reader, c.left, c.err = reader, records, err; err == nil {
		c.advance()
	}
}

func (c *cursor[R]) advance() {
	if c.more = c.left > 0; !c.more {
		return
	}
	c.left--
	var err error
	c.record, err = c.reader.Next()
	if c.more = err == nil; !c.more && !errors.Is(err, io.EOF) {
		c.err = err
	}
}

func (c *cursor[R]) offset() int64 {
	if c.reader == nil {
		return 0
	}
	return c.reader.Offset()
}

func (c *cursor[R]) close() {
	if c.reader != nil {
		_ = c.reader.Close() // only read from
	}
}
