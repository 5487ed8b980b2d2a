package record

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"emutrace/pipeline/internal/input/plugin"
)

// This file finds out how to run the programs that a guest executes.

// interpretersOf returns what the kernel would put before the path of a script: its interpreter, any argument of
// that, and so on if the interpreter is a script too. It returns nil for any other file.
func interpretersOf(path string) (interpreters []string) {
	const mostScripts, longestLine = 4, 256
	for range mostScripts {
		file, err := os.Open(path)
		if err != nil {
			break
		}
		head, _ := io.ReadAll(io.LimitReader(file, longestLine)) // what cannot be read is no script
		_ = file.Close()
		line, _, _ := strings.Cut(string(head), "\n")
		line, isScript := strings.CutPrefix(line, "#!")
		line = strings.Trim(line, " \t")
		if !isScript || line == "" {
			break
		}
		words := []string{line}
		if blank := strings.IndexAny(line, " \t"); blank >= 0 {
			words = []string{line[:blank], strings.TrimLeft(line[blank:], " \t")}
		}
		interpreters = append(words, interpreters...)
		path = words[0]
	}
	return interpreters
}

// executables knows which QEMU can run which program.
type executables struct {
	root    *launch
	library string
	loaded  map[string]*plugin.Library // by emulator; nil for one that cannot load it
}

// find returns nil for a file that is to run natively.
func (x executables) find(ctx context.Context, file string) *plugin.Executable {
	e := &plugin.Executable{Program: file, Interpreters: interpretersOf(file)}
	if e.Interpreters != nil {
		e.Program = e.Interpreters[0]
	}
	info, err := os.Stat(e.Program)
	if err != nil || !filepath.IsAbs(e.Program) || info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0 ||
		x.isLeftOut(file) || x.isLeftOut(e.Program) {
		return nil
	}
	t, err := targetOf(e.Program)
	if err != nil {
		return nil
	}
	e.Architecture, e.Image = t.Architecture, t.Image
	var emulator, sysroot string
	if t.Architecture == x.root.Architecture {
		emulator, sysroot = x.root.Emulator, x.root.Sysroot
	}
	emulator, emulatorErr := t.findEmulator(emulator)
	sysroot, sysrootErr := t.findSysroot("", sysroot)
	if emulatorErr != nil || sysrootErr != nil {
		return nil
	}
	e.Emulator, e.Sysroot = emulator, sysroot
	library := x.libraryFor(ctx, t, e)
	if library == nil {
		return nil
	}
	e.Library = *library
	// The guest may have changed its directory.
	e.Emulator, _ = filepath.Abs(emulator)
	if sysroot != "" {
		e.Sysroot, _ = filepath.Abs(sysroot)
	}
	return e
}

// isLeftOut matches the globs of --no-trace against a file's name, or its whole path.
func (x executables) isLeftOut(file string) bool {
	return slices.ContainsFunc(x.root.NoTrace, func(glob string) bool {
		matchesName, _ := filepath.Match(glob, filepath.Base(file))
		matchesPath, _ := filepath.Match(glob, file)
		return matchesName || matchesPath
	})
}

func (x executables) libraryFor(ctx context.Context, t target, e *plugin.Executable) *plugin.Library {
	if _, isKnown := x.loaded[e.Emulator]; !isKnown {
		l := &launch{target: t, Emulator: e.Emulator, ProbeGuest: []string{"-L", e.Sysroot, "--", e.Program}}
		x.loaded[e.Emulator], _ = probe(ctx, l, x.library) // the run's ending will name the program
	}
	return x.loaded[e.Emulator]
}
