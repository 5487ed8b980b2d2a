package qtrace

import "fmt"

// Exception is an interrupt, a fault or a system call. Which of them shows only
// in the address of the block that runs next.
type Exception struct {
	Time         uint64
	PC           uint32 // wrong in Thumb code
	Index        uint64 // of the last block execution before it, counted from 1
	Target       uint32 // where the interrupted code would go on; 0 when tracing is switched off
	Block        uint32 // the block of that execution
	BlockStart   uint64
	Instructions uint32 // how many of that block's ran
}

func (e Exception) String() string {
	return fmt.Sprintf("%d pc %#x execution %d target %#x block %d started %d instructions %d",
		e.Time, e.PC, e.Index, e.Target, e.Block, e.BlockStart, e.Instructions)
}

// Exceptions reads qtrace.exc.
func (t *Trace) Exceptions() (*Reader[Exception], error) {
	return newReader(t, ExceptionStream, decodeException)
}

func decodeException(d *decoder, e *Exception) {
	endMarker := Exception{Time: e.Time, Index: e.Index}
	*e = Exception{
		Time:         d.later(e.Time, d.unsigned()),
		PC:           d.word(),
		Index:        d.later(e.Index, d.unsigned()),
		Target:       d.word(),
		Block:        d.word(),
		BlockStart:   d.unsigned(),
		Instructions: d.word(),
	}
	if *e == endMarker {
		d.end()
	}
}

// EncodeExceptions returns the bytes of qtrace.exc.
func EncodeExceptions(exceptions []Exception) []byte {
	var out []byte
	var last Exception
	for _, e := range exceptions {
		out = appendUnsigned(out, e.Time-last.Time, uint64(e.PC), e.Index-last.Index,
			uint64(e.Target), uint64(e.Block), e.BlockStart, uint64(e.Instructions))
		last = e
	}
	return append(out, 0, 0, 0, 0, 0, 0, 0)
}
