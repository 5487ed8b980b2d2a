package job

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/term"

	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/spool"
	"emutrace/pipeline/internal/symbolize"
)

// Stdio is the name of standard input as an input, and of standard output as an output.
const Stdio = "-"

// Output is where a job's result goes.
type Output struct {
	spool.Output
	Binary           bool // it must not go to a terminal
	Optional         bool // its path may be "", and then nothing is written
	MakesDirectories bool // once it has something to write

	stdout io.Writer
	read   *spool.FileSet // the files that the job has read so far, which the output must not be
}

// Output returns an output that replaces no file in s.Sharing.Read.
func (s Settings) Output(path string) Output {
	return Output{Output: spool.Output{Path: path}, stdout: s.Stdout, read: s.Sharing.Read}
}

// openFile is a stream that may be a file, as standard input and output may.
type openFile interface{ Stat() (fs.FileInfo, error) }

// Prepare notes the files that a job on input will read, checks the outputs, and chooses the spool's directory.
func (s *Settings) Prepare(input string, outputs ...Output) error {
	read := s.Sharing.Read
	read.Add(symbolize.Paths(s.Symbols)...)
	if input != Stdio {
		read.Add(InputFiles(input)...)
	} else if file, ok := s.Stdin.(openFile); ok {
		if info, err := file.Stat(); err == nil {
			read.AddInfo(info)
		}
	}
	s.SpoolDir = cmp.Or(s.SpoolDir, outputs[0].SpoolDir())
	for i, out := range outputs {
		if err := out.Check(); err != nil {
			return err
		}
		if slices.ContainsFunc(outputs[:i], out.isSameFile) {
			return Usagef("%s is given as an output twice", out.Path)
		}
	}
	return nil
}

// isSameFile follows links, as writing does.
func (out Output) isSameFile(other Output) bool { return resolved(out.Path) == resolved(other.Path) }

func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	} else if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		path = filepath.Join(dir, filepath.Base(path))
	}
	absolute, _ := filepath.Abs(path) // without a working directory, nothing can be written
	return absolute
}

// Begin is [Settings.Prepare] and then [Open].
func Begin(ctx context.Context, input string, s Settings, outputs ...Output) (*Job, error) {
	if err := s.Prepare(input, outputs...); err != nil {
		return nil, err
	}
	return Open(ctx, input, s)
}

// checkNotRead refuses an output that is one of the files that the job has read.
func (out Output) checkNotRead() error {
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

// Check fails before the work if the result could not be written after it, or
// would replace one of the job's inputs.
func (out Output) Check() error {
	if out.Path == "" && out.Optional {
		return nil
	}
	if out.Path == "" {
		return &UsageError{"the output's name is empty"}
	}
	if !archive.CanCompress(out.Path) {
		return Usagef("%s cannot be written; name the output .gz, .zst, .xz or .s2", filepath.Ext(out.Path))
	}
	if err := out.checkNotRead(); err != nil {
		return err
	}
	if out.Path == Stdio {
		if file, ok := out.stdout.(interface{ Fd() uintptr }); ok && out.Binary && term.IsTerminal(int(file.Fd())) {
			return &UsageError{"the output is binary and stdout is a terminal; name a file with -o"}
		}
		return nil
	}
	return spool.CheckWritable(out.Path)
}

// SpoolDir is beside the output, as the system's temporary directory
// is often small or in memory.
func (out Output) SpoolDir() string {
	if out.Path == "" || out.Path == Stdio || spool.IsStream(out.Path) {
		return os.TempDir()
	}
	return filepath.Dir(out.Path)
}

// Write writes the content, compressed if the name asks for that.
func (out Output) Write(ctx context.Context, content func(io.Writer) error) error {
	// Which symbol files a job reads is known only now.
	if err := out.checkNotRead(); err != nil {
		return err
	}
	switch out.Path {
	case "":
		return nil
	case Stdio:
		return content(interruptible{ctx, out.stdout})
	}
	if out.MakesDirectories {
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
	return out.Output.Write(ctx, func(file io.Writer) error { return archive.Compress(out.Path, file, content) })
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
