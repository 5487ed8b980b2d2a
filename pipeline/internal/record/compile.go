package record

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"emutrace/pipeline/internal/input/plugin"
)

// compilePlugin returns the plugin as a shared library.
func compilePlugin(ctx context.Context) ([]byte, error) {
	compiler := strings.Fields(os.Getenv("CC"))
	if len(compiler) > 0 {
		library, err := compileWith(ctx, compiler)
		// Where programs are built for QEMU, CC is often the cross compiler.
		if err != nil || isForHost(library) {
			return library, err
		}
	}
	return compileWith(ctx, []string{"cc"})
}

func compileWith(ctx context.Context, compiler []string) ([]byte, error) {
	const wayOut = "install a C compiler (on Debian, 'apt install gcc libc6-dev'), or name one in CC"
	path, err := exec.LookPath(compiler[0])
	if err != nil {
		return nil, &obstacle{"there is no C compiler '" + compiler[0] + "' to build the plugin", wayOut}
	}
	dir, err := os.MkdirTemp("", "emutrace-plugin-")
	if err != nil {
		return nil, &obstacle{"the plugin cannot be built: " + err.Error(), "set TMPDIR to a writable directory"}
	}
	defer os.RemoveAll(dir)
	source, library := filepath.Join(dir, plugin.MainSource), filepath.Join(dir, "plugin.so")
	if err := os.CopyFS(dir, plugin.Sources); err != nil {
		return nil, &obstacle{"the plugin cannot be built: " + err.Error(), "set TMPDIR to a directory with room"}
	}
	cmd := command(ctx, path, slices.Concat(compiler[1:], []string{source, "-o", library}, plugin.CompilerFlags)...)
	cmd.Env = append(os.Environ(), "TMPDIR="+dir) // so that an interrupted compiler leaves nothing
	printed, end := runQuietly(cmd)
	content, err := os.ReadFile(library)
	if end != (exit{}) || err != nil {
		reason := strings.ReplaceAll(complaint(printed, end), dir+string(filepath.Separator), "")
		return nil, &obstacle{fmt.Sprintf("%s cannot build the plugin (%s)", compiler[0], reason), wayOut}
	}
	return content, nil
}

// complaint picks from a tool's output the line that best says why it failed.
func complaint(printed string, end exit) string {
	if end.Err != nil {
		return end.Err.Error()
	}
	lines := strings.Split(strings.TrimSpace(printed), "\n")
	at := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "error") })
	return cmp.Or(lines[max(at, 0)], fmt.Sprint("status ", end.Status))
}

// isForHost reports false only for a library that is known to be for another processor.
func isForHost(library []byte) bool {
	built, err := elf.NewFile(bytes.NewReader(library))
	if err != nil {
		return true
	}
	self, err := elf.Open("/proc/self/exe")
	if err != nil {
		return true
	}
	defer self.Close()
	return built.Machine == self.Machine
}
