package stored

import (
	"encoding/binary"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/zstd"

	"emutrace/pipeline/internal/execution"
)

// Writer is a sink that writes a stored run, piece by piece. The run's [execution.End] completes the file.
type Writer struct {
	out        io.Writer
	compressor *zstd.Encoder
	checksum   uint32 // of all pieces so far
	compressed []byte
	fieldWriter
	predictor

	// Steps of one CPU that come in several records are stored as one, which stays unfinished until another comes.
	unfinished stepsHeading // its cpu is 0 if there is none
	isOpen     bool
	hits       uint64
	steps      int // in this piece
}

type stepsHeading struct {
	cpu     uint32
	columns byte
}

// NewWriter returns a Writer, which writes nothing yet.
func NewWriter(out io.Writer) *Writer {
	// Each piece is compressed alone, so the usual window would only take memory. These options are sound.
	compressor, _ := zstd.NewWriter(nil,
		zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false), zstd.WithWindowSize(pieceBytes))
	return &Writer{out: out, compressor: compressor, predictor: newPredictor(), compressed: append([]byte(magic), version)}
}

func (w *Writer) Write(r execution.Record) (err error) {
	switch r := r.(type) {
	case *execution.Steps:
		err = w.writeSteps(r)
	case *execution.Block:
		err = w.define(r)
		w.writeRecord(r)
	case *execution.End:
		// It has a piece to itself, so that a file which lacks only its last bytes loses no step.
		if err := w.endPiece(); err != nil {
			return err
		}
		w.writeRecord(r)
		return w.endPiece()
	default:
		w.writeRecord(r)
	}
	if err == nil && (len(w.data) >= pieceBytes || w.steps >= pieceSteps) {
		return w.endPiece()
	}
	return err
}

// writeRecord writes a record's kind, the number of its fields, and those.
func (w *Writer) writeRecord(r execution.Record) {
	w.finishSteps()
	w.data = append(w.data, byte(execution.KindOf(r)), 0)
	w.countAt = len(w.data) - 1
	r.Fields(&w.fieldWriter)
}

func (w *Writer) endPiece() error {
	w.finishSteps()
	start := len(w.compressed) + pieceHeader
	piece := w.compressor.EncodeAll(w.data, append(w.compressed, make([]byte, pieceHeader)...))
	w.checksum = crc32.Update(w.checksum, castagnoli, piece[start:])
	binary.LittleEndian.PutUint32(piece[start-pieceHeader:], uint32(len(piece)-start))
	binary.LittleEndian.PutUint32(piece[start-pieceHeader/2:], w.checksum)
	w.compressed = piece[:0]
	w.data = w.data[:0]
	w.steps = 0
	_, err := w.out.Write(piece)
	return err
}
