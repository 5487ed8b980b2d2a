package stored

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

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
