package pipeline

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/term"

	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/spool"
)

// Stdio is the name of standard input as an input, and of standard output as an output.
const Stdio = "-"

// noOutput is for the jobs whose result is also a value.
const noOutput = ""

// output is where a job's result goes.
type output struct {
	path             string
	stdout           io.Writer
	makesDirectories bool
	optional         bool // noOutput is allowed
}

func newOutput(path string, o *Options) output {
	if o.Stdout == nil {
		return output{path: path, stdout: os.Stdout}
	}
	return output{path: path, stdout: o.Stdout}
}

func optionalOutput(path string, o *Options) output {
	out := newOutput(path, o)
	out.optional = true
	return out
}

// makingDirectories returns an output that makes its directory once it has something to write.
func (out output) makingDirectories() output {
	out.makesDirectories = true
	return out
}

// check fails before the work if the result could not be written after it, or
// would replace one of the job's inputs.
func (out output) check(binary bool, inputs []string) error {
	if out.path == noOutput && out.optional {
		return nil
	} else if out.path == noOutput {
		return &UsageError{"the output's name is empty"}
	}
	if !archive.CanCompress(out.path) {
		return &UsageError{fmt.Sprintf("%s cannot be written; name the output .gz, .zst, .xz or .s2", filepath.Ext(out.path))}
	}
	if out.path == Stdio {
		if file, ok := out.stdout.(interface{ Fd() uintptr }); ok && binary && term.IsTerminal(int(file.Fd())) {
			return &UsageError{"the output is binary and stdout is a terminal; name a file with -o"}
		}
		return nil
	}
	if existing, err := os.Stat(out.path); err == nil && existing.Mode().IsRegular() {
		for _, input := range inputs {
			if info, err := os.Stat(input); err == nil && os.SameFile(existing, info) {
				return &UsageError{fmt.Sprintf("%s is an input, and inputs are never changed; choose another output", out.path)}
			}
		}
	}
	return spool.CheckWritable(out.path)
}

// spoolDir is beside the output by default, as the system's temporary directory
// is often small or in memory.
func (out output) spoolDir(o *Options) string {
	switch {
	case o.SpoolDir != "":
		return o.SpoolDir
	case out.path == noOutput || out.path == Stdio || spool.IsStream(out.path):
		return os.TempDir()
	}
	return filepath.Dir(out.path)
}

func (out output) write(ctx context.Context, content func(io.Writer) error) error {
	switch out.path {
	case noOutput:
		return nil
	case Stdio:
		return content(interruptible{ctx, out.stdout})
	}
	if out.makesDirectories {
		if err := os.MkdirAll(filepath.Dir(out.path), 0o777); err != nil {
			return fmt.Errorf("cannot write %s: %w", out.path, spool.Cause(err))
		}
	}
	return spool.WriteFile(ctx, out.path, func(file io.Writer) error { return archive.Compress(out.path, file, content) })
}

// interruptible stops a long write to stdout once its context ends.
type interruptible struct {
	ctx context.Context
	out io.Writer
}

func (w interruptible) Write(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	return w.out.Write(p)
}
