package resym

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/batch"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/spool"
	"emutrace/pipeline/internal/words"
)

// ResymResult is the fate of one of several files.
type ResymResult struct {
	Path   string
	Output string // where its copy was written, unless it was renamed in place
	ResymSummary
	Err error // if not nil, the file is as it was
	// PassedOver marks a symbolic link or an archive under a directory, which is left as it is. Warnings says so.
	PassedOver bool
}

// InPlace renames files, and the traces under directories. A file that fails is a result and not an error.
func (r Run) InPlace(ctx context.Context, paths []string) ([]ResymResult, error) {
	release, err := r.shareSymbols(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	var results []ResymResult
	for _, path := range paths {
		if path == job.Stdio {
			return nil, job.Usagef("stdin cannot be changed in place")
		}
		results = append(results, r.findRenamable(ctx, path)...)
	}
	if len(results) == 0 && ctx.Err() == nil {
		return nil, errNoneFound(paths)
	}
	var batches batch.Ledgers
	for i := 0; i < len(results) && ctx.Err() == nil; i++ {
		if result := &results[i]; result.Err == nil && !result.PassedOver {
			result.ResymSummary, result.Err = r.replace(ctx, result.Path, &batches)
		}
	}
	return results, ctx.Err()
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
		case entry.Type().IsRegular():
			if count := r.countArchived(ctx, path); count > 0 {
				left := ResymResult{Path: path, PassedOver: true}
				left.Warnings = []string{fmt.Sprintf("%s in it left unchanged, as an archive is never written to; "+
					"'emutrace resym -o DIR' writes renamed copies", words.Count(count, "trace"))}
				found = append(found, left)
			}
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

// countArchived returns how many traces that can be renamed a file holds, if it is an archive.
func (r Run) countArchived(ctx context.Context, path string) (count int) {
	if archive.IsProgram(path) {
		return 0
	}
	in, err := r.OpenContainer(ctx, path)
	if err != nil {
		return 0
	}
	defer in.Close()
	for _, trace := range in.Traces {
		if in.IsArchive && r.renamableKind(trace) != nil {
			count++
		}
	}
	return count
}

func (r Run) mayLeadToTraces(ctx context.Context, link string) bool {
	target, err := os.Stat(link)
	return err != nil || target.IsDir() || target.Mode().IsRegular() && r.isRenamable(ctx, link)
}

// replace renames one file in place, if something in it changes.
func (r Run) replace(ctx context.Context, path string, batches *batch.Ledgers) (ResymSummary, error) {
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
	out := spool.Output{Path: original.path, InPlace: true}
	out.Approve = func(draft string) error {
		if err := original.checkUnchanged(draft); err != nil {
			return err
		}
		return batches.NoteRenamed(ctx, original.path, draft)
	}
	err = out.Write(ctx, func(w io.Writer) error {
		return file.CompressAlike(w, func(w io.Writer) error { return renaming.Write(w, file) })
	})
	if err != nil {
		return ResymSummary{}, cmp.Or(original.checkUnchanged(""), j.Classify(err))
	}
	return summary, nil
}
