package isa

import "slices"

// Code is a block with what it takes to follow it in user mode, where nothing
// says that a signal has come between it and the next.
type Code struct {
	Block
	Target     uint64 // of a branch or call to a fixed address; else 0
	SystemCall SystemCall
}

// SystemCall is the system call that a block ends in, as far as its own code shows.
type SystemCall uint8

// The system calls.
const (
	NoCall SystemCall = iota
	OtherCall
	ThreadExit
	SignalReturn
)

func systemCallOf(number, exit uint32, signalReturns ...uint32) SystemCall {
	if slices.Contains(signalReturns, number) {
		return SignalReturn
	}
	if number == exit {
		return ThreadExit
	}
	return OtherCall
}

func (c *Code) goTo(ending Ending, from uint64, distance int64) {
	c.Ending, c.Target = ending, from+uint64(distance)
}

// signed extends the low bits of a word.
func signed(w uint32, bits int) int64 { return int64(int32(w<<(32-bits)) >> (32 - bits)) }

// Resting is a block of no instructions, for a thread that is about to run at an address.
func Resting(address uint64) Block { return newBlock(address, 0, FallThrough) }
