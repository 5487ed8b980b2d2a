package stored

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"

	"github.com/klauspost/compress/zstd"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/execution"
)

// Read gives a sink the records of a stored run. At damage, the sink has had all the pieces before it.
func Read(in io.Reader, sink execution.Sink) error {
	head := make([]byte, len(magic)+1)
	if _, err := io.ReadFull(in, head); err != nil || !Recognize(head) {
		return diag.Damaged(errors.New("it is cut short before its first piece"))
	}
	if found := head[len(magic)]; found != version {
		return fmt.Errorf("it is a run of version %d, and this emutrace reads only up to %d; upgrade it", found, version)
	}
	decompressor, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxPieceBytes))
	if err != nil {
		return err
	}
	defer decompressor.Close()
	r := &reader{sink: sink, records: execution.New(), predictor: newPredictor()}
	var compressed bytes.Buffer
	var piece []byte
	for offset := len(head); !r.hasEnded; offset += pieceHeader + compressed.Len() {
		err := r.readPiece(in, &compressed)
		if err == nil {
			piece, err = decompressor.DecodeAll(compressed.Bytes(), piece[:0])
		}
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return diag.Damaged(fmt.Errorf("it is cut short after byte %d", offset))
		case errors.Is(err, context.Canceled):
			return err
		case err == nil:
			err = r.readRecords(piece)
			if r.err == nil && err != nil {
				return err
			}
		}
		if err != nil {
			return diag.Damaged(fmt.Errorf("the piece at byte %d is damaged: %w", offset, err))
		}
	}
	return nil
}

type reader struct {
	sink     execution.Sink
	records  []execution.Record
	checksum uint32
	hasEnded bool
	fieldReader
	predictor

	steps uint64 // in this piece
	// The columns of a batch, whose stack pointers and times are filled in whether or not the run has them.
	blockIDs, delays [longestLap]uint32
	sps, times       [longestLap]uint64
}

func (r *reader) readPiece(in io.Reader, compressed *bytes.Buffer) error {
	var header [pieceHeader]byte
	if _, err := io.ReadFull(in, header[:]); err != nil {
		return err
	}
	length := binary.LittleEndian.Uint32(header[:])
	if length > maxPieceBytes {
		return errors.New("it is too long")
	}
	compressed.Reset()
	if _, err := io.CopyN(compressed, in, int64(length)); err != nil {
		return err
	}
	r.checksum = crc32.Update(r.checksum, castagnoli, compressed.Bytes())
	if r.checksum != binary.LittleEndian.Uint32(header[pieceHeader/2:]) {
		return errors.New("its checksum is wrong")
	}
	return nil
}

