package plugin

import (
	"encoding/binary"
	"strings"
	"sync/atomic"
	"unsafe"

	"emutrace/pipeline/internal/input/linux"
)

// This file is the layout of the shared memory, as c/plugin.c has it.

const (
	headerBytes      = 16384
	answerBytes      = 12288
	knownBlocks      = 1 << 20
	slots            = 8192
	mostCores        = 255
	mostTranslations = 1 << 27
	largeRings       = 32
	largeRingWords   = 1 << 17
	smallRingWords   = 1 << 13

	ringsOffset = headerBytes + slots*int(unsafe.Sizeof(slot{}))
	ringWords   = largeRings*largeRingWords + (slots-largeRings)*smallRingWords
	memoryBytes = ringsOffset + 8*(ringWords+knownBlocks)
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
	markFullSP = iota + 1 // the whole stack pointer, and the label
	markCall              // a system call's number and first argument
	markResult            // its number and result
	markFork              // the child's process
	markCut               // the last block was left early; the address of the instruction that has faulted, or 0
	markRecord            // the next two words that were read of a task: first those of its stack, and then its name
	markTask              // the core that is to run that task, and the address of its record
	markDeath             // the signal that this thread has taken, and that ends its process
	markSleep             // how long all cores have slept on the guest's own clock, in instructions
	markSwitch            // the records of the task that stops, plus 1 if it has died, and of the one that goes on
	markClone             // a new task's record; its pid, and above that its process's. A markRecord names it first.
	markName              // the same for a task that is renamed. The top bit is set for an exec.

	markWords = 4
)

// A note in the journal has its kind and the size of its bytes, its process with the host's pid above that, a block's
// id, three values, and the bytes.
const (
	noteBlock   = iota + 1 // address, instructions, the size of the first; the code
	noteLoad               // start of code, end of code, entry
	noteMap                // start, length, offset; the host's path
	noteUnmap              // start, length
	noteHandler            // address
	noteFork               // the child's process
	noteExec               // the process that is to run it; the path as typed and in full
	noteVDSO               // address; the image
	noteName               // the host's id of a thread; its name
	noteReplace            // this process has taken the place of the one that has executed it
	// These are of a Linux system, whose noteBlock has the host's address of the code as its third value.
	noteFirstRun // a block's id, the pc, and the record of the task's memory
	noteSeek     // address, the host's address, the number to answer with; the code
	noteMemory   // a new record of memory, and the one that it is a copy of or 0
	noteArea     // a record of memory, start, end; the offset and then the path
	noteModule   // its name
	noteSymbol   // address and size of one of that module's functions; its name

	noteWords = 6
)

type register struct {
	offset uint64
	name   [8]byte
}

// processor says where QEMU keeps the stack pointer, and the register that Go has its goroutine in. A system call that
// it lacks has the number -1.
type processor struct {
	wordSize                     uint64
	sp, label                    register
	mmap, mmapOffsetUnit, munmap int64
	sigaction                    [2]int64
	execve, execveat             int64
	prctl, openat, write         int64
}

// taskLayout says where a kernel has each core's pointer to its running task, and what to read of that record.
type taskLayout struct {
	pointers, stride, cores             uint64
	nameOffset, nameSize, nameIsPointer uint64
	lowOffset, highOffset               uint64 // of the stack's members, plus 1; 0 for one that is missing
}

// systemLayout says how to follow a Linux kernel. Places in it are offsets in its image.
type systemLayout struct {
	registers     [3]uint64 // as in stateOffsets
	pageShift     uint64
	members       linux.Members
	hooks         [linux.HookCount]uint64
	startFunction uint64
	startProgram  [16]byte
	image         atomic.Uint64 // its address in QEMU's own memory, once that is known
}

var le = binary.LittleEndian

type header struct {
	reader                          int64
	detached, overflowed, slotsUsed atomic.Uint64
	// answered is the process that the answer to an exec is for. With no strings, the program runs untraced.
	answered      atomic.Uint64
	answerStrings uint64
	_             [1024 - 48]byte // the plugin's own counters and locks
	processors    [8]processor    // by instruction set
	tasks         taskLayout
	system        systemLayout
	answer        [answerBytes]byte
}

func (h *header) setAnswer(process uint64, line []string) {
	text := strings.Join(line, "\x00") + "\x00"
	h.answerStrings = uint64(len(line))
	if copy(h.answer[:], text) < len(text) {
		h.answerStrings = 0
	}
	h.answered.Store(process)
}

type slot struct {
	written                           atomic.Uint64
	_                                 [15]uint64
	read, state, process, pid, thread atomic.Uint64
	_                                 [11]uint64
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
