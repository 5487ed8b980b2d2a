package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/naming"
	"emutrace/pipeline/internal/qemu"
	"emutrace/pipeline/internal/spool"
	"emutrace/symbols"
)

// RecordOptions are the settings of [Record]. Stdin and Stdout are the program's.
type RecordOptions struct {
	Options
	QEMU    string    // the emulator; if empty, qemu-ARCH on the PATH
	Sysroot string    // the guest's libraries; if empty, Debian's directory for cross compilers
	Stderr  io.Writer // os.Stderr if nil
}

// Record runs a Linux program for 32-bit ARM, AArch64 or RISC-V 64 under user-mode
// QEMU, and writes its calls to the file output. It returns the program's exit
// status as a shell gives it, also with an error if the program has run.
func Record(ctx context.Context, command []string, output string, o RecordOptions) (summary Summary, status int, err error) {
	switch {
	case len(command) == 0:
		return summary, 0, &UsageError{"no program was given"}
	case output == Stdio:
		return summary, 0, &UsageError{"stdout is the program's own; name a file with -o, before the program"}
	}
	if err := checkExtension(o.Format, output); err != nil {
		return summary, 0, err
	}
	guest, err := o.guest(command)
	if err != nil {
		return summary, 0, err
	}
	if o.ELF = cmp.Or(o.ELF, guest.Command[0]); guest.Sysroot != "" {
		o.Roots = append(slices.Clip(o.Roots), guest.Sysroot)
	}
	out, format := newOutput(output, &o.Options), formatOf(o.Format, output)
	out.noteInput(Stdio, &o.Options)
	out.read.Add(guest.Command[0], guest.Emulator)
	if err := cmp.Or(o.check(), out.check(format.binary)); err != nil {
		return summary, 0, err
	}
	o.SpoolDir = out.spoolDir(&o.Options)
	library, err := naming.Open(ctx, o.sources(), naming.Sharing{Read: out.read, SpoolDir: o.SpoolDir})
	if err != nil {
		return summary, 0, err
	}
	defer library.Close()
	library.SearchHost()
	run, err := guest.Start(ctx)
	if err != nil {
		return summary, 0, fmt.Errorf("cannot run %s: %w", guest.Emulator, spool.Cause(err))
	}
	o.Stdin = run
	summary, err = o.convertLog(ctx, command[0], library, format, out)
	status, waitErr := run.Wait()
	return summary, status, cmp.Or(err, waitErr)
}

func (o *RecordOptions) convertLog(ctx context.Context, name string, library *naming.Library, format *outputFormat, out output) (Summary, error) {
	in, err := openInput(ctx, Stdio, &o.Options)
	if err != nil {
		return Summary{}, err
	}
	defer in.Close()
	if len(in.Traces) != 1 || kindOf(in.Traces[0].Head) != &qemuLogKind {
		return Summary{}, describe(name, errors.New("QEMU did not run it"))
	}
	src, err := newSource(name, in, in.Traces[0], library, &o.Options)
	if err != nil {
		return Summary{}, err
	}
	return src.convert(ctx, format, out)
}

func (o *RecordOptions) guest(command []string) (g qemu.Guest, err error) {
	program := command[0]
	if found, err := exec.LookPath(program); err == nil && filepath.Base(program) == program {
		program = found
	}
	file, err := os.Open(program)
	if err != nil {
		return g, describe(program, spool.Cause(err))
	}
	defer file.Close()
	image, err := symbols.ReadImage(file)
	if err != nil {
		return g, describe(program, err)
	}
	if info, err := file.Stat(); err == nil && info.Mode()&0o111 == 0 {
		return g, describe(program, errors.New("it is not executable; 'chmod +x' makes it so"))
	}
	target := qemu.Target{Architecture: callstack.Architecture(image), Interpreter: image.Interpreter}
	if target.Architecture == "" {
		return g, describe(program, callstack.ErrArchitecture)
	}
	g = qemu.Guest{
		Command: append([]string{program}, command[1:]...),
		Stdin:   cmp.Or(o.Stdin, io.Reader(os.Stdin)), Stdout: cmp.Or(o.Stdout, io.Writer(os.Stdout)), Stderr: cmp.Or(o.Stderr, io.Writer(os.Stderr)),
	}
	if g.Emulator, err = target.Emulator(o.QEMU); err == nil {
		g.Sysroot, err = target.Sysroot(o.Sysroot)
	}
	return g, err
}