// readRecords returns the sink's error, or one of its own, which is then in r.err too.
func (r *reader) readRecords(piece []byte) error {
	r.data = piece
	r.steps = 0
	for len(r.data) > 0 && !r.hasEnded {
		kind := r.uvarint()
		r.fieldsLeft = r.uvarint()
		if kind >= uint64(len(r.records)) {
			r.Refuse(fmt.Errorf("it has a record of the unknown kind %d", kind))
			return r.err
		}
		record := r.records[kind]
		record.Fields(&r.fieldReader)
		if r.fieldsLeft > 0 {
			r.Refuse(errors.New("a record has more fields than this emutrace knows"))
		}
		if r.err != nil {
			return r.err
		}
		if err := r.pass(record); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) pass(record execution.Record) error {
	switch record := record.(type) {
	case *execution.Steps:
		return r.readSteps(record)
	case *execution.Block:
		if err := r.define(record); err != nil {
			return err
		}
	case *execution.End:
		r.hasEnded = true
	}
	return r.sink.Write(record)
}

const (
	batchSteps = 1 << 10
	longestLap = 1 << 16
)

// nextMiss is what has been read of the steps that are yet to be decoded.
type nextMiss struct {
	hits        uint64 // that come before it
	differences byte
}

func (m nextMiss) isEnd() bool { return m.differences == endOfSteps || m.differences == endOfOpenSteps }

func (r *reader) readSteps(s *execution.Steps) error {
	c, err := r.cpu(s.CPU)
	if err != nil {
		return err
	}
	columns := r.uvarint()
	room := batchSteps
	if s.Repeats > 0 {
		room = longestLap
	}
	next := nextMiss{r.uvarint(), r.byte()}
	for isEnd := false; !isEnd && r.err == nil; {
		count := r.decode(c, columns, room, &next)
		isEnd = next.hits == 0 && next.isEnd()
		r.steps += uint64(count)
		if r.steps > maxPieceSteps || s.Repeats > 0 && !isEnd {
			r.Refuse(errors.New("it has too many steps"))
		}
		if err := r.flush(s, columns, count, isEnd && next.differences == endOfOpenSteps); err != nil {
			return err
		}
	}
	return r.err
}

// decode is the hot loop. It fills the columns until their room or the steps end, and returns how many it has decoded.
func (r *reader) decode(c *cpu, columns uint64, room int, next *nextMiss) (n int) {
	spMask, timeMask := -(columns & hasSPs / hasSPs), -(columns & hasTimes / hasTimes)
	blocks, at, hits := r.blocks, c.position, next.hits
steps:
	for ; n < room; n++ {
		last := &blocks[at.block]
		block, depth := c.predict(blocks, at.block, at.depth)
		if hits > 0 {
			hits--
		} else {
			switch {
			case next.differences == likeLastMiss && last.deepens == 0:
				block = last.lastMiss
			case next.isEnd() || r.err != nil:
				break steps
			default:
				block, depth = r.readDifferences(c, at, next.differences)
			}
			if data := r.data; len(data) >= 2 && data[0] < 0x80 {
				hits, next.differences, r.data = uint64(data[0]), data[1], data[2:]
			} else {
				hits, next.differences = r.uvarint(), r.byte()
			}
		}
		at.block = block
		at.depth = depth
		at.sp += last.spChange & spMask
		at.time += last.duration & timeMask
		r.blockIDs[n%longestLap] = block
		r.sps[n%longestLap] = at.sp
		r.times[n%longestLap] = at.time
	}
	c.position = at
	next.hits = hits
	return n
}

// readDifferences returns the block of a step that was not as predicted, and the depth of calls then.
func (r *reader) readDifferences(c *cpu, at position, differences byte) (uint32, uint8) {
	last := &r.blocks[at.block]
	block := uint64(last.lastMiss)
	if differences&newBlock != 0 {
		block = uint64(at.block) + unzigzag(r.uvarint())
	}
	if differences&newSP != 0 {
		last.spChange = unzigzag(r.uvarint())
	}
	if differences&newDuration != 0 {
		last.duration = r.uvarint()
	}
	if block >= uint64(len(r.blocks)) {
		r.Refuse(fmt.Errorf("block %d runs, but was never defined", block))
		return 0, 0
	}
	if differences&(newBlock|likeLastMiss) == 0 {
		return c.predict(r.blocks, at.block, at.depth)
	}
	return uint32(block), r.miss(c, at.block, uint32(block), at.depth)
}

// flush passes on the steps that were decoded, in several records if their times are too far apart for one.
func (r *reader) flush(s *execution.Steps, columns uint64, count int, isOpen bool) error {
	for first := 0; first < count && r.err == nil; first += len(s.Blocks) {
		*s = execution.Steps{CPU: s.CPU, Repeats: s.Repeats, Period: s.Period}
		end := count
		if columns&hasTimes != 0 {
			s.Start = r.times[first]
			for end = first; end < count && r.times[end]-s.Start <= math.MaxInt32; end++ {
				r.delays[end] = uint32(r.times[end] - s.Start)
				if end > first && r.delays[end] < r.delays[end-1] {
					break
				}
			}
			s.Delays = r.delays[first:end]
		}
		if columns&hasSPs != 0 {
			s.SPs = r.sps[first:end]
		}
		s.Blocks = r.blockIDs[first:end]
		s.IsOpen = isOpen && end == count
		if err := r.sink.Write(s); err != nil {
			return err
		}
	}
	return r.err
}
