package pipeline

import (
	"cmp"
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
	promised := formatByExtension(output)
	if promised != nil && promised.name != Dmtrace && promised.name != Hprof {
		return ResymSummary{}, errFormatChange(promised.name)
	}
	if err := checkExtension("", output); err != nil {
		return ResymSummary{}, &UsageError{"resym keeps a file's format, which is not that of " + output}
	}
	if !o.DryRun {
		out.noteInput(input, options)
		if err := out.check(true); err != nil {
			return ResymSummary{}, err
		}
		options.SpoolDir = out.spoolDir(options)
	}
	original := snapshotOf(input)
	src, err := openSource(ctx, input, options, naming.Sharing{Read: out.read})
	if err != nil {
		return ResymSummary{}, err
	}
	defer src.close()
	if promised != nil && src.kind.resym != nil && string(promised.name) != src.kind.name {
		return ResymSummary{}, errFormatChange(promised.name)
	}
	result, err := src.rename(ctx, o.Force)
	if err != nil || o.DryRun {
		return result.summary, err
	}
	out.CopyOf = original.info
	out.Approve = original.checkUnchanged
	return result.summary, out.write(ctx, func(w io.Writer) error { return result.write(w, src.File) })
}

func errFormatChange(to Format) error {
	return &UsageError{"resym keeps a file's format; 'emutrace convert' takes the same symbols, and writes " + string(to)}
}

// snapshot is what a file was like before it was read.
type snapshot struct {
	path string
	info fs.FileInfo // nil unless it is a regular file
}

// snapshotOf takes the key of a split .trace, as that is the half with the names.
func snapshotOf(path string) snapshot {
	if key, _, isPair := archive.PairOf(path); isPair {
		path = key
	}
	info, err := os.Stat(path)
	if path == Stdio || err != nil || !info.Mode().IsRegular() {
		return snapshot{path: path}
	}
	return snapshot{path, info}
}

// checkUnchanged is a [spool.Output.Approve] for a draft that was made from the file.
func (s snapshot) checkUnchanged(string) error {
	if s.info == nil {
		return nil
	}
	now, err := os.Stat(s.path)
	if err != nil || !os.SameFile(now, s.info) || now.Size() != s.info.Size() || !now.ModTime().Equal(s.info.ModTime()) {
		return fmt.Errorf("%s changed while it was being read, so nothing was written; run the command again", s.path)
	}
	return nil
}

// ResymResult is the fate of one file that was renamed in place.
type ResymResult struct {
	Path string
	ResymSummary
	Err error // if not nil, the file is as it was
	// PassedOver marks a symbolic link under a directory, which is not followed. Warnings says so.
	PassedOver bool
}

// ResymInPlace is [Resym] for files, and for the .trace and hprof files under
// directories. Each is replaced atomically, and only if something in it changes.
// A file that fails is a result and not an error.
func ResymInPlace(ctx context.Context, paths []string, o ResymOptions) ([]ResymResult, error) {
	sharing := naming.Sharing{Cache: new(naming.Cache), Unpacker: naming.NewUnpacker(ctx, o.SpoolDir)}
	defer sharing.Unpacker.Close()
	if _, err := naming.Open(ctx, o.sources(), sharing); err != nil {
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
		if r := &results[i]; r.Err == nil && !r.PassedOver {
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
		_, data, isPair := archive.PairOf(path)
		switch {
		case err != nil || spool.IsDraft(path) || isPair && data == path:
		case entry.Type().IsRegular() && isRenamable(ctx, path):
			found = append(found, ResymResult{Path: path})
		case entry.Type() == fs.ModeSymlink && mayLeadToTraces(ctx, path):
			link := ResymResult{Path: path, PassedOver: true}
			link.Warnings = []string{"passed over, as it is a symbolic link; name it to rename what it leads to"}
			found = append(found, link)
		}
		return ctx.Err()
	})
	return found
}

// isRenamable is also true of a file that may not be read, so that it is reported.
func isRenamable(ctx context.Context, path string) bool {
	r, err := archive.OnDisk(ctx, path).Open()
	if err != nil {
		return errors.Is(err, fs.ErrPermission)
	}
	defer r.Close()
	kind := kindOf(r.Head())
	return kind != nil && kind.resym != nil
}

func mayLeadToTraces(ctx context.Context, link string) bool {
	target, err := os.Stat(link)
	return err != nil || target.IsDir() || target.Mode().IsRegular() && isRenamable(ctx, link)
}

func resymInPlace(ctx context.Context, path string, o ResymOptions, sharing naming.Sharing) (ResymSummary, error) {
	options := o.options()
	options.SpoolDir = newOutput(path, options).spoolDir(options)
	errNotAFile := describe(path, errors.New("an archive or a pipe cannot be changed in place; use -o"))
	if spool.IsStream(path) {
		return ResymSummary{}, errNotAFile
	}
	original := snapshotOf(path)
	src, err := openSource(ctx, path, options, sharing)
	if err != nil {
		return ResymSummary{}, err
	}
	defer src.close()
	if src.input.IsArchive {
		return ResymSummary{}, errNotAFile
	}
	result, err := src.rename(ctx, o.Force)
	if err != nil || o.DryRun || !result.changed {
		return result.summary, err
	}
	if err := spool.CheckWritable(original.path); err != nil {
		return ResymSummary{}, err
	}
	src.input.Close() // Windows cannot replace an open file
	file := archive.OnDisk(ctx, original.path)
	out := spool.Output{Path: original.path, InPlace: true, Approve: original.checkUnchanged}
	err = out.Write(ctx, func(w io.Writer) error {
		return file.CompressAlike(w, func(w io.Writer) error { return result.write(w, file) })
	})
	if err != nil {
		return ResymSummary{}, cmp.Or(original.checkUnchanged(""), err)
	}
	return result.summary, nil
}
