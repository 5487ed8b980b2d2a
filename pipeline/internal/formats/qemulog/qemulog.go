// Package qemulog reads the execution log of user-mode QEMU. That is debugging
// text, in which threads tear each other's lines. docs/formats.md describes it.
package qemulog

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
)

// Items is what QEMU must be told to log, with -d.
const Items = "in_asm,exec,nochain,page,strace,trace:target_mmap,trace:target_mmap_complete"

// Limits, far above real use.
const (
	maxLineBytes    = 1 << 20
	maxInstructions = 1 << 12 // in a block
	maxLoadMappings = 1 << 10
)

// Lacking is the refusal of a log that was made without some of [Items].
func Lacking(items string) error {
	return fmt.Errorf("the log was made without %s; make it with 'qemu-ARCH -L SYSROOT -D LOG -d %s PROGRAM', or use 'emutrace record'", items, Items)
}

var telltale = regexp.MustCompile(`(?m)^(Trace \d+: (0x)?[0-9a-f]+ \[|-{16}\r?\nIN:|page layout changed|host mmap_min_addr=|target_mmap start=|\d+ (brk|uname|set_tid_address|exit_group)\()`)

// Recognize reports whether a file starts as a QEMU log does, whatever its items.
func Recognize(head []byte) bool { return telltale.Match(head) }

// Load says where QEMU put the program.
type Load struct {
	StartCode, EndCode uint64
	Entry              uint64    // of the dynamic loader, if there is one
	Mappings           []Mapping // made until then
}

// Mapping is the result of an mmap.
type Mapping struct {
	Start, Length, Offset uint64
	Executable            bool
	Descriptor            int // -1 if it maps no file
}

// Handler takes what a log says, in order. An error from it ends the reading.
type Handler interface {
	Loaded(Load) error
	// Mapped is also given the files that were opened lately, the newest last.
	Mapped(m Mapping, opened []Opened) error
	// Translated describes a block. narrow means that its first instruction is
	// written in halfwords. The code is valid only during the call.
	Translated(address uint64, code []uint32, narrow bool) error
	// Entered says that a CPU is about to run the translation at host.
	Entered(cpu int, host, address uint64) error
	// Stopped says that some CPU that was about to run a block did not.
	Stopped(address uint64)
	Signalled(name string)
	// Called tells of a system call, by some thread.
	Called(name string)
}

type reader struct {
	Handler
	load                       Load
	loaded, entered            bool
	ended                      bool // the program has asked to exit
	mapping                    *Mapping
	opened                     []Opened
	lastCall                   string
	directory, formerDirectory string

	describing, narrow bool
	address            uint64
	code               []uint32
}

const unfinished = "the log ends before the program does"

// ErrUnfinished is the error for a log that just stops. That is how one ends after
// a fatal signal too, which only its handler can tell.
var ErrUnfinished = diag.Damaged(errors.New(unfinished + " (QEMU was killed, or the log was cut)"))

