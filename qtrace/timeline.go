package qtrace

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"slices"
)

const (
	windowCycles      = 1 << 15
	stretchExecutions = 1 << 14
	// The emulator has at most 1024 runs under way.
	maxOpenRuns = 1 << 12
	never       = math.MaxUint64
)

// Stretch is consecutive executions in order of time. They happen Laps times
// over, lap n starting at Start + n×Period; outside long loops, Laps is 1.
type Stretch struct {
	Start, Laps, Period uint64
	// Each execution is a run of a block until the next starts. Its delay is in cycles after the start of its lap.
	Blocks, Delays []uint32
	// Unfamiliar has, in order, the delays of the executions whose blocks were not among the timeline's Familiar.
	Unfamiliar []uint32
}

// Timeline merges the interleaved repeats of qtrace.bb into the true sequence
// of executions. Rather than sorting, it scatters each window of time into an
// array indexed by cycle and walks a bitmap of the slots in use.
type Timeline struct {
	// Familiar, if it is not nil, says by number which blocks need no place in a stretch's Unfamiliar.
	Familiar []bool

	unfamiliar []uint64 // their times
	d          *decoder
	next       Run   // the first run that has not begun; after the last, its Start is the constant never
	open       []Run // what is left of the runs that have begun
	earliest   uint64
	claimed    uint64 // executions in all runs that have begun
	placed     int    // executions in the window
	slots      [windowCycles]uint32
	used       [windowCycles / 64]uint64
}

// Timeline reads qtrace.bb as executions.
func (t *Trace) Timeline() (*Timeline, error) {
	d, err := t.open(RunStream)
	if err != nil {
		return nil, err
	}
	timeline := &Timeline{d: d, earliest: never}
	timeline.readRun()
	return timeline, nil
}

// Close releases the stream's file.
func (t *Timeline) Close() error { return t.d.file.Close() }

// Offset returns how many bytes of the stream have been decoded.
func (t *Timeline) Offset() int64 { return t.d.bufferOffset + int64(t.d.next) }

// Next fills s, reusing its memory, or returns io.EOF at the stream's proper
// end. What it gives before an error is complete up to its last execution.
func (t *Timeline) Next(s *Stretch) error {
	*s = Stretch{Start: t.now(), Laps: 1, Blocks: s.Blocks[:0], Delays: s.Delays[:0], Unfamiliar: s.Unfamiliar[:0]}
	t.unfamiliar = t.unfamiliar[:0]
	for len(s.Blocks) < stretchExecutions && !t.damaged() {
		now := t.now()
		if now == never || now-s.Start > math.MaxInt32 {
			break
		}
		if period, laps := t.findLoop(now); laps > 0 {
			if len(s.Blocks) == 0 {
				t.takeLoop(s, period, laps)
			}
			break
		}
		t.takeWindow(s, now)
	}
	if len(s.Blocks) == 0 {
		return t.d.err
	}
	for _, time := range t.unfamiliar {
		s.Unfamiliar = append(s.Unfamiliar, uint32(time-s.Start))
	}
	slices.Sort(s.Unfamiliar)
	return nil
}

func (t *Timeline) isUnfamiliar(block uint32) bool {
	return t.Familiar != nil && (int(block) >= len(t.Familiar) || !t.Familiar[block])
}

func (t *Timeline) now() uint64 { return min(t.earliest, t.next.Start) }

func (t *Timeline) damaged() bool { return t.d.err != nil && !errors.Is(t.d.err, io.EOF) }

func (t *Timeline) readRun() {
	t.d.beginRecord()
	decodeRun(t.d, &t.next)
	t.claimed += min(t.next.Repeats, maxExecutions) + 1
	if t.claimed > maxExecutions {
		const detail = "too many block executions; the limit is %d; trace a shorter run"
		t.d.fail(ErrLimit, fmt.Sprintf(detail, uint64(maxExecutions)))
	}
	if t.d.err != nil {
		t.next.Start = never
	}
}

