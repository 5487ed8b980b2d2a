package resym

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/naming"
	"emutrace/pipeline/internal/shelf"
	"emutrace/pipeline/internal/spool"
	"emutrace/pipeline/internal/words"
)

// ResymResult is the fate of one file that was renamed in place.
type ResymResult struct {
	Path string
	ResymSummary
	Err error // if not nil, the file is as it was
	// PassedOver marks a symbolic link under a directory, which is not followed. Warnings says so.
	PassedOver bool
}

// InPlace renames files, and the traces under directories. A file that fails is a result and not an error.
func (r Run) InPlace(ctx context.Context, paths []string) ([]ResymResult, error) {
	r.Sharing.Cache = new(naming.Cache)
	r.Sharing.Unpacker = naming.NewUnpacker(ctx, r.SpoolDir)
	defer r.Sharing.Unpacker.Close()
	shared := r.Settings
	shared.Symbols = r.Symbols.Untemplated()
	if _, err := shared.OpenLibrary(ctx); err != nil {
		return nil, err
	}
	var results []ResymResult
	for _, path := range paths {
		if path == job.Stdio {
			return nil, job.Usagef("stdin cannot be changed in place")
		}
		results = append(results, r.findRenamable(ctx, path)...)
	}
	if len(results) == 0 && ctx.Err() == nil {
		return nil, errors.New("no .trace or hprof files were found in " + words.List(paths))
	}
	for i := 0; i < len(results) && ctx.Err() == nil; i++ {
		if result := &results[i]; result.Err == nil && !result.PassedOver {
			result.ResymSummary, result.Err = r.replaceWithOwnSymbols(ctx, result.Path)
		}
	}
	return results, ctx.Err()
}

// replaceWithOwnSymbols fills in "{dir}" and "{name}" as a batch does.
func (r Run) replaceWithOwnSymbols(ctx context.Context, path string) (ResymSummary, error) {
	item := shelf.Item{Path: path, Relative: filepath.Base(path)}
	var absent []string
	r.Symbols, absent = r.Symbols.FilledIn(item.Dir(), item.Name())
	summary, err := r.Replace(ctx, path)
	if err == nil && len(absent) > 0 {
		summary.Warnings = append(summary.Warnings,
			"renamed without "+words.List(absent)+", which this trace does not have")
	}
	return summary, err
}

func (r Run) findRenamable(ctx context.Context, root string) (found []ResymResult) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return []ResymResult{{Path: root}}
	}
	_ = filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			found = append(found, ResymResult{Path: path, Err: job.Blame(path, spool.Cause(err))})
		}
		_, data, isPair := archive.PairOf(path)
		switch {
		case err != nil || spool.IsDraft(path) || isPair && data == path:
		case entry.Type().IsRegular() && r.isRenamable(ctx, path):
			found = append(found, ResymResult{Path: path})
		case entry.Type() == fs.ModeSymlink && r.mayLeadToTraces(ctx, path):
			link := ResymResult{Path: path, PassedOver: true}
			link.Warnings = []string{"passed over, as it is a symbolic link; name it to rename what it leads to"}
			found = append(found, link)
		}
		return ctx.Err()
	})
	return found
}

// isRenamable is also true of a file that may not be read, so that it is reported.
func (r Run) isRenamable(ctx context.Context, path string) bool {
	file, err := archive.OnDisk(ctx, path).Open()
	if err != nil {
		return errors.Is(err, fs.ErrPermission)
	}
	defer file.Close()
	kind := r.Kinds.Of(file.Head())
	return kind != nil && canRename(kind)
}

func (r Run) mayLeadToTraces(ctx context.Context, link string) bool {
	target, err := os.Stat(link)
	return err != nil || target.IsDir() || target.Mode().IsRegular() && r.isRenamable(ctx, link)
}

// Replace renames one file in place, if something in it changes.
func (r Run) Replace(ctx context.Context, path string) (ResymSummary, error) {
	r.SpoolDir = cmp.Or(r.SpoolDir, r.Output(path).SpoolDir())
	errNotAFile := job.Blame(path, errors.New("an archive or a pipe cannot be changed in place; use -o"))
	if spool.IsStream(path) {
		return ResymSummary{}, errNotAFile
	}
	original := snapshotOf(path)
	j, err := job.Open(ctx, path, r.Settings)
	if err != nil {
		return ResymSummary{}, err
	}
	defer j.Close()
	if j.Container.IsArchive {
		return ResymSummary{}, errNotAFile
	}
	summary, renaming, err := r.rename(ctx, j)
	if err != nil || r.DryRun || !renaming.Changed {
		return summary, err
	}
	if err := spool.CheckWritable(original.path); err != nil {
		return ResymSummary{}, err
	}
	j.Container.Close() // Windows cannot replace an open file
	file := archive.OnDisk(ctx, original.path)
	out := spool.Output{Path: original.path, InPlace: true, Approve: original.checkUnchanged}
	err = out.Write(ctx, func(w io.Writer) error {
		return file.CompressAlike(w, func(w io.Writer) error { return renaming.Write(w, file) })
	})
	if err != nil {
		return ResymSummary{}, cmp.Or(original.checkUnchanged(""), j.Classify(err))
	}
	return summary, nil
}
