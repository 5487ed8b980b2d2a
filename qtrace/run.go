package qtrace

import "fmt"

// Run says that a block started at Start, and Repeats more times, Stride cycles
// apart. Runs come in order of Start, so their repeats interleave.
type Run struct {
	Block   uint32
	Start   uint64
	Repeats uint64
	Stride  uint64 // zero without repeats
}

func (r Run) String() string {
	if r.Repeats == 0 {
		return fmt.Sprintf("%d block %d", r.Start, r.Block)
	}
	return fmt.Sprintf("%d block %d repeats %d stride %d", r.Start, r.Block, r.Repeats, r.Stride)
}

// Runs reads qtrace.bb. The last run is block 0 at the trace's final time.
func (t *Trace) Runs() (*Reader[Run], error) { return newReader(t, RunStream, decodeRun) }

func decodeRun(d *decoder, r *Run) {
	block := d.signed()
	delay := d.unsigned()
	repeats := d.unsigned()
	if delay == 0 {
		if block != 0 || repeats != 0 {
			d.fail(ErrCorrupt, sameTime)
		}
		d.end()
		return
	}
	*r = Run{Block: r.Block + uint32(block), Start: d.later(r.Start, delay), Repeats: repeats}
	if repeats == 0 {
		return
	}
	r.Stride = d.unsigned()
	if r.Stride == 0 || r.Stride > maxTime/repeats {
		d.fail(ErrCorrupt, fmt.Sprintf("a block cannot repeat %d times, %d cycles apart", repeats, r.Stride))
	}
}

// EncodeRuns returns the bytes of qtrace.bb.
func EncodeRuns(runs []Run) []byte {
	var out []byte
	var last Run
	for _, r := range runs {
		out = appendSigned(out, int32(r.Block-last.Block))
		out = appendUnsigned(out, r.Start-last.Start, r.Repeats)
		if r.Repeats != 0 {
			out = appendUnsigned(out, r.Stride)
		}
		last = r
	}
	return append(out, 0, 0, 0)
}
