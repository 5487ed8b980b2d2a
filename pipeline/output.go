package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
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
	spool.Output
	stdout           io.Writer
	makesDirectories bool
	optional         bool // noOutput is allowed
	// read is the files that the job has read so far, which the output must not be.
	read *spool.FileSet
}

func newOutput(path string, o *Options) output {
	return output{Output: spool.Output{Path: path}, stdout: cmp.Or(o.Stdout, io.Writer(os.Stdout)), read: new(spool.FileSet)}
}

// openFile is a stream that may be a file, as standard input and output may.
type openFile interface{ Stat() (fs.FileInfo, error) }

// noteInput adds the files of a trace and of its symbols to those that the job reads.
func (out output) noteInput(input string, o *Options) {
	out.read.Add(o.files()...)
	if input != Stdio {
		out.read.Add(inputFiles(input)...)
	} else if file, ok := cmp.Or(o.Stdin, io.Reader(os.Stdin)).(openFile); ok {
		if info, err := file.Stat(); err == nil {
			out.read.AddInfo(info)
		}
	}
}

// checkNotRead refuses an output that is one of the files that the job has read.
func (out output) checkNotRead() error {
	if out.Path != Stdio && out.read.Has(out.Path) {
		return &UsageError{out.Path + " is an input, and inputs are never changed; choose another output"}
	}
	if file, ok := out.stdout.(openFile); ok && out.Path == Stdio {
		if info, err := file.Stat(); err == nil && out.read.HasInfo(info) {
			return &UsageError{"stdout goes to an input, and inputs are never changed; choose another output"}
		}
	}
	return nil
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
func (out output) check(binary bool) error {
	if out.Path == noOutput && out.optional {
		return nil
	} else if out.Path == noOutput {
		return &UsageError{"the output's name is empty"}
	}
	if !archive.CanCompress(out.Path) {
		return &UsageError{fmt.Sprintf("%s cannot be written; name the output .gz, .zst, .xz or .s2", filepath.Ext(out.Path))}
	}
	if err := out.checkNotRead(); err != nil {
		return err
	}
	if out.Path == Stdio {
		if file, ok := out.stdout.(interface{ Fd() uintptr }); ok && binary && term.IsTerminal(int(file.Fd())) {
			return &UsageError{"the output is binary and stdout is a terminal; name a file with -o"}
		}
		return nil
	}
	return spool.CheckWritable(out.Path)
}

// spoolDir is beside the output by default, as the system's temporary directory
// is often small or in memory.
func (out output) spoolDir(o *Options) string {
	switch {
	case o.SpoolDir != "":
		return o.SpoolDir
	case out.Path == noOutput || out.Path == Stdio || spool.IsStream(out.Path):
		return os.TempDir()
	}
	return filepath.Dir(out.Path)
}

func (out output) write(ctx context.Context, content func(io.Writer) error) error {
	// Which symbol files a job reads is known only now.
	if err := out.checkNotRead(); err != nil {
		return err
	}
	switch out.Path {
	case noOutput:
		return nil
	case Stdio:
		return content(interruptible{ctx, out.stdout})
	}
	if out.makesDirectories {
		if err := os.MkdirAll(filepath.Dir(out.Path), 0o777); err != nil {
			return fmt.Errorf("cannot write %s: %w", out.Path, spool.Cause(err))
		}
	}
	approve := out.Approve
	out.Approve = func(draft string) error {
		// A dump reads symbols while it writes.
		if err := out.checkNotRead(); err != nil || approve == nil {
			return err
		}
		return approve(draft)
	}
	return out.Write(ctx, func(file io.Writer) error { return archive.Compress(out.Path, file, content) })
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
