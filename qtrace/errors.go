package qtrace

import (
	"errors"
	"fmt"
)

// The kinds of trouble that a [StreamError] wraps.
var (
	ErrMissing  = errors.New("missing from the trace")
	ErrCutShort = errors.New("cut short")
	ErrCorrupt  = errors.New("corrupt")
	ErrVersion  = errors.New("unknown version")
	ErrLimit    = errors.New("over a limit")
)

// Limits on what a stream may claim, all far above what emulators write.
const (
	maxStringBytes       = 1 << 17
	maxArguments         = 1 << 16
	maxArgumentBytes     = 1 << 22
	maxBlocks            = 1 << 22
	maxBlockInstructions = 512
	maxExecutions        = 100_000_000_000
	maxPaddingBytes      = 1 << 24
	maxTime              = 1 << 62
)

// StreamError says where and why a stream could not be read.
type StreamError struct {
	Stream Stream
	Offset int64  // of the bad record, or of the end of a stream that is cut short
	Err    error  // one of this package's Err values, or an I/O error
	Detail string // the cause in words; may be empty
}

func (e *StreamError) Error() string {
	text := fmt.Sprintf("%s: %v", e.Stream, e.Err)
	if !errors.Is(e.Err, ErrMissing) {
		text += fmt.Sprintf(" at byte %d", e.Offset)
	}
	if e.Detail != "" {
		text += " (" + e.Detail + ")"
	}
	return text
}

func (e *StreamError) Unwrap() error { return e.Err }
