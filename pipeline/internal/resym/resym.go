// Package resym gives a stored trace the names of other symbols. It writes a copy, or
// replaces the file atomically, and writes nothing if the file changes meanwhile.
package resym

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/pipeline/internal/words"
)

// ResymSummary counts what became of a file's names. Each counts once.
type ResymSummary struct {
	Counted   string   `json:"counted"` // "methods", or for an hprof file "names"
	Renamed   int      `json:"renamed"`
	Unchanged int      `json:"unchanged"`
	Unnamed   int      `json:"unnamed"`
	Changes   []Change `json:"changes,omitempty"`
	// Ambiguous lists the names that the mapping leaves open, each with its possible originals.
	Ambiguous []string `json:"ambiguous,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`
}

// Change is one new name.
type Change struct {
	Old string `json:"old"`
	New string `json:"new"`
}

// String returns the counts as one line.
func (s ResymSummary) String() string {
	noun := strings.TrimSuffix(strings.Replace(s.Counted, "method", "function", 1), "s")
	return fmt.Sprintf("%s renamed, %s unchanged, %s still unnamed",
		words.Count(s.Renamed, noun), words.Number(s.Unchanged), words.Number(s.Unnamed))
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

// Run is one use of the command.
type Run struct {
	job.Settings
	Force, DryRun bool
}

var errNotRenamable = errors.New(
	"only .trace and binary hprof files can be renamed; 'emutrace convert' takes the same symbols")

func (r Run) rename(ctx context.Context, j *job.Job) (summary ResymSummary, renaming input.Renaming, err error) {
	renamer, ok := j.Source.(input.Renamer)
	if !ok {
		return summary, renaming, j.Blame(errNotRenamable)
	}
	renaming, err = renamer.Rename(ctx, r.Force, summary.count)
	summary.Counted = renaming.Counted
	summary.Ambiguous = j.Library.Ambiguous()
	summary.Warnings = j.Table.Warnings()
	return summary, renaming, j.Blame(err)
}

// Copy writes input to output with new names. If the output's name promises a format, the input must have it.
func (r Run) Copy(ctx context.Context, input, output, promised string) (ResymSummary, error) {
	out := r.Output(output)
	out.Binary = true
	if !r.DryRun {
		if err := r.Prepare(input, out); err != nil {
			return ResymSummary{}, err
		}
	}
	original := snapshotOf(input)
	j, err := job.Open(ctx, input, r.Settings)
	if err != nil {
		return ResymSummary{}, err
	}
	defer j.Close()
	if promised != "" && promised != j.Kind.Name && canRename(j.Kind) {
		return ResymSummary{}, FormatChange(promised)
	}
	summary, renaming, err := r.rename(ctx, j)
	if err != nil || r.DryRun {
		return summary, err
	}
	out.CopyOf = original.info
	out.Approve = original.checkUnchanged
	return summary, out.Write(ctx, func(w io.Writer) error { return j.Classify(renaming.Write(w, j.File)) })
}

func canRename(kind *input.Kind) bool {
	if kind.HasInstructions() {
		return false
	}
	_, ok := kind.Open(new(input.Input)).(input.Renamer)
	return ok
}

// FormatChange is the error for an output whose name promises another format than the input's.
func FormatChange(to string) error {
	return job.Usagef("resym keeps a file's format; 'emutrace convert' takes the same symbols, and writes %s", to)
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
	if path == job.Stdio || err != nil || !info.Mode().IsRegular() {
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
	if err != nil || !os.SameFile(now, s.info) || now.Size() != s.info.Size() ||
		!now.ModTime().Equal(s.info.ModTime()) {
		return fmt.Errorf("%s changed while it was being read, so nothing was written; run the command again", s.path)
	}
	return nil
}

// shareSymbols checks the symbols that all files share, and keeps what is read of them for the next file.
func (r *Run) shareSymbols(ctx context.Context) (release func(), err error) {
	r.Sharing.Cache = new(symbolize.Cache)
	r.Sharing.Unpacker = symbolize.NewUnpacker(ctx, r.SpoolDir)
	shared := r.Settings
	shared.Symbols = symbolize.Untemplated(r.Symbols)
	if _, err := shared.OpenLibrary(ctx); err != nil {
		r.Sharing.Unpacker.Close()
		return nil, err
	}
	return r.Sharing.Unpacker.Close, nil
}

// renamableKind returns a trace's kind, or nil if that cannot be renamed.
func (r Run) renamableKind(trace archive.Trace) *input.Kind {
	kind, err := r.Kinds.Identify(&trace)
	if err != nil || !canRename(kind) {
		return nil
	}
	return kind
}
