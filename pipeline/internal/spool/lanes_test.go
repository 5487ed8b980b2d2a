package spool

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func emptyLanes(t *testing.T) *Lanes {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "lanes"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return NewLanes(file)
}

func TestManyLanesKeepTheirBytesInFewPieces(t *testing.T) {
	const count, rounds, chunk = 30_000, 20, 50
	lanes := emptyLanes(t)
	data := func(lane, round int) []byte { return bytes.Repeat([]byte{byte(lane + round)}, chunk) }
	for round := range rounds {
		for lane := range count {
			if err := lanes.Append(lane, data(lane, round)); err != nil {
				t.Fatal(err)
			}
		}
	}
	if err := lanes.Flush(); err != nil {
		t.Fatal(err)
	}
	for lane := range count {
		var want []byte
		for round := range rounds {
			want = append(want, data(lane, round)...)
		}
		content, size := lanes.Reader(lane)
		got, err := io.ReadAll(content)
		if err != nil || size != rounds*chunk || !bytes.Equal(got, want) {
			t.Fatalf("lane %d: got %v (%d bytes) and %v, want %v", lane, got, size, err, want)
		}
		if pieces := len(lanes.lanes[lane].pieces); pieces > 2 {
			t.Fatalf("lane %d has %d pieces for %d bytes", lane, pieces, size)
		}
	}
}

func TestACutFileIsNotTheEndOfALane(t *testing.T) {
	lanes := emptyLanes(t)
	if err := errors.Join(lanes.Append(0, []byte("abcd")), lanes.Flush(), lanes.file.Truncate(2)); err != nil {
		t.Fatal(err)
	}
	content, _ := lanes.Reader(0)
	if _, err := io.ReadAll(content); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v, want an unexpected end", err)
	}
}
