// Package record runs a Linux program under user-mode QEMU, and converts its log as it
// comes through a pipe. The program always runs to its end, even if the conversion fails.
package record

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

	"emutrace/pipeline/internal/guest/linux"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/naming"
	"emutrace/pipeline/internal/source"
	"emutrace/pipeline/internal/source/qemulog"
	"emutrace/pipeline/internal/spool"
	"emutrace/symbols"
)

// Run is one use of the command. The Stdin and Stdout of its settings are the program's.
type Run struct {
	job.Settings
	Command       []string
	QEMU, Sysroot string // found if empty
	Stderr        io.Writer
}

// Convert runs the program, and writes its calls to out. It returns the program's exit
// status as a shell gives it, also with an error if the program has run.
func (r Run) Convert(ctx context.Context, format *job.Format, out job.Output) (job.Summary, int, error) {
	g, err := r.guest()
	if err != nil {
		return job.Summary{}, 0, err
	}
	r.Symbols.ELF = cmp.Or(r.Symbols.ELF, g.Command[0])
	if g.Sysroot != "" {
		r.Symbols.Roots = append(slices.Clip(r.Symbols.Roots), g.Sysroot)
	}
	r.Sharing.Read.Add(g.Command[0], g.Emulator)
	if err := r.Prepare(job.Stdio, out); err != nil {
		return job.Summary{}, 0, err
	}
	library, err := r.OpenLibrary(ctx)
	if err != nil {
		return job.Summary{}, 0, err
	}
	defer library.Close()
	library.SearchHost()
	running, err := g.Start(ctx)
	if err != nil {
		return job.Summary{}, 0, fmt.Errorf("cannot run %s: %w", g.Emulator, spool.Cause(err))
	}
	r.Stdin = running
	summary, err := r.convertLog(ctx, library, format, out)
	status, waitErr := running.Wait()
	return summary, status, cmp.Or(err, waitErr)
}

func (r Run) convertLog(
	ctx context.Context, library *naming.Library, format *job.Format, out job.Output,
) (job.Summary, error) {
	in, err := r.OpenContainer(ctx, job.Stdio)
	if err != nil {
		return job.Summary{}, err
	}
	defer in.Close()
	if len(in.Traces) != 1 || !qemulog.Kind.Recognize(in.Traces[0].Head) {
		return job.Summary{}, job.Blame(r.Command[0], errors.New("QEMU did not run it"))
	}
	log := source.Input{Trace: in.Traces[0], Container: in, Library: library}
	return job.New(job.InputName(r.Command[0]), &qemulog.Kind, log, r.Settings).Convert(ctx, format, out)
}

// guest finds the program, and the emulator and libraries that it needs.
func (r Run) guest() (g guest, err error) {
	program := r.Command[0]
	if found, err := exec.LookPath(program); err == nil && filepath.Base(program) == program {
		program = found
	}
	t, err := targetOf(program)
	if err != nil {
		return g, job.Blame(program, err)
	}
	g = guest{Command: append([]string{program}, r.Command[1:]...), Stdin: r.Stdin, Stdout: r.Stdout, Stderr: r.Stderr}
	g.Emulator, err = t.Emulator(r.QEMU)
	if err != nil {
		return g, err
	}
	g.Sysroot, err = t.Sysroot(r.Sysroot)
	return g, err
}

func targetOf(program string) (target, error) {
	file, err := os.Open(program)
	if err != nil {
		return target{}, spool.Cause(err)
	}
	defer file.Close()
	image, err := symbols.ReadImage(file)
	if err != nil {
		return target{}, err
	}
	if info, err := file.Stat(); err == nil && info.Mode()&0o111 == 0 {
		return target{}, errors.New("it is not executable; 'chmod +x' makes it so")
	}
	architecture, err := linux.ArchitectureOf(image)
	if err != nil {
		return target{}, err
	}
	return target{Architecture: architecture.Name, Interpreter: image.Interpreter}, nil
}
