package qemu

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"emutrace/pipeline/internal/diag"
	"emutrace/symbols"
	"emutrace/symbols/text"
)

// maxLoadMappings is a limit far above real use.
const maxLoadMappings = 1 << 10

// load says where QEMU put the program.
type load struct {
	startCode, endCode uint64
	entry              uint64            // of the dynamic loader, if there is one
	mappings           []mapping         // made until then, if the log has the trace: items
	code               []symbols.Mapping // what was executable then
}

// userParser reads the lines of a log, and tells a run what they say.
type userParser struct {
	run             *userRun
	load            load
	loaded, entered bool
	strace
	mappings
	block group
	// undecided has, by address, ARM blocks that are shown as bytes and may be Thumb. Their first run tells.
	undecided map[uint64][]byte
}

const unfinished = "the log ends before the program does"

// errUnfinished is the error for a log that just stops. That is how one ends after
// a fatal signal too, which only its handler can tell.
var errUnfinished = diag.Damaged(errors.New(unfinished + " (QEMU was killed, or the log was cut)"))

// parseUserLog reads a whole log.
func parseUserLog(log io.Reader, to *userRun) error {
	p := &userParser{run: to, undecided: map[uint64][]byte{}}
	lines := text.NewReader(log)
	for {
		line, err := lines.Next()
		switch {
		case err == io.EOF: //nolint:errorlint // a wrapped EOF is no proper end
			return p.checkEnding()
		case diag.IsLimit(err):
		case err != nil:
			err = diag.Damaged(err)
		case lines.End() == "":
			// Only a system call is written without a line end.
			err = p.readCalls(line)
		default:
			err = p.read(line)
		}
		if number := lines.Number(); errors.Is(err, errFork) {
			return fmt.Errorf("line %d: %w%s", number, err, untracedChild(lines))
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", lines.Number(), err)
		}
	}
}

var executes = regexp.MustCompile(`execve\("(.*?)",`)

// untracedChild reads on after a fork, and names the program that the child executes, if it soon does so.
func untracedChild(lines *text.Reader) string {
	const mostLines = 1 << 20
	for range mostLines {
		line, err := lines.Next()
		if err != nil {
			break
		}
		if found := executes.FindSubmatch(line); found != nil {
			return fmt.Sprintf("; the child executes %q, which is not traced", found[1])
		}
	}
	return ""
}

func (p *userParser) checkEnding() error {
	var cause string
	switch {
	case !p.entered && (p.lastCall != "" || len(p.block.Code) > 0):
		return userLacking("exec")
	case !p.entered:
		return errors.New("the log ends before any code has run")
	case p.ended:
		return nil
	case p.lastCall == "execve" || p.lastCall == "execveat":
		cause = fmt.Sprintf("it executed %q, which is not traced; %s follows that", p.executed, withThePlugin)
	case p.lastCall == "close" || p.lastCall == "close_range" || p.lastCall == "dup2" || p.lastCall == "dup3":
		cause = "it has closed the log's descriptor, as daemons do"
	default:
		return errUnfinished
	}
	return diag.Damaged(fmt.Errorf("%s (%s)", unfinished, cause))
}

// A record ends its line, but may begin after a part of a system call.
var lastRecord = regexp.MustCompile(`Trace \d+: |Stopped execution of TB |Linking TBs |` +
	`--- \w+ \{|target_mmap(_complete)? \w+=`)

func (p *userParser) read(line []byte) error {
	switch {
	case p.block.IsOpen:
		return p.readInstruction(line)
	case bytes.HasPrefix(line, []byte("Trace ")):
		return p.readTrace(line)
	case len(line) == 0 || string(line) == "----------------":
		return nil
	case isPageTableRow(line):
		p.readPageTableRow(line)
		return nil
	case bytes.HasPrefix(line, []byte("start ")):
		p.executable = nil // the heading of a new table
		return nil
	case bytes.HasPrefix(line, []byte("IN:")):
		p.block.Begin(line)
		return nil
	}
	if !p.loaded && p.readLoad(line) {
		return nil
	}
	// A path may look like a record.
	start := len(line)
	unquoted := bytes.LastIndexByte(line, '"') + 1
	if place := lastRecord.FindIndex(line[unquoted:]); place != nil {
		start = unquoted + place[0]
	}
	if err := p.readCalls(line[:start]); err != nil {
		return err
	}
	switch record := line[start:]; {
	case bytes.HasPrefix(record, []byte("Trace ")):
		return p.readTrace(record)
	case bytes.HasPrefix(record, []byte("Linking")):
		return userLacking("nochain")
	case bytes.HasPrefix(record, []byte("--- ")):
		p.lastCall = ""
		p.run.signalled(string(bytes.Fields(record)[1]))
	case bytes.HasPrefix(record, []byte("target_mmap")):
		return p.readMapping(record)
	default:
		if address, ok := parseStopped(record); ok {
			p.run.stopped(address)
		}
	}
	return nil
}

func (p *userParser) readTrace(line []byte) error {
	trace := new(traceRecord)
	if err := trace.parse(line); err != nil {
		return err
	}
	if !p.entered {
		if err := p.begin(); err != nil {
			return err
		}
	}
	if len(p.undecided) > 0 {
		if err := p.decide(trace); err != nil {
			return err
		}
	}
	p.lastCall = ""
	p.entered = true
	return p.run.entered(trace.CPU, trace.Host, trace.Address)
}

func (p *userParser) begin() error {
	switch {
	case p.loaded:
		return nil
	case p.load.startCode == 0 && p.load.entry == 0:
		return userLacking("page")
	}
	p.loaded = true
	p.load.code = p.executable
	return p.run.loaded(p.load)
}

func (p *userParser) readLoad(line []byte) bool {
	name, value, _ := bytes.Cut(line, []byte(" "))
	fields := map[string]*uint64{"start_code": &p.load.startCode, "end_code": &p.load.endCode, "entry": &p.load.entry}
	field := fields[string(name)]
	if field != nil {
		*field, _ = cutHex(bytes.TrimSpace(value))
	}
	return field != nil
}
