package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/naming"
	"emutrace/pipeline/internal/spool"
	"emutrace/pipeline/internal/words"
)

// ResymOptions are the settings of [Resym] and [ResymInPlace].
type ResymOptions struct {
	Symbols
	Force  bool // apply also symbols that look like another build's
	DryRun bool // write nothing

	// These are as in [Options].
	Member   string
	SpoolDir string
	Stdin    io.Reader
	Stdout   io.Writer
}

func (o ResymOptions) options() *Options {
	return &Options{Symbols: o.Symbols, Member: o.Member, SpoolDir: o.SpoolDir, Stdin: o.Stdin, Stdout: o.Stdout}
}

// ResymSummary counts what became of a file's names. Each counts once.
type ResymSummary struct {
	Counted   string   `json:"counted"` // "methods", or for an hprof file "names"
	Renamed   int      `json:"renamed"`
	Unchanged int      `json:"unchanged"`
	Unnamed   int      `json:"unnamed"`
	Changes   []Change `json:"changes,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`
}

// Change is one new name.
type Change struct {
	Old string `json:"old"`
	New string `json:"new"`
}

// String returns the counts as one line.
func (s ResymSummary) String() string {
	return fmt.Sprintf("%s renamed, %s unchanged, %s still unnamed", words.Count(s.Renamed, strings.TrimSuffix(s.Counted, "s")), words.Number(s.Unchanged), words.Number(s.Unnamed))
}

func (s *ResymSummary) count(before, after string, unnamed bool) {
	switch {
	case unnamed:
		s.Unnamed++
	case before == after:
		s.Unchanged++
	default:
		s.Renamed++
		s.Changes = append(s.Changes, Change{before, after})
	}
}

// renaming is a file's new names, and the way to write it with them.
type renaming struct {
	summary ResymSummary
	changed bool
	write   func(out io.Writer, in *archive.File) error
}

func (s *source) rename(ctx context.Context, force bool) (renaming, error) {
	if s.kind.resym == nil {
		return renaming{}, s.describe(errors.New("only .trace and binary hprof files can be renamed; 'emutrace convert' takes the same symbols"))
	}
	result, err := s.kind.resym(ctx, s, force)
	result.summary.Warnings = s.table.Warnings()
	return result, s.describe(err)
}

// Resym copies a .trace or hprof file to output with the names that the symbols
// give. It does not need the recording, and a trace's records stay byte for byte.
func Resym(ctx context.Context, input, output string, o ResymOptions) (ResymSummary, error) {
	options := o.options()
	out := newOutput(output, options)
	if format := formatOf("", output).name; format != Dmtrace && format != Hprof {
		return ResymSummary{}, &UsageError{fmt.Sprintf("resym keeps a file's format; 'emutrace convert' takes the same symbols, and writes %s", format)}
	}
	if !o.DryRun {
		if err := out.check(true, inputFiles(input, o.Symbols)); err != nil {
			return ResymSummary{}, err
		}
		options.SpoolDir = out.spoolDir(options)
	}
	src, err := openSource(ctx, input, options)
	if err != nil {
		return ResymSummary{}, err
	}
	defer src.close()
	result, err := src.rename(ctx, o.Force)
	if err == nil && !o.DryRun {
		err = out.write(ctx, func(w io.Writer) error { return result.write(w, src.File) })
	}
	return result.summary, err
}

// ResymResult is the fate of one file that was renamed in place.
type ResymResult struct {
	Path string
	ResymSummary
	Err error // if not nil, the file is as it was
}

// ResymInPlace is [Resym] for files, and for the .trace and hprof files under
// directories. Each is replaced atomically, and only if something in it changes.
// A file that fails is a result and not an error.
func ResymInPlace(ctx context.Context, paths []string, o ResymOptions) ([]ResymResult, error) {
	sharing := naming.Sharing{Cache: new(naming.Cache)}
	if _, err := naming.Open(o.sources(), sharing); err != nil {
		return nil, err
	}
	var results []ResymResult
	for _, path := range paths {
		if path == Stdio {
			return nil, &UsageError{"stdin cannot be changed in place"}
		}
		results = append(results, findRenamable(ctx, path)...)
	}
	if len(results) == 0 && ctx.Err() == nil {
		return nil, errors.New("no .trace or hprof files were found in " + words.List(paths))
	}
	for i := 0; i < len(results) && ctx.Err() == nil; i++ {
		if r := &results[i]; r.Err == nil {
			r.ResymSummary, r.Err = resymInPlace(ctx, r.Path, o, sharing)
		}
	}
	return results, ctx.Err()
}

func findRenamable(ctx context.Context, root string) (found []ResymResult) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return []ResymResult{{Path: root}}
	}
	_ = filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			found = append(found, ResymResult{Path: path, Err: describe(path, spool.Cause(err))})
		}
		if _, data, isPair := archive.PairOf(path); err != nil || !entry.Type().IsRegular() || spool.IsDraft(path) || isPair && data == path {
			return ctx.Err()
		}
		if r, err := archive.OnDisk(ctx, path).Open(); err == nil {
			defer r.Close()
			if kind := kindOf(r.Head()); kind != nil && kind.resym != nil {
				found = append(found, ResymResult{Path: path})
			}
		} else if errors.Is(err, fs.ErrPermission) {
			found = append(found, ResymResult{Path: path})
		}
		return nil
	})
	return found
}

func resymInPlace(ctx context.Context, path string, o ResymOptions, sharing naming.Sharing) (ResymSummary, error) {
	options := o.options()
	options.SpoolDir = newOutput(path, options).spoolDir(options)
	src, err := openShared(ctx, path, options, sharing)
	if err != nil {
		return ResymSummary{}, err
	}
	defer src.close()
	if src.input.IsArchive || spool.IsStream(path) {
		return ResymSummary{}, src.describe(errors.New("an archive or a pipe cannot be changed in place; use -o"))
	}
	result, err := src.rename(ctx, o.Force)
	if err != nil || o.DryRun || !result.changed {
		return result.summary, err
	}
	if key, _, isPair := archive.PairOf(path); isPair {
		path = key
	}
	if err := spool.CheckWritable(path); err != nil {
		return ResymSummary{}, err
	}
	src.input.Close() // Windows cannot replace an open file
	file := archive.OnDisk(ctx, path)
	return result.summary, spool.WriteFile(ctx, path, func(w io.Writer) error {
		return file.CompressAlike(w, func(w io.Writer) error { return result.write(w, file) })
	})
}