// Read reads a whole log.
func Read(in io.Reader, h Handler) error {
	r := &reader{Handler: h}
	lines := bufio.NewReaderSize(in, maxLineBytes)
	for number := 1; ; number++ {
		line, err := lines.ReadSlice('\n')
		switch {
		case err == nil:
			err = r.read(bytes.TrimSuffix(line[:len(line)-1], []byte("\r")))
		case errors.Is(err, bufio.ErrBufferFull):
			err = diag.OverLimit("it is too long", maxLineBytes, "bytes", "check that it is a text file with line ends")
		case err != io.EOF: //nolint:errorlint // a wrapped EOF is no proper end
			return diag.Damaged(err)
		default:
			// Only a system call is written without a line end.
			if err = r.readCalls(line); err == nil {
				return r.checkEnding()
			}
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
	}
}

func (r *reader) checkEnding() error {
	var cause string
	switch {
	case !r.entered && (r.lastCall != "" || len(r.code) > 0):
		return Lacking("exec")
	case !r.entered:
		return errors.New("the log ends before any code has run")
	case r.ended:
		return nil
	case r.lastCall == "execve" || r.lastCall == "execveat":
		cause = "it ran another program with execve, which QEMU does not follow"
	case r.lastCall == "close" || r.lastCall == "close_range" || r.lastCall == "dup2" || r.lastCall == "dup3":
		cause = "it has closed the log's descriptor, as daemons do"
	default:
		return ErrUnfinished
	}
	return diag.Damaged(fmt.Errorf("%s (%s)", unfinished, cause))
}

// A record ends its line, but may begin after a part of a system call.
var (
	lastRecord  = regexp.MustCompile(`Trace \d+: |Stopped execution of TB |Linking TBs |--- \w+ \{|target_mmap(_complete)? \w+=`)
	stoppedLine = regexp.MustCompile(`^Stopped execution of TB chain before \w+ \[([0-9a-f]{1,16})\]`)
)

func (r *reader) read(line []byte) error {
	switch {
	case r.describing:
		return r.readInstruction(line)
	case bytes.HasPrefix(line, []byte("Trace ")):
		return r.readTrace(line)
	case len(line) == 0 || isPageTableRow(line) || string(line) == "----------------":
		return nil
	case bytes.HasPrefix(line, []byte("IN:")):
		r.describing, r.code = true, r.code[:0]
		return nil
	case !r.loaded && r.readLoad(line):
		return nil
	}
	// A path may look like a record.
	start, unquoted := len(line), bytes.LastIndexByte(line, '"')+1
	if place := lastRecord.FindIndex(line[unquoted:]); place != nil {
		start = unquoted + place[0]
	}
	if err := r.readCalls(line[:start]); err != nil {
		return err
	}
	switch record := line[start:]; {
	case bytes.HasPrefix(record, []byte("Trace ")):
		return r.readTrace(record)
	case bytes.HasPrefix(record, []byte("Linking")):
		return Lacking("nochain")
	case bytes.HasPrefix(record, []byte("--- ")):
		r.lastCall = ""
		r.Signalled(string(bytes.Fields(record)[1]))
	case bytes.HasPrefix(record, []byte("target_mmap")):
		return r.readMapping(record)
	default:
		if m := stoppedLine.FindSubmatch(record); m != nil {
			address, _ := hex(m[1])
			r.Stopped(address)
		}
	}
	return nil
}

func isPageTableRow(line []byte) bool {
	_, rest := hex(line)
	return len(rest) > 0 && len(line)-len(rest) >= 8 && rest[0] == '-'
}

var hexValues = func() (values [256]byte) {
	for c := range values {
		value, err := strconv.ParseUint(string(rune(c)), 16, 8)
		if values[c] = byte(value); err != nil {
			values[c] = 0xff
		}
	}
	return values
}()

// hex takes the number at the start of a text, if there is one.
func hex(text []byte) (value uint64, rest []byte) {
	text = bytes.TrimPrefix(text, []byte("0x"))
	for i, c := range text {
		if hexValues[c] > 0xf {
			return value, text[i:]
		}
		value = value<<4 | uint64(hexValues[c])
	}
	return value, nil
}

func garbled(what string, line []byte) error {
	return diag.Damaged(fmt.Errorf("%s is garbled: %.80q", what, line))
}

// readTrace reads "Trace CPU: HOST [BASE/PC/FLAGS/CFLAGS] NAME".
func (r *reader) readTrace(line []byte) error {
	cpu, rest := 0, line[len("Trace "):]
	for ; len(rest) > 0 && rest[0] >= '0' && rest[0] <= '9' && cpu < event.MaxThreads; rest = rest[1:] {
		cpu = 10*cpu + int(rest[0]-'0')
	}
	rest, numbered := bytes.CutPrefix(rest, []byte(": "))
	host, rest := hex(rest)
	address, rest := hex(rest[bytes.IndexByte(rest, '/')+1:])
	if !numbered || cpu >= event.MaxThreads || len(rest) == 0 || rest[0] != '/' {
		return garbled("a Trace record", line)
	}
	if !r.entered {
		if err := r.begin(); err != nil {
			return err
		}
	}
	r.lastCall, r.entered = "", true
	return r.Entered(cpu, host, address)
}

func (r *reader) begin() error {
	switch {
	case r.loaded:
		return nil
	case r.load.StartCode == 0 && r.load.Entry == 0:
		return Lacking("page")
	case len(r.load.Mappings) == 0:
		return Lacking("trace:target_mmap and trace:target_mmap_complete")
	}
	r.loaded = true
	return r.Loaded(r.load)
}

func (r *reader) readLoad(line []byte) bool {
	name, value, _ := bytes.Cut(line, []byte(" "))
	field := map[string]*uint64{"start_code": &r.load.StartCode, "end_code": &r.load.EndCode, "entry": &r.load.Entry}[string(name)]
	if field != nil {
		*field, _ = hex(bytes.TrimSpace(value))
	}
	return field != nil
}

// readInstruction reads "0xADDRESS:  VALUE  MNEMONIC". Thumb's value may be two halfwords.
func (r *reader) readInstruction(line []byte) error {
	switch {
	case len(line) == 0 && len(r.code) > 0:
		r.describing = false
		if err := r.begin(); err != nil {
			return err
		}
		return r.Translated(r.address, r.code, r.narrow)
	case bytes.HasPrefix(line, []byte("OBJD-")), bytes.HasSuffix(bytes.TrimSpace(line), []byte(":")) && bytes.HasPrefix(line, []byte("0x")):
		return errors.New("this QEMU was built without a disassembler, so its log shows no instructions; Debian's qemu-user has one")
	case !bytes.HasPrefix(line, []byte("0x")):
		return nil // RISC-V's privilege level, or a complaint of the disassembler
	case len(r.code) == maxInstructions:
		return diag.OverLimit("a block has too many instructions", maxInstructions, "", "check that nothing else wrote to the log")
	}
	address, rest := hex(line)
	column := bytes.TrimLeft(bytes.TrimPrefix(rest, []byte(":")), " ")
	value, rest := hex(column)
	digits := len(column) - len(rest)
	if digits != 4 && digits != 8 {
		return garbled("an instruction", line)
	}
	if second, after := hex(bytes.TrimPrefix(rest, []byte(" "))); digits == 4 && len(rest)-len(after) == len(" ffff") {
		value = value<<16 | second
	}
	if len(r.code) == 0 {
		r.address, r.narrow = address, digits == 4
	}
	r.code = append(r.code, uint32(value))
	return nil
}
