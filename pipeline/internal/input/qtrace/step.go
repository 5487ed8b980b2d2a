package qtrace

import (
	"encoding/binary"
	"fmt"

	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/isa"
	"emutrace/qtrace"
)

// blockState says what a step to a block needs.
type blockState uint8

const (
	undefined blockState = iota
	ordinary
	vector
)

// staticBlock is a block of qtrace.static. Its code ends at codeEnd, in that of all blocks.
type staticBlock struct {
	address, codeEnd uint32
	isThumb          bool
}

func isVector(address uint64) bool { return address&^0x1f == isa.VectorPage }

func (r *replay) loadBlocks() error {
	static := r.staticBlocks()
	defer static.close()
	for ; static.more; static.advance() {
		b := static.record
		for _, word := range b.Code {
			if b.Thumb {
				r.code = binary.LittleEndian.AppendUint16(r.code, uint16(word))
			} else {
				r.code = binary.LittleEndian.AppendUint32(r.code, word)
			}
		}
		r.blocks = append(r.blocks, staticBlock{b.Address, uint32(len(r.code)), b.Thumb})
	}
	r.states = make([]blockState, max(len(r.blocks), 1))
	return static.err
}

// define writes a block as it first runs, which tells what space it is in. It keeps its number in the recording.
func (r *replay) define(id uint32) {
	static := r.blocks[id]
	space := r.tasks.spaceOf(r.tasks.current)
	b := &execution.Block{ID: id, Space: space.number, Set: isa.ARM, Bytes: r.code[r.blocks[id-1].codeEnd:static.codeEnd]}
	width := 4
	if static.isThumb {
		b.Set = isa.Thumb
		width = 2
	}
	b.Code = r.Decoder.Decode(b.Set, uint64(static.address), b.Bytes)
	// The emulator runs each half of a long Thumb instruction on its own.
	b.Instructions = len(b.Bytes) / width
	r.Write(b)
	r.states[id] = ordinary
	if isVector(b.Address) {
		r.states[id] = vector
	}
	if m := space.Find(b.Address); m != nil && r.ranIn != nil {
		r.ranIn(m, b)
	}
}

// prepare writes all that comes before a step: records, its block and exceptions. It reports whether the block runs.
func (r *replay) prepare(time uint64, id uint32) (runs bool) {
	r.applyRecords(time)
	r.now = time
	switch {
	case r.ended:
		r.failInRuns("a block runs after the one that marks the end")
		return false
	case int(id) >= len(r.states):
		r.failInRuns(fmt.Sprintf("it names block %d, but qtrace.static ends at block %d", id, len(r.states)-1))
		return false
	}
	r.ended = id == 0
	if r.states[id] == undefined && !r.ended {
		r.define(id)
	}
	atVector := r.states[id] == vector
	tookException := r.takeExceptions(atVector)
	if atVector && !tookException && r.states[r.lastBlock] == ordinary && r.exceptions.err == nil {
		r.failInExceptions(fmt.Sprintf("it lacks the exception that qtrace.bb shows at cycle %d", time))
	}
	if r.ended {
		r.Note(execution.Note{Kind: execution.Halt, CPU: onlyCPU, Time: time})
		r.lastStart = time
		r.executed++
	}
	return !r.ended
}

// takeExceptions writes the exceptions that follow the last block, and reports whether they have led to the next.
func (r *replay) takeExceptions(atVector bool) (entered bool) {
	for ; r.untilException() == 0 && r.Err() == nil; r.exceptions.advance() {
		e := r.exceptions.record
		switch {
		case e.Target == 0 && !atVector:
			r.Note(execution.Note{Kind: execution.Gap, Time: r.now})
			r.lastBlock = 0
		case entered:
		case e.Index != r.executed || e.Block != r.lastBlock || e.BlockStart != r.lastStart:
			r.failInExceptions(fmt.Sprintf("it disagrees with qtrace.bb about what ran at cycle %d", r.lastStart))
		case atVector:
			r.Write(&execution.Trap{CPU: onlyCPU, Resume: uint64(e.Target &^ 1)})
			r.confirmed = r.lastStart
			entered = true
		}
	}
	return entered
}

func (r *replay) failInRuns(detail string) {
	r.Fail(corrupt(qtrace.RunStream, r.runOffset, fmt.Sprintf("soon after it, at cycle %d, %s", r.now, detail)))
}

func (r *replay) failInExceptions(detail string) {
	r.Fail(corrupt(qtrace.ExceptionStream, r.exceptions.offset(), detail+"; either may be damaged"))
}