// placeAny is place for a run whose block may be unfamiliar.
func (t *Timeline) placeAny(r Run, window uint64) {
	if t.isUnfamiliar(r.Block) {
		slot := r.Start - window
		for repeat := uint64(0); repeat <= r.Repeats && slot < windowCycles; repeat++ {
			t.unfamiliar = append(t.unfamiliar, window+slot)
			slot += r.Stride
		}
	}
	t.place(r, window)
}

// place marks a run's executions within the window, and keeps the rest open. It is small enough to be inlined.
func (t *Timeline) place(r Run, window uint64) {
	for slot := r.Start - window; slot < windowCycles; slot += r.Stride {
		t.mark(slot, r.Block)
		t.placed++
		if r.Repeats == 0 {
			return
		}
		r.Repeats--
		r.Start += r.Stride
	}
	t.open = append(t.open, r)
	t.earliest = min(t.earliest, r.Start)
}

// placeShortRuns is readRun and place in one, for the records that make up nearly
// all of a stream: they start in the window, within 128 cycles of the one before,
// and their other fields are as small. It stops before any other record.
func (t *Timeline) placeShortRuns(window uint64) {
	const longest = 6
	buffer := t.d.buffer
	next := t.d.next
	block := t.next.Block
	slot := t.next.Start - window
	placed := 0
	for next+longest <= len(buffer) {
		b := (*[longest]byte)(buffer[next : next+longest])
		// The step to the next block number takes one byte or two. High and low are the bytes of a stride.
		step := int32(int8(b[0]<<1) >> 1)
		delay, repeats, high, low := b[1], b[2], b[3], b[4]
		size := 3
		if b[0] >= 0x80 {
			if b[0] >= 0xc0 {
				break
			}
			step = int32(int16(uint16(b[0])<<10|uint16(b[1])<<2) >> 2)
			delay, repeats, high, low = b[2], b[3], b[4], b[5]
			size = 4
		}
		start := slot + uint64(delay)
		if delay-1 >= 0x7f || start >= windowCycles || t.isUnfamiliar(block+uint32(step)) {
			break
		}
		if repeats == 0 {
			block += uint32(step)
			slot = start
			next += size
			t.mark(slot, block)
			placed++
			continue
		}
		stride := uint64(high)
		size++
		if high >= 0x80 {
			stride = uint64(high&0x3f)<<8 | uint64(low)
			size++
		}
		if repeats >= 0x80 || high >= 0xc0 || stride == 0 {
			break
		}
		block += uint32(step)
		slot = start
		next += size
		if repeats == 1 && slot+stride < windowCycles {
			t.mark(slot, block)
			t.mark(slot+stride, block)
			placed += 2
		} else {
			t.claimed += uint64(repeats) + 1
			t.place(Run{block, window + slot, uint64(repeats), stride}, window)
		}
	}
	t.d.next = next
	t.next.Block = block
	t.next.Start = window + slot
	t.placed += placed
	t.claimed += uint64(placed)
}

func (t *Timeline) mark(slot uint64, block uint32) {
	t.slots[slot] = block
	t.used[slot/64] |= 1 << (slot % 64)
}

// takeOpenRuns empties t.open and returns what it held. The two share memory, so
// the caller may put back at most one run for each that it has visited.
func (t *Timeline) takeOpenRuns() []Run {
	runs := t.open
	t.open = t.open[:0]
	t.earliest = never
	return runs
}

