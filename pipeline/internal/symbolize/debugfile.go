package symbolize

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"emutrace/symbols"
)

// withDebugFile adds the symbols of a host file's separate debug file: from beside the file, from the roots, or
// from the host's own debug directory.
func (l *Library) withDebugFile(p program, hostPath string) *symbols.Object {
	beside := symbols.Roots{Dirs: append([]string{filepath.Dir(hostPath)}, l.sources.Roots...), Consulted: l.consult}
	if o := beside.WithDebugFile(p.Object, "/"+filepath.Base(hostPath)); o != p.Object {
		return o
	}
	absolute, err := filepath.Abs(hostPath)
	if err != nil {
		return p.Object
	}
	return l.withHostDebugFile(p.Object, filepath.ToSlash(absolute))
}

// withHostDebugFile looks under the roots, and on the host too if the program runs here.
func (l *Library) withHostDebugFile(o *symbols.Object, file string) *symbols.Object {
	roots := symbols.Roots{Dirs: l.sources.Roots, Consulted: l.consult}
	if l.searchesHost {
		roots.Dirs = append(slices.Clip(roots.Dirs), "/")
	}
	return roots.WithDebugFile(o, file)
}

// isDebugFile reports whether the file has only the symbols of a program, and not its code.
func (p program) isDebugFile() bool { return p.image != nil && len(p.image.Code) == 0 }

// withoutDebugSuffix returns the usual name of the program that a debug file was split from.
func withoutDebugSuffix(name string) string {
	if suffix := filepath.Ext(name); slices.Contains([]string{".debug", ".dbg", ".sym"}, suffix) {
		return strings.TrimSuffix(name, suffix)
	}
	return name
}

// UseProgram names the program that runs. If the ELF file is only its debug file, the layout and the code are
// taken from the program.
func (l *Library) UseProgram(hostPath string) error {
	elfIsDebugFile := l.program.isDebugFile() || l.programPath != l.sources.ELF
	if !elfIsDebugFile || hostPath == l.sources.ELF {
		return nil
	}
	p, err := l.loadProgram(hostPath)
	if err != nil {
		return err
	}
	debug, err := l.sharing.Unpacker.Open(l.sources.ELF)
	if err != nil {
		return err
	}
	defer debug.Close()
	p.Object, err = p.WithSymbolsOf(debug)
	if err != nil {
		return fmt.Errorf("%s cannot name the code of %s: %w; give that program's own debug file as --elf",
			l.sources.ELF, hostPath, err)
	}
	l.program = p
	l.programPath = hostPath
	return nil
}

// findProgramOfDebugFile uses the program that lies where gdb would have found the debug file from, if its build
// id agrees. Without it, the debug file's own account of the layout serves.
func (l *Library) findProgramOfDebugFile() {
	if !l.program.isDebugFile() || l.program.BuildID == "" {
		return
	}
	dir, name := filepath.Split(withoutDebugSuffix(l.sources.ELF))
	for _, hostPath := range []string{filepath.Join(dir, name), filepath.Join(dir, "..", name)} {
		l.consult(hostPath)
		if info, err := os.Stat(hostPath); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if p, err := l.loadProgram(hostPath); err == nil && p.BuildID == l.program.BuildID {
			_ = l.UseProgram(hostPath) // a failure leaves the debug file in use
			return
		}
	}
}
