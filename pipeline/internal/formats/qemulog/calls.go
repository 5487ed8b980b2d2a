package qemulog

import (
	"bytes"
	"errors"
	"path"
	"regexp"
	"slices"
	"strconv"

	"emutrace/pipeline/internal/diag"
)

// Opened is a file that the program has asked to open.
type Opened struct {
	Path         string
	ClosesOnExec bool
	// Descriptor is -1 if that failed or it is closed, and 0 if unknown. Under threads
	// it is only likely, as a result does not say which call it belongs to.
	Descriptor int
	// Mapped may be set by the handler, along with a Descriptor that it is sure of.
	Mapped bool
}

var (
	callStart   = regexp.MustCompile(`\d (\w+)\(`)
	callResult  = regexp.MustCompile(`(?:^|\)) = (-1|\d{1,9})(?: errno=.*)?$`)
	mappingLine = regexp.MustCompile(`^target_mmap start=\w+ len=(\w+) prot=(\w+) flags=(\w+) fd=(-?\d{1,9}) offset=(\w+)`)

	errFork = diag.Damaged(errors.New("the program forks, and QEMU's log does not tell parent from child"))
)

// readCalls reads the system calls that start in a text, and a result that ends it.
func (r *reader) readCalls(text []byte) error {
	for place := callStart.FindSubmatchIndex(text); place != nil; place = callStart.FindSubmatchIndex(text) {
		name, rest := string(text[place[2]:place[3]]), text[place[1]:]
		end, named := argumentsEnd(rest)
		if err := r.readCall(name, rest[:end], named); err != nil {
			return err
		}
		text = rest[end:]
	}
	if r.lastCall == "chdir" && bytes.Contains(text, []byte(" = -1 ")) {
		r.directory = r.formerDirectory
	}
	if r.lastCall != "openat" && r.lastCall != "open" || len(r.opened) == 0 {
		return nil
	}
	if m, last := callResult.FindSubmatch(text), &r.opened[len(r.opened)-1]; m != nil && last.Descriptor == 0 {
		last.Descriptor, _ = strconv.Atoi(string(m[1]))
	}
	return nil
}

// argumentsEnd finds a call's closing parenthesis, and its first string. Strings
// are not escaped, so one ends at a quote that a comma or that parenthesis follows.
func argumentsEnd(text []byte) (end int, first []byte) {
	for end < len(text) && text[end] != ')' {
		if end++; text[end-1] != '"' {
			continue
		}
		start := end
		for end < len(text) && (text[end] != '"' || end+1 < len(text) && bytes.IndexByte([]byte(",)}"), text[end+1]) < 0) {
			end++
		}
		if first == nil {
			first = text[start:end]
		}
		end = min(end+1, len(text))
	}
	return end, first
}

func (r *reader) readCall(name string, arguments, named []byte) error {
	const remembered = 1024
	switch r.lastCall = name; name {
	case "fork", "vfork":
		return errFork
	case "clone":
		if !bytes.Contains(arguments, []byte("CLONE_THREAD")) {
			return errFork
		}
	case "exit_group":
		r.ended = true
	case "chdir":
		r.formerDirectory, r.directory = r.directory, r.resolve(named)
	case "open", "openat":
		file := r.resolve(named)
		r.opened = slices.DeleteFunc(r.opened, func(o Opened) bool { return o.Path == file })
		r.opened = append(r.opened[max(len(r.opened)-remembered, 0):], Opened{Path: file, ClosesOnExec: bytes.Contains(arguments, []byte("O_CLOEXEC"))})
	case "close":
		closed, _ := strconv.Atoi(string(arguments))
		r.opened = slices.DeleteFunc(r.opened, func(o Opened) bool { return o.Mapped && o.Descriptor == closed })
		for i := range r.opened {
			// Any other file stays a candidate, as the descriptor may never have been its own.
			if r.opened[i].Descriptor == closed {
				r.opened[i].Descriptor = -1
			}
		}
	}
	r.Called(name)
	return nil
}

// resolve returns a path that is absolute, or relative to where the program began.
func (r *reader) resolve(named []byte) string {
	if path.IsAbs(string(named)) {
		return string(named)
	}
	return path.Join(r.directory, string(named))
}

// readMapping pairs the two lines of a mapping, which QEMU writes under a lock.
func (r *reader) readMapping(line []byte) error {
	const executable, anonymous = 0x4, 0x20
	if start, isResult := bytes.CutPrefix(line, []byte("target_mmap_complete retaddr=")); isResult {
		return r.completeMapping(start)
	}
	fields := mappingLine.FindSubmatch(line)
	if fields == nil {
		return garbled("a mapping", line)
	}
	number := func(field int) uint64 {
		value, _ := hex(fields[field])
		return value
	}
	r.mapping = &Mapping{Length: number(1), Executable: number(2)&executable != 0, Offset: number(5), Descriptor: -1}
	if number(3)&anonymous == 0 {
		r.mapping.Descriptor, _ = strconv.Atoi(string(fields[4]))
	}
	return nil
}

func (r *reader) completeMapping(start []byte) error {
	m := r.mapping
	if r.mapping = nil; m == nil {
		return nil
	}
	if m.Start, _ = hex(start); r.loaded {
		return r.Mapped(*m, r.opened)
	}
	if r.load.Mappings = append(r.load.Mappings, *m); len(r.load.Mappings) > maxLoadMappings {
		return diag.OverLimit("too many mappings before the program starts", maxLoadMappings, "", "check that the log is of one run")
	}
	return nil
}
