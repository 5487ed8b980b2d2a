package stored

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/isa"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

// spelled is a sink that keeps a stream as text, with each step on its own, so that batches do not count.
type spelled struct{ lines []string }

func (s *spelled) Write(r execution.Record) error {
	steps, hasSteps := r.(*execution.Steps)
	if !hasSteps {
		var text strings.Builder
		printer := execution.NewPrinter(&text)
		err := errors.Join(printer.Write(r), printer.Flush())
		s.lines = append(s.lines, text.String())
		return err
	}
	// A step is no longer open once another of its CPU follows.
	if last := len(s.lines) - 1; last >= 0 && s.lines[last] == fmt.Sprint("open ", steps.CPU) {
		s.lines = s.lines[:last]
	}
	for i, block := range steps.Blocks {
		line := fmt.Sprint(steps.CPU, block, steps.Repeats, steps.Period)
		if steps.SPs != nil {
			line += fmt.Sprint(" sp ", steps.SPs[i])
		}
		if steps.Delays != nil {
			line += fmt.Sprint(" time ", steps.Start+uint64(steps.Delays[i]))
		}
		s.lines = append(s.lines, line)
	}
	if steps.IsOpen {
		s.lines = append(s.lines, fmt.Sprint("open ", steps.CPU))
	}
	return nil
}

const blocksOfTest = 6

func drawSteps(t *rapid.T) *execution.Steps {
	count := rapid.SampledFrom([]int{1, 2, 40, 1500}).Draw(t, "steps")
	s := &execution.Steps{CPU: rapid.Uint32Range(1, 2).Draw(t, "cpu"), IsOpen: rapid.Bool().Draw(t, "open")}
	lap := rapid.SliceOfN(rapid.Uint32Range(1, blocksOfTest), 1, 8).Draw(t, "blocks")
	sps := rapid.SliceOfN(rapid.Uint64(), 0, 3).Draw(t, "stack pointers")
	durations := rapid.SliceOfN(rapid.Uint32Range(0, 1<<18), 0, 3).Draw(t, "durations")
	var delay uint32
	for i := range count {
		s.Blocks = append(s.Blocks, lap[i%len(lap)])
		if len(sps) > 0 {
			s.SPs = append(s.SPs, sps[i%len(sps)])
		}
		if len(durations) > 0 {
			delay += durations[i%len(durations)]
			s.Delays = append(s.Delays, delay)
		}
	}
	if s.Delays != nil {
		s.Start = rapid.Uint64Range(0, execution.MaxTime).Draw(t, "start")
	}
	if s.Delays != nil && !s.IsOpen && rapid.Bool().Draw(t, "repeats") {
		s.Repeats, s.Period = 9, 1<<30
	}
	return s
}

func drawBlocks(t *rapid.T) (records []execution.Record) {
	for id := range uint32(blocksOfTest) {
		ending := rapid.SampledFrom([]isa.Ending{isa.Branch, isa.Call, isa.Return}).Draw(t, "ending")
		code := isa.Code{
			Block:        isa.NewBlock(4*uint64(id), 4, ending),
			Instructions: 1,
			Target:       rapid.Uint64().Draw(t, "target"),
		}
		records = append(records, &execution.Block{ID: id + 1, Space: 1, Code: code, Bytes: []byte{1, 2, 3, 4}})
	}
	return records
}

func drawStream(t *rapid.T) []execution.Record {
	records := []execution.Record{&execution.Start{Guest: execution.Firmware, Advice: rapid.String().Draw(t, "advice")}}
	records = append(records, drawBlocks(t)...)
	for range rapid.IntRange(0, 12).Draw(t, "records") {
		address := rapid.Uint64().Draw(t, "address")
		records = append(records, drawSteps(t))
		switch address % 4 {
		case 1:
			records = append(records, &execution.Note{Kind: execution.Task, Time: address, Text: rapid.String().Draw(t, "text")})
		case 2:
			records = append(records, &execution.Cut{CPU: 1, At: address}, &execution.Map{Start: address, Path: "/a b"})
		}
	}
	return append(records, &execution.End{Facts: ending.Facts{Status: 3}, Warnings: []string{"a warning"}})
}

