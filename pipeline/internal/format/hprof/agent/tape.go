package agent

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"os"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/spool"
)

// Tape is the sink that keeps a trace's samples with their times, to be played
// later. Its stream's thread clocks count samples.
type Tape struct {
	builder *profile.Builder
	lanes   *spool.Lanes
	tracks  []track
}

// track is one thread's samples.
type track struct {
	used        bool
	first, last uint64 // wall times of its events
	muted       bool

	rest    *bufio.Reader
	current burst
	played  uint64 // of current's samples
}

// burst is samples of one call, spread evenly over a stretch of wall time.
type burst struct{ start, end, node, count uint64 }

// NewTape returns an empty tape that spools to a file.
func NewTape(table *event.Table, scratch *os.File) *Tape {
	return &Tape{builder: profile.NewBuilder(table), lanes: spool.NewLanes(scratch)}
}

func (t *Tape) Write(batch []event.Event) error {
	for i := range batch {
		e := &batch[i]
		track := event.At(&t.tracks, e.Thread)
		if !track.used {
			track.used = true
			track.first = e.Wall
		}
		node, count := t.builder.Add(e)
		if count > 0 {
			if err := t.lanes.AppendNumbers(int(e.Thread), track.last, e.Wall, uint64(node), count); err != nil {
				return err
			}
		}
		track.last = e.Wall
	}
	return nil
}

func (t *Tape) Close() error {
	err := cmp.Or(t.builder.Close(), t.lanes.Flush())
	for i := range t.lanes.Len() {
		samples, size := t.lanes.Reader(i)
		t.tracks[i].rest = bufio.NewReaderSize(samples, int(min(size, 1<<12)))
	}
	return err
}

// Profile returns all samples of a tape that is closed.
func (t *Tape) Profile() *profile.Profile { return &t.builder.Profile }

// play adds to counts, by node, the samples up to a wall time.
func (t *track) play(until uint64, counts []uint64) error {
	b := &t.current
	for t.rest != nil {
		due := b.count
		if until < b.end {
			elapsed := max(until, b.start) - b.start
			due = uint64(float64(b.count) * float64(elapsed) / float64(max(b.end-b.start, 1)))
		}
		if !t.muted {
			counts[b.node] += due - t.played
		}
		t.played = due
		if due < b.count {
			break
		}
		t.played = 0
		err := spool.ReadNumbers(t.rest, &b.start, &b.end, &b.node, &b.count)
		if errors.Is(err, io.EOF) {
			t.rest = nil
		} else if err != nil {
			return err
		}
	}
	return nil
}
