package qtrace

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
	record *R
	more   bool // record is valid
	err    error
}

const allRecords = math.MaxInt

// openTrusted returns a cursor at the first record of the part of a stream that is believed.
func openTrusted[R qtrace.Record](t *trust, s qtrace.Stream, open func() (*qtrace.Reader[R], error)) cursor[R] {
	c := cursor[R]{left: allRecords}
	if t.lost(s) {
		c.left = t.reaches[s].records
	}
	if c.left > 0 {
		c.reader, c.err = open()
	}
	if c.err == nil {
		c.advance()
	}
	return c
}

func (rec *recording) processRecords() cursor[qtrace.ProcessRecord] {
	return openTrusted(&rec.trust, qtrace.ProcessStream, rec.trace.Processes)
}

func (rec *recording) staticBlocks() cursor[qtrace.Block] {
	return openTrusted(&rec.trust, qtrace.StaticStream, rec.trace.Blocks)
}

func (c *cursor[R]) advance() {
	if c.left == 0 {
		c.more = false
		return
	}
	c.left--
	var err error
	c.record, err = c.reader.NextInPlace()
	c.more = err == nil
	if err != nil && !errors.Is(err, io.EOF) {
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
