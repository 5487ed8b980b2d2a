package qemu

import (
	"bytes"
	"errors"
	"path"
	"regexp"
	"slices"
	"strconv"

	"emutrace/pipeline/internal/diag"
)

// strace is what a log's system calls have shown so far.
type strace struct {
	ended                      bool // the program has asked to exit
	opened                     []opened
	lastCall, executed         string
	directory, formerDirectory string
}

// opened is a file that the program has asked to open.
type opened struct {
	path         string
	closesOnExec bool
	// descriptor is -1 if that failed or it is closed, and 0 if unknown. Under threads
	// it is only likely, as a result does not say which call it belongs to.
	descriptor int
	mapped     bool // so the descriptor is sure
}

var (
	callStart  = regexp.MustCompile(`\d (\w+)\(`)
	callResult = regexp.MustCompile(`(?:^|\)) = (-1|\d{1,9})(?: errno=.*)?$`)

	errFork = diag.Damaged(errors.New("the program forks, and QEMU's log does not tell parent from child (" +
		withThePlugin + " follows both)"))
)

// readCalls reads the system calls that start in a text, and a result that ends it.
func (p *userParser) readCalls(text []byte) error {
	for place := callStart.FindSubmatchIndex(text); place != nil; place = callStart.FindSubmatchIndex(text) {
		name, rest := string(text[place[2]:place[3]]), text[place[1]:]
		end, named := argumentsEnd(rest)
		if err := p.readCall(name, rest[:end], named); err != nil {
			return err
		}
		text = rest[end:]
	}
	p.readResult(text)
	if len(p.unplaced) > 0 {
		return p.readMappingResult(text)
	}
	return nil
}

// readResult reads the result of the latest call, if it ends a text.
func (p *userParser) readResult(text []byte) {
	if p.lastCall == "chdir" && bytes.Contains(text, []byte(" = -1 ")) {
		p.directory = p.formerDirectory
	}
	if p.lastCall != "openat" && p.lastCall != "open" || len(p.opened) == 0 {
		return
	}
	last := &p.opened[len(p.opened)-1]
	if m := callResult.FindSubmatch(text); m != nil && last.descriptor == 0 {
		last.descriptor, _ = strconv.Atoi(string(m[1]))
	}
}

// argumentsEnd finds a call's closing parenthesis, and its first string. Strings
// are not escaped, so one ends at a quote that a comma or that parenthesis follows.
func argumentsEnd(text []byte) (end int, first []byte) {
	for end < len(text) && text[end] != ')' {
		end++
		if text[end-1] != '"' {
			continue
		}
		start := end
		for end < len(text) && !closesString(text[end:]) {
			end++
		}
		if first == nil {
			first = text[start:end]
		}
		end = min(end+1, len(text))
	}
	return end, first
}

func closesString(text []byte) bool {
	return text[0] == '"' && (len(text) == 1 || bytes.ContainsAny(text[1:2], ",)}"))
}

func (p *userParser) readCall(name string, arguments, named []byte) error {
	const remembered = 1024
	p.lastCall = name
	switch name {
	case "fork", "vfork":
		return errFork
	case "clone":
		if !bytes.Contains(arguments, []byte("CLONE_THREAD")) {
			return errFork
		}
	case "mmap", "mmap2", "munmap":
		if err := p.readMappingCall(name, arguments); err != nil {
			return err
		}
	case "execve", "execveat":
		p.executed = string(named)
	case "exit_group":
		p.ended = true
		status, _ := strconv.Atoi(string(arguments)) // a torn line leaves it unknown
		p.run.in.Table.Outcome.Exited(status & 0xff)
	case "chdir":
		p.formerDirectory = p.directory
		p.directory = p.resolve(named)
	case "open", "openat", "openat2":
		file := p.resolve(named)
		p.opened = slices.DeleteFunc(p.opened, func(o opened) bool { return o.path == file })
		p.opened = p.opened[max(len(p.opened)-remembered, 0):]
		p.opened = append(p.opened, opened{path: file, closesOnExec: bytes.Contains(arguments, []byte("O_CLOEXEC"))})
	case "close":
		closed, _ := strconv.Atoi(string(arguments))
		p.opened = slices.DeleteFunc(p.opened, func(o opened) bool { return o.mapped && o.descriptor == closed })
		for i := range p.opened {
			// Any other file stays a candidate, as the descriptor may never have been its own.
			if p.opened[i].descriptor == closed {
				p.opened[i].descriptor = -1
			}
		}
	}
	p.run.called(name)
	return nil
}

// resolve returns a path that is absolute, or relative to where the program began.
func (p *userParser) resolve(named []byte) string {
	if path.IsAbs(string(named)) {
		return string(named)
	}
	return path.Join(p.directory, string(named))
}
