package pipeline

import (
	"cmp"
	"context"
	"io"
	"os"

	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/record"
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
func Record(ctx context.Context, command []string, output string, o RecordOptions) (Summary, int, error) {
	switch {
	case len(command) == 0:
		return Summary{}, 0, job.Usagef("no program was given")
	case output == Stdio:
		return Summary{}, 0, job.Usagef("stdout is the program's own; name a file with -o, before the program")
	}
	if err := cmp.Or(checkExtension(o.Format, output), o.check()); err != nil {
		return Summary{}, 0, err
	}
	run := record.Run{
		Settings: o.settings(), Command: command, QEMU: o.QEMU, Sysroot: o.Sysroot,
		Stderr: cmp.Or(o.Stderr, io.Writer(os.Stderr)),
	}
	return run.Convert(ctx, formatOf(o.Format, output), run.Output(output))
}
