package stored

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/zstd"

	"emutrace/pipeline/internal/diag"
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
	compressor, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false)) // sound options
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

func (w *Writer) writeSteps(s *execution.Steps) error {
	c, err := w.cpu(s.CPU)
	if err != nil || len(s.Blocks) == 0 {
		return err
	}
	heading := stepsHeading{cpu: s.CPU}
	if s.SPs != nil {
		heading.columns |= hasSPs
	}
	if s.Delays != nil {
		heading.columns |= hasTimes
	}
	if heading != w.unfinished || s.Repeats > 0 {
		w.writeRecord(s)
		w.data = append(w.data, heading.columns)
		w.unfinished = heading
	}
	w.isOpen = s.IsOpen
	w.steps += len(s.Blocks)
	err = w.encode(c, s)
	if s.Repeats > 0 {
		w.finishSteps()
	}
	return err
}

// encode is the hot loop.
func (w *Writer) encode(c *cpu, s *execution.Steps) error {
	blocks, sps, delays := w.blocks, s.SPs, s.Delays
	at, hits := c.position, w.hits
	for i, block := range s.Blocks {
		last := &blocks[at.block]
		var differences byte
		if i < len(sps) {
			if change := sps[i] - at.sp; change != last.spChange {
				last.spChange = change
				differences = newSP
			}
			at.sp = sps[i]
		}
		if i < len(delays) {
			time := s.Start + uint64(delays[i])
			if time-at.time != last.duration {
				last.duration = time - at.time
				differences |= newDuration
			}
			at.time = time
		}
		predicted, depth := c.predict(blocks, at.block, at.depth)
		if block == predicted && differences == 0 {
			hits++
		} else {
			if int(block) >= len(blocks) {
				return diag.Damaged(fmt.Errorf("block %d runs, but was never defined", block))
			}
			if block != predicted {
				differences |= kindOfMiss(last, block)
				depth = w.miss(c, at.block, block, at.depth)
			}
			w.data = append(binary.AppendUvarint(w.data, hits), differences)
			if differences != likeLastMiss {
				w.writeDifferences(differences, at.block, block)
			}
			hits = 0
		}
		at.block = block
		at.depth = depth
	}
	c.position = at
	w.hits = hits
	return nil
}

func kindOfMiss(last *history, block uint32) byte {
	if block == last.lastMiss {
		return likeLastMiss
	}
	return newBlock
}

func (w *Writer) writeDifferences(differences byte, from, to uint32) {
	if differences&newBlock != 0 {
		w.data = binary.AppendVarint(w.data, int64(to)-int64(from))
	}
	if differences&newSP != 0 {
		w.data = binary.AppendVarint(w.data, int64(w.blocks[from].spChange))
	}
	if differences&newDuration != 0 {
		w.data = binary.AppendUvarint(w.data, w.blocks[from].duration)
	}
}

func (w *Writer) finishSteps() {
	if w.unfinished.cpu == 0 {
		return
	}
	var end byte = endOfSteps
	if w.isOpen {
		end = endOfOpenSteps
	}
	w.data = append(binary.AppendUvarint(w.data, w.hits), end)
	w.hits = 0
	w.unfinished = stepsHeading{}
}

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
