// Package stored is the execution stream as a file, run.emurun. docs/formats.md describes it.
package stored

import (
	"bytes"
	"hash/crc32"
)

// A file is the magic and the version, and then pieces. Each piece is the length of its data, a checksum, and the
// data, which is a zstd frame of whole records.
const (
	magic       = "\x89EMURUN\n"
	version     = 1
	pieceHeader = 8
)

// A writer ends a piece when it has about so much, and a reader refuses one that has many times more.
const (
	pieceBytes, maxPieceBytes = 1 << 20, 1 << 26
	pieceSteps, maxPieceSteps = 1 << 22, 1 << 24
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Recognize reports whether a file starts as a stored run does.
func Recognize(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) }

// Steps begin with a byte that says which columns they have.
const (
	hasSPs = 1 << iota
	hasTimes
)

// Then come pairs of a count of steps that are as predicted, and a byte that says how the next one is not.
const (
	likeLastMiss = 1 << iota // its block is the one that the last wrong prediction there missed
	newBlock                 // its block follows
	newSP                    // its change of the stack pointer follows
	newDuration              // the time since the step before follows

	endOfSteps     = 0
	endOfOpenSteps = 1 << 7
)

// firstOfTwoBytes is the least number whose varint is not that number as one byte.
const firstOfTwoBytes = 0x80

// The first number of an address.
const (
	noAddress = iota
	wholeAddress
	firstDistance
)

// nearby is the last values that others are stored as distances from.
type nearby struct{ address, time uint64 }

func zigzag(distance uint64) uint64 { return distance<<1 ^ uint64(int64(distance)>>63) }

func unzigzag(number uint64) uint64 { return number>>1 ^ -(number & 1) }
