package plugin

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/input"
	"emutrace/symbols"
)

// This file answers a guest that is about to execute a program, and begins that program's process.

// Executable is the way to run a program under QEMU.
type Executable struct {
	Emulator, Sysroot string
	Library           Library
	// Program is the ELF file. For a script, Interpreters is the start of its arguments, up to the script's own path.
	Program      string
	Interpreters []string
	Architecture *input.Architecture
	Image        *symbols.Image
}

var ownFile = regexp.MustCompile(`^/proc/(self|thread-self)/exe$`)

// answer tells the guest how to execute a file as a new process. The question has its path as typed, and in full.
func (p *program) answer(by *process, number uint64, question string) {
	named, found, _ := strings.Cut(question, "\x00")
	if ownFile.MatchString(named) {
		named, found = by.Program, by.Program // which the host takes for QEMU
	}
	by.lastExec = named
	var line []string
	if e := p.session.Find(found); e != nil {
		// The file is read now, as it may be deleted or rebuilt as soon as it has run.
		file := p.in.Library.AddExecuted(e.Program)
		if _, isKnown := p.programs[file]; !isKnown {
			p.programs[file] = len(p.programs)
		}
		argument := fmt.Sprint(e.Library.argument(e.Architecture.Set, e.Image.HasGo), ",program=", p.programs[file])
		line = []string{p.session.memoryPath, e.Emulator, argument}
		if e.Sysroot != "" {
			line = append(line, "-L", e.Sysroot)
		}
		if e.Interpreters != nil {
			line = append(line, "-0", e.Interpreters[0])
		}
		line = slices.Concat(line, []string{"--"}, e.Interpreters, []string{named})
		code := &input.Process{
			Builder: p.Builder, Number: uint32(number), Program: file,
			Image: e.Image, Architecture: e.Architecture,
		}
		p.processes[number] = &process{code: code, Executable: *e, replaces: by}
	}
	p.session.memory.header().setAnswer(number, line)
}

// replace begins the process of an executed program. Only now is it sure that that runs.
func (p *program) replace(in *process) {
	old := in.replaces
	if old == nil {
		p.Fail(errOverwritten)
		return
	}
	in.replaces = nil
	old.hasExited = true
	old.isReplaced = true
	if p.first == old {
		p.first = in
	}
	p.Note(execution.Note{
		Kind: execution.Execute, Space: in.code.Number, Value: uint64(old.code.Number),
		Other: uint64(in.code.Architecture.Set), Text: path.Base(old.lastExec),
	})
}

// load maps a process's program and its dynamic loader.
func (p *program) load(in *process, startCode, endCode, entry uint64) {
	p.Fail(in.code.Load(startCode, endCode))
	file := in.code.Image.Interpreter
	if file == "" {
		return
	}
	if inSysroot := filepath.Join(in.Sysroot, file); in.Sysroot != "" && isThere(inSysroot) {
		file = p.guestPath(inSysroot)
	}
	if loader := p.in.Library.Image(file); loader != nil {
		in.code.MapCode(file, loader, entry-loader.Entry)
	}
}

func isThere(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
