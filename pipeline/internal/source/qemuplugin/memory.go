package qemuplugin

import (
	"sync/atomic"
	"unsafe"
)

// This file is the layout of the shared memory, as c/plugin.c has it.

const (
	headerBytes    = 4096
	slots          = 8192
	mostCores      = 255
	largeRings     = 32
	largeRingWords = 1 << 17
	smallRingWords = 1 << 13

	ringsOffset = headerBytes + slots*int(unsafe.Sizeof(slot{}))
	ringWords   = largeRings*largeRingWords + (slots-largeRings)*smallRingWords
	memoryBytes = ringsOffset + 8*ringWords
)

// The states of a slot.
const (
	slotFree = iota
	slotClaimed
	slotOpen
	slotClosed
)

// A word of a thread's stream is a step: a block's id, and above it the low half of the stack pointer.
// If the id is 0 it begins a mark, and has its kind. A stamp and two values follow.
const (
	markLeap   = iota + 1 // the whole stack pointer, and the label
	markCall              // a system call's number
	markResult            // its number and result
	markFork              // the child's process
	markCut               // the last block did not reach its last instruction
	markRecord            // the next two words of a task's record
	markTask              // the core that is to run the task of that record

	markWords = 4
)

// A note in the journal has its kind and the size of its bytes, its process, a block's id, three values, and the bytes.
const (
	noteBlock   = iota + 1 // address, instructions, the size of the first; the code
	noteLoad               // start of code, end of code, entry
	noteMap                // start, length, offset; the host's path
	noteUnmap              // start, length
	noteHandler            // address
	noteFork               // the child's process
	noteExec               // the path
	noteVDSO               // address; the image

	noteWords = 6
)

type register struct {
	offset uint64
	name   [8]byte
}

type header struct {
	wordSize                       uint64
	sp, label                      register
	mmap, mmapOffsetUnit, munmap   int64
	sigaction                      [2]int64
	execve, execveat               int64
	reader                         int64
	taskPointers, taskPointersSize uint64

	detached, overflowed, slotsUsed atomic.Uint64
}

type slot struct {
	written                   atomic.Uint64
	_                         [15]uint64
	read, state, process, pid atomic.Uint64
	_                         [12]uint64
}

// memory is the mapped bytes.
type memory []byte

func (m memory) header() *header { return (*header)(unsafe.Pointer(&m[0])) }

// stamp returns the latest stamp that any stream has taken.
func (m memory) stamp() uint64 {
	const offset = 256
	return (*atomic.Uint64)(unsafe.Pointer(&m[offset])).Load()
}

// ring is the reading end of a stream.
type ring struct {
	*slot
	words     []uint64
	next, end uint64 // what is left of the words that were written when it was last looked at
}

func (m memory) slot(index int) *slot { return &(*[slots]slot)(unsafe.Pointer(&m[headerBytes]))[index] }

func (m memory) ring(index int) ring {
	large := min(index, largeRings)
	start := large*largeRingWords + (index-large)*smallRingWords
	size := smallRingWords
	if index < largeRings {
		size = largeRingWords
	}
	words := unsafe.Slice((*uint64)(unsafe.Pointer(&m[ringsOffset+8*start])), size)
	next := m.slot(index).read.Load()
	return ring{slot: m.slot(index), words: words, next: next, end: next}
}

// peek returns a word that is yet to be read.
func (r *ring) peek(ahead uint64) uint64 { return r.words[(r.next+ahead)&uint64(len(r.words)-1)] }

// run returns the words that can be read before the ring wraps.
func (r *ring) run() []uint64 {
	start := r.next & uint64(len(r.words)-1)
	return r.words[start:min(start+r.end-r.next, uint64(len(r.words)))]
}

// release lets the writer reuse what was read.
func (r *ring) release() { r.read.Store(r.next) }
