package plugin

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/input"
)

// guest gives a meaning to what the streams say. The reader only puts that in order.
type guest interface {
	note(n *note)
	// run takes steps that lack only their CPU. The last is open, as a mark may follow that says that it has faulted.
	run(s *stream, steps *execution.Steps)
	mark(s *stream, kind, first, second uint64)
	end(s *stream)
}

// note is an entry of the journal.
type note struct {
	kind, process, pid uint64
	values             [3]uint64
	bytes              []byte
}

// stream is the blocks of one thread.
type stream struct {
	ring
	index  int
	closed bool // no words will follow those that are known
	sp     uint64
}

// reader merges the streams in the order of their stamps.
type reader struct {
	memory  memory
	guest   guest
	in      *input.Input
	journal ring
	streams []*stream // by slot; nil for a free one
	waiting []*stream // those that are at a mark, the earliest last
	lengths []uint32  // of each block, in instructions

	steps  execution.Steps
	blocks [batchSteps]uint32
	sps    [batchSteps]uint64
}

const batchSteps = 1 << 10

var (
	errOverwritten = diag.Damaged(errors.New("the program has overwritten the memory that it is recorded through"))
	errOverflowed  = diag.OverLimit("too many threads and processes are alive at once", slots-2, "",
		"let the program start fewer")
)

func newReader(m memory, g guest, in *input.Input) *reader {
	return &reader{
		memory: m, guest: g, in: in,
		journal: m.ring(0), streams: make([]*stream, slots), lengths: []uint32{0},
	}
}

// round reads what has been written so far, and returns how many words that is.
//
// Whatever led to a mark was published before that mark took its stamp. So by looking at the latest stamp, then at
// the streams and then at the journal, a round has all that the marks up to that stamp depend on. It waits for no one.
func (r *reader) round() (words uint64, err error) {
	latest := r.memory.stamp()
	open := r.lookAtStreams()
	r.journal.end = r.journal.written.Load()
	words = r.journal.end - r.journal.next
	if err := r.readJournal(); err != nil {
		return 0, err
	}
	r.waiting = r.waiting[:0]
	for _, s := range open {
		if s.end-s.next > uint64(len(s.words)) {
			return 0, errOverwritten
		}
		words += s.end - s.next
		err = cmp.Or(err, r.advance(s))
	}
	for err == nil && len(r.waiting) > 0 && !r.in.IsAtLimit() {
		s := r.waiting[len(r.waiting)-1]
		if s.peek(1) > latest {
			break
		}
		r.waiting = r.waiting[:len(r.waiting)-1]
		r.readMark(s)
		err = r.advance(s)
	}
	if r.memory.header().overflowed.Load() != 0 {
		err = errOverflowed
	}
	return words, err
}

func (r *reader) lookAtStreams() (open []*stream) {
	for index := 1; index < int(min(r.memory.header().slotsUsed.Load(), slots)); index++ {
		state := r.memory.slot(index).state.Load()
		if state < slotOpen {
			continue
		}
		if r.streams[index] == nil {
			r.streams[index] = &stream{ring: r.memory.ring(index), index: index}
		}
		s := r.streams[index]
		s.closed = s.closed || state == slotClosed
		s.end = s.written.Load()
		open = append(open, s)
	}
	return open
}

func (r *reader) readJournal() error {
	j := &r.journal
	defer j.release()
	var n note
	for j.next < j.end {
		size := j.peek(0) >> 32
		words := noteWords + (size+7)/8
		if words > min(j.end-j.next, largeRingWords) {
			return errOverwritten
		}
		n = note{kind: j.peek(0) & 0xff, process: j.peek(1) & math.MaxUint32, pid: j.peek(1) >> 32, bytes: n.bytes[:0]}
		n.values = [3]uint64{j.peek(3), j.peek(4), j.peek(5)}
		for i := uint64(noteWords); i < words; i++ {
			n.bytes = binary.LittleEndian.AppendUint64(n.bytes, j.peek(i))
		}
		n.bytes = n.bytes[:size]
		if n.kind == noteBlock {
			if j.peek(2) != uint64(len(r.lengths)) {
				return errOverwritten
			}
			r.lengths = append(r.lengths, uint32(n.values[1]))
		}
		r.guest.note(&n)
		j.next += words
	}
	return nil
}

func (r *reader) readMark(s *stream) {
	kind, first, second := s.peek(0)>>32, s.peek(2), s.peek(3)
	s.next += markWords
	if kind == markFullSP {
		s.sp = first
	}
	r.guest.mark(s, kind, first, second)
}

// advance runs a stream's steps up to its next mark, and puts it among the waiting ones.
func (r *reader) advance(s *stream) error {
	for s.next < s.end && uint32(s.peek(0)) != 0 && !r.in.IsAtLimit() {
		if !r.runBatch(s) {
			return errOverwritten
		}
		s.release()
	}
	switch {
	case r.in.IsAtLimit():
	case s.next > s.end:
		return errOverwritten
	case s.next < s.end:
		latestFirst := func(other *stream, stamp uint64) int { return cmp.Compare(stamp, other.peek(1)) }
		place, _ := slices.BinarySearchFunc(r.waiting, s.peek(1), latestFirst)
		r.waiting = slices.Insert(r.waiting, place, s)
	case s.closed:
		r.guest.end(s)
		s.release()
		r.streams[s.index] = nil
		s.state.Store(slotFree)
	default:
		s.release()
	}
	return nil
}

// runBatch reports whether the stream is at a step of a known block.
func (r *reader) runBatch(s *stream) bool {
	words := s.run()
	words = words[:min(len(words), batchSteps)]
	if r.in.StopAfter != 0 {
		words = r.withinLimit(words)
	}
	sp, lastID := s.sp, uint32(len(r.lengths)-1)
	ids, sps := r.blocks[:len(words)], r.sps[:len(words)]
	n := 0
	for ; n < len(words); n++ {
		word := words[n]
		if uint32(word)-1 >= lastID { // 0 begins a mark
			break
		}
		sp += uint64(int32(uint32(word>>32) - uint32(sp)))
		ids[n] = uint32(word)
		sps[n] = sp
	}
	s.sp = sp
	s.next += uint64(n)
	if n > 0 {
		r.steps = execution.Steps{Blocks: ids[:n], SPs: sps[:n], IsOpen: true}
		r.guest.run(s, &r.steps)
	}
	return n > 0
}

// withinLimit returns the steps up to the one that reaches the limit on instructions.
func (r *reader) withinLimit(words []uint64) []uint64 {
	elapsed := r.in.Elapsed()
	for n, word := range words {
		if id := uint32(word); elapsed >= r.in.StopAfter || id == 0 || int(id) >= len(r.lengths) {
			return words[:n]
		}
		elapsed += uint64(r.lengths[uint32(word)])
	}
	return words
}

// pace is how long to wait between rounds.
type pace struct{ wait time.Duration }

// after waits unless a round has read enough to look again at once. It waits longer while nothing comes.
func (p *pace) after(words uint64) {
	const worthARound = 1 << 13
	const shortest, longest = 100 * time.Microsecond, 5 * time.Millisecond
	p.wait = min(max(p.wait+p.wait/8, shortest), longest)
	if words > 0 {
		p.wait = shortest
	}
	if words < worthARound {
		pause(p.wait)
	}
}

// open returns the streams that have not ended.
func (r *reader) open() []*stream {
	used := r.streams[:min(r.memory.header().slotsUsed.Load(), slots)]
	return slices.DeleteFunc(slices.Clone(used), func(s *stream) bool { return s == nil })
}