func (t *Timeline) takeWindow(s *Stretch, window uint64) {
	t.placed = 0
	for _, r := range t.takeOpenRuns() {
		t.placeAny(r, window)
	}
	for t.next.Start-window < windowCycles {
		t.placeAny(t.next, window)
		t.placeShortRuns(window)
		t.readRun()
	}
	if len(t.open) > maxOpenRuns {
		t.corrupt(fmt.Sprintf("more than %d blocks repeat at once", maxOpenRuns))
	}
	if t.damaged() {
		return
	}
	before := len(s.Blocks)
	room := t.placed + lanes
	blocks, delays := slices.Grow(s.Blocks, room)[:before+room], slices.Grow(s.Delays, room)[:before+room]
	if t.collect(blocks[before:], delays[before:], uint32(window-s.Start)) < t.placed {
		t.corrupt(sameTime)
		return
	}
	s.Blocks = blocks[:before+t.placed]
	s.Delays = delays[:before+t.placed]
}

// lanes is how many executions collect writes at once.
const lanes = 4

// collect empties the window into blocks and delays, in order, and returns how many executions there were.
// It writes a few past the last: that is cheaper than a branch for each, which no CPU could predict.
func (t *Timeline) collect(blocks, delays []uint32, delay uint32) (n int) {
	for i := range t.used {
		word := t.used[i]
		slots := (*[64]uint32)(t.slots[i*64:])
		takeLowest := func() (uint32, uint32) {
			bit := uint32(bits.TrailingZeros64(word | 1<<63))
			word &= word - 1
			return slots[bit%64], delay + bit
		}
		for next := n; word != 0; next += lanes {
			b, d := (*[lanes]uint32)(blocks[next:next+lanes]), (*[lanes]uint32)(delays[next:next+lanes])
			b[0], d[0] = takeLowest()
			b[1], d[1] = takeLowest()
			b[2], d[2] = takeLowest()
			b[3], d[3] = takeLowest()
		}
		n += bits.OnesCount64(t.used[i])
		t.used[i] = 0
		delay += 64
	}
	return n
}

const sameTime = "two blocks start at the same time"

// corrupt reports damage that may show only after the end marker has been read.
func (t *Timeline) corrupt(detail string) {
	if !t.damaged() {
		t.d.err = nil
		t.d.fail(ErrCorrupt, detail)
	}
}

// findLoop reports how many laps a few blocks make from now on, all with one
// stride and with nothing else in between. It ignores loops shorter than a window.
func (t *Timeline) findLoop(now uint64) (period, laps uint64) {
	if t.next.Start-now < windowCycles {
		return 0, 0
	}
	period = t.open[slices.IndexFunc(t.open, func(r Run) bool { return r.Start == now })].Stride
	horizon := t.next.Start
	laps = never
	for _, r := range t.open {
		if r.inLoop(now, period) {
			laps = min(laps, r.Repeats+1)
		} else {
			horizon = min(horizon, r.Start)
		}
	}
	laps = min(laps, (horizon-now)/period)
	if laps < 2 || laps*period < windowCycles || period > math.MaxInt32 {
		return 0, 0
	}
	return period, laps
}

func (r *Run) inLoop(start, period uint64) bool { return r.Stride == period && r.Start-start < period }

func (t *Timeline) takeLoop(s *Stretch, period, laps uint64) {
	s.Period = period
	s.Laps = laps
	runs := t.takeOpenRuns()
	slices.SortFunc(runs, func(a, b Run) int { return cmp.Compare(a.Start, b.Start) })
	for _, r := range runs {
		if r.inLoop(s.Start, period) {
			s.Blocks = append(s.Blocks, r.Block)
			s.Delays = append(s.Delays, uint32(r.Start-s.Start))
			if t.isUnfamiliar(r.Block) {
				t.unfamiliar = append(t.unfamiliar, r.Start)
			}
			if r.Repeats < laps {
				continue
			}
			r.Start += laps * period
			r.Repeats -= laps
		}
		t.open = append(t.open, r)
		t.earliest = min(t.earliest, r.Start)
	}
	for i := 1; i < len(s.Delays); i++ {
		if s.Delays[i] == s.Delays[i-1] {
			t.corrupt(sameTime)
			s.Blocks, s.Delays = nil, nil
		}
	}
}