// store ends a piece after each record whose index is given.
func store(t rapid.TB, records []execution.Record, breaks ...int) []byte {
	var file bytes.Buffer
	w := NewWriter(&file)
	for i, r := range records {
		err := w.Write(r)
		if err == nil && slices.Contains(breaks, i) && i < len(records)-1 {
			err = w.endPiece()
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return file.Bytes()
}

func spell(records []execution.Record) []string {
	var s spelled
	for _, r := range records {
		_ = s.Write(r) // it writes to memory
	}
	return s.lines
}

func TestAStreamComesBackAsItWas(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records := drawStream(t)
		file := store(t, records, rapid.SliceOf(rapid.IntRange(0, len(records))).Draw(t, "breaks")...)
		var got spelled
		if err := Read(bytes.NewReader(file), &got); err != nil || !slices.Equal(got.lines, spell(records)) {
			t.Fatalf("%v: got %q\nwant %q", err, got.lines, spell(records))
		}
	})
}

func TestDamageIsNoticedAndLosesOnlyWhatFollows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records := drawStream(t)
		kept := rapid.IntRange(1, len(records)-1).Draw(t, "records in the first piece")
		file := store(t, records, kept-1)
		firstPieceEnd := len(magic) + 1 + pieceHeader + int(binary.LittleEndian.Uint32(file[len(magic)+1:]))
		at := rapid.IntRange(firstPieceEnd, len(file)-1).Draw(t, "place")
		if rapid.Bool().Draw(t, "cut") {
			file = file[:at]
		} else {
			file[at] ^= rapid.ByteRange(1, 255).Draw(t, "bits")
		}
		var got spelled
		err := Read(bytes.NewReader(file), &got)
		isOpen := func(line string) bool { return strings.HasPrefix(line, "open") }
		read, all := slices.DeleteFunc(got.lines, isOpen), slices.DeleteFunc(spell(records), isOpen)
		least := slices.DeleteFunc(spell(records[:kept]), isOpen)
		if !diag.IsDamage(err) || len(read) < len(least) || !slices.Equal(read, all[:len(read)]) {
			t.Fatalf("%v: got %d lines of %d, and wanted at least %d", err, len(read), len(all), len(least))
		}
	})
}

func TestALaterVersionIsRefused(t *testing.T) {
	err := Read(strings.NewReader(magic+"\x02"), execution.Discard)
	if err == nil || diag.IsDamage(err) || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}

// FuzzRead gives the reader a piece's content, which a checksum would keep a fuzzer from reaching.
func FuzzRead(f *testing.F) {
	for seed := range 8 {
		w := NewWriter(io.Discard)
		records := rapid.Custom(drawStream).Example(seed)
		for _, r := range records[:len(records)-1] {
			if err := w.Write(r); err != nil {
				f.Fatal(err)
			}
		}
		w.finishSteps()
		f.Add(w.data)
	}
	f.Fuzz(func(t *testing.T, piece []byte) {
		sink := execution.SinkFunc(func(r execution.Record) error {
			s, hasSteps := r.(*execution.Steps)
			if hasSteps && (s.SPs != nil && len(s.SPs) != len(s.Blocks) || s.Delays != nil && len(s.Delays) != len(s.Blocks)) {
				t.Errorf("the columns differ in length: %+v", s)
			}
			return nil
		})
		r := &reader{sink: sink, records: execution.New(), predictor: newPredictor()}
		if err := r.readRecords(piece); err == nil && len(r.data) > 0 && !r.hasEnded {
			t.Errorf("%d bytes are left", len(r.data))
		}
	})
}
