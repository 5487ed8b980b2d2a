package record

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/spool"
	"emutrace/symbols"
)

// target is what running a program of one architecture takes.
type target struct {
	Architecture *input.Architecture
	Image        *symbols.Image
}

var errNotExecutable = errors.New("it is not executable; 'chmod +x' makes it so")

func targetOf(program string) (target, error) {
	file, err := os.Open(program)
	if err != nil {
		return target{}, spool.Cause(err)
	}
	defer file.Close()
	head := make([]byte, len(elf.ELFMAG))
	if _, err := file.ReadAt(head, 0); err != nil && !errors.Is(err, io.EOF) {
		return target{}, spool.Cause(err)
	}
	if string(head) != elf.ELFMAG {
		return target{}, errors.New("it is not an ELF file; give a compiled Linux program, or a script with a #! line")
	}
	image, err := symbols.ReadImage(file)
	if err != nil {
		return target{}, err
	}
	if input.IsFirmware(file, image) {
		return target{}, errFirmware(program, image)
	}
	architecture, err := input.ArchitectureOf(image)
	if err != nil {
		processor := strings.TrimPrefix(image.Machine.String(), "EM_")
		return target{}, fmt.Errorf("its processor (%s) cannot be recorded: %w", processor, err)
	}
	if info, err := file.Stat(); err == nil && info.Mode()&0o111 == 0 {
		return target{}, errNotExecutable
	}
	return target{Architecture: architecture, Image: image}, nil
}

// findEmulator finds QEMU, unless one is named.
func (t target) findEmulator(named string) (string, error) {
	if named != "" {
		path, err := exec.LookPath(named)
		if err != nil {
			return "", fmt.Errorf("cannot run --qemu %s: %w", named, errors.Unwrap(err))
		}
		return path, nil
	}
	for _, pattern := range []string{"qemu-%s", "qemu-%s-static", "qemu-execve-%s"} {
		if path, err := exec.LookPath(fmt.Sprintf(pattern, t.Architecture.Name)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("qemu-%s is not on the PATH; "+
		"install it (on Debian, 'apt install qemu-user'), or name it with --qemu", t.Architecture.Name)
}

// findSysroot returns the directory of the guest's libraries, or "" if they are the host's or none is needed.
// It is the one that --sysroot names, or else that of the user's -L, of QEMU_LD_PREFIX, or Debian's for
// cross compilers.
func (t target) findSysroot(named, prefix string) (string, error) {
	loader := t.Image.Interpreter
	hasLoader := func(dir string) bool {
		_, err := os.Lstat(filepath.Join(dir, loader))
		return dir != "" && err == nil
	}
	inherited := os.Getenv("QEMU_LD_PREFIX")
	dir, debianName := t.debianPort()
	switch {
	case hasLoader(named):
		return named, nil
	case named != "":
		return "", fmt.Errorf("--sysroot %s has no %s", named, cmp.Or(loader, "such directory"))
	case prefix != "" && hasLoader("/"), hasLoader(prefix): // QEMU takes from the host what a prefix lacks
		return prefix, nil
	case prefix != "":
		return "", fmt.Errorf("-L %s has no %s", prefix, loader)
	case hasLoader(inherited):
		return inherited, nil
	case loader == "", debianName == runtime.GOARCH && hasLoader("/"):
		return inherited, nil
	case hasLoader(dir):
		return dir, nil
	case hasLoader("/"):
		return inherited, nil
	case debianName == "":
		return "", fmt.Errorf("the program's loader %s is not in %s; give --sysroot, or link with -static", loader, dir)
	}
	return "", fmt.Errorf("the program's loader %s is not in %s; "+
		"install it (on Debian, 'apt install libc6-%s-cross'), or give --sysroot", loader, dir, debianName)
}

// debianPort returns the directory of Debian's libraries for cross compilers, and its name for the
// architecture, which is "" if it has no such port.
func (t target) debianPort() (dir, name string) {
	dir = "/usr/" + t.Architecture.Name + "-linux-gnu"
	switch {
	case t.Architecture.Name != "arm":
		return dir, map[string]string{"aarch64": "arm64", "riscv64": "riscv64", "x86_64": "amd64"}[t.Architecture.Name]
	case strings.Contains(t.Image.Interpreter, "armhf"):
		return dir + "eabihf", "armhf"
	}
	return dir + "eabi", "armel"
}
