package record

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"emutrace/pipeline/internal/input/linux"
	"emutrace/pipeline/internal/input/plugin"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/spool"
	"emutrace/pipeline/internal/symbolize"
)

// This file has what a launch of a whole Linux system has beyond that of firmware.

// readKernel returns nil for a line that boots no Linux. Some firmware has the same header, and is told by its --elf.
func (r Run) readKernel(line boardLine) (*linux.Kernel, error) {
	info, err := os.Stat(line.Kernel)
	if err != nil || !info.Mode().IsRegular() || len(symbolize.ELFFiles(r.Symbols)) > 0 {
		return nil, nil //nolint:nilerr // the search for firmware says what is wrong with the file
	}
	if info.Size() > linux.LargestImage {
		return nil, job.Blame(line.Kernel, linux.ErrTooLarge)
	}
	content, err := os.ReadFile(line.Kernel)
	if err != nil {
		return nil, job.Blame(line.Kernel, spool.Cause(err))
	}
	kernel, err := linux.Read(content)
	switch {
	case errors.Is(err, linux.ErrNoKernel):
		return nil, nil
	case errors.Is(err, linux.ErrNoSymbols):
		err = fmt.Errorf("%w; if it is firmware, give the ELF file that it was made from with --elf", err)
	}
	return kernel, job.Blame(line.Kernel, err)
}

// bootLinux makes a launch that of a kernel. After a reboot that would be at another place, so QEMU ends instead.
func (r Run) bootLinux(l *launch, kernel *linux.Kernel) error {
	emulator := map[isa.Set]string{isa.AArch64: "qemu-system-aarch64", isa.X86: "qemu-system-x86_64"}[kernel.Set()]
	switch name := filepath.Base(l.Emulator); {
	case !strings.HasPrefix(name, emulator):
		return fmt.Errorf("%s: %s does not have its processor; use %s", l.Board.Kernel, name, emulator)
	case l.Board.IsAccelerated:
		return job.Usagef("code that the host runs itself cannot be recorded; leave out KVM")
	case r.TaskPointer != "":
		return job.Usagef("--task-pointer is for firmware, and Linux needs none")
	}
	l.Program = l.Board.Kernel
	l.Board.Linux = &plugin.Boot{Kernel: kernel, StartProgram: r.StartAt}
	l.Options = []string{"-no-reboot"}
	return nil
}

// prepareBoot gives the library the kernel's names, and decides what --start-at has named. A program goes before a
// function of its name, as sort is both.
func prepareBoot(boot *plugin.Boot, library *symbolize.Library) error {
	name := boot.StartProgram
	if _, isFunction := boot.Kernel.OffsetOf(name); isFunction && !library.HasProgram(name) {
		boot.StartProgram, boot.StartFunction = "", name
	} else if name != "" {
		boot.StartProgram = path.Base(name)
	}
	return library.UseKernel(boot.Kernel.Functions)
}
