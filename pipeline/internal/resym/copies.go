package resym

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"emutrace/pipeline/internal/batch"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/words"
)

// Into writes a renamed copy of each trace at and under the inputs into dir, where a batch would put it. It enters
// them in the batch's ledger, so that each command replaces what the other has written, and neither any other file.
func (r Run) Into(ctx context.Context, inputs []string, dir string) ([]ResymResult, error) {
	if slices.Contains(inputs, job.Stdio) {
		return nil, job.Usagef("stdin has no name for its copy; name a file with -o")
	}
	release, err := r.shareSymbols(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	finder := batch.Finder{Output: dir, Seen: r.Sharing.Read}
	finder.IsTrace = func(_ string, head []byte) bool {
		kind := r.Kinds.Of(head)
		return kind != nil && canRename(kind)
	}
	items, err := finder.Find(ctx, inputs)
	if err != nil {
		return nil, err
	}
	c := copier{Run: r, ledger: &batch.Ledger{Dir: dir, Inputs: r.Sharing.Read}}
	c.ledger.Read()
	var results []ResymResult
	for i := range items {
		results = append(results, c.copyItem(ctx, &items[i])...)
	}
	if !slices.ContainsFunc(results, func(r ResymResult) bool { return !r.PassedOver }) && ctx.Err() == nil {
		return nil, errNoneFound(inputs)
	}
	return results, ctx.Err()
}

func errNoneFound(paths []string) error {
	return errors.New("no .trace or hprof files were found in " + words.List(paths))
}

type copier struct {
	Run
	ledger *batch.Ledger
}

func (c copier) copyItem(ctx context.Context, item *batch.Item) (results []ResymResult) {
	fail := func(err error) []ResymResult {
		return append(results, ResymResult{Path: item.Path, Err: job.Blame(item.Path, err)})
	}
	if item.Err != nil {
		return fail(item.Err)
	}
	in, err := c.OpenContainer(ctx, item.Path)
	if err != nil {
		return fail(err)
	}
	defer in.Close()
	if in.Damage != nil {
		return fail(in.Damage)
	}
	state := c.ledger.Load(item, true)
	for i, stem := range item.Stems(in.Traces) {
		kind := c.renamableKind(in.Traces[i])
		if kind == nil {
			continue
		}
		output := batch.Output{Member: in.Traces[i].Member, Path: stem + extensionOf(kind)}
		result := ResymResult{Path: filepath.Join(item.Path, output.Member), Output: c.ledger.OutputPath(output)}
		j, err := c.OpenStored(ctx, item.Path, in, in.Traces[i])
		if err == nil {
			result.ResymSummary, err = c.copyTrace(ctx, j, output, item, &state)
			j.Library.Close()
		}
		result.Err = err
		results = append(results, result)
	}
	if len(results) == 0 && item.Named {
		return fail(errNotRenamable)
	}
	if left := len(in.Traces) - len(results); left > 0 {
		passed := ResymResult{Path: item.Path, PassedOver: true}
		passed.Warnings = []string{"left out " + words.Count(left, "trace") + ", as only .trace and binary hprof files " +
			"can be renamed; 'emutrace batch' converts others with the same symbols"}
		results = append(results, passed)
	}
	return results
}

func extensionOf(kind *input.Kind) string {
	if kind.Sampled {
		return ".hprof"
	}
	return ".trace"
}

func (c copier) copyTrace(
	ctx context.Context, j *job.Job, output batch.Output, item *batch.Item, state *batch.State,
) (ResymSummary, error) {
	out := c.Output(c.ledger.OutputPath(output))
	isOwn := func(written batch.Output) bool { return written.Path == output.Path && c.ledger.IsAsWritten(written) }
	if _, err := os.Lstat(out.Path); err == nil && !slices.ContainsFunc(state.Outdated, isOwn) {
		return ResymSummary{}, fmt.Errorf("%s is in the way, and was not written for this input; "+
			"remove it, or choose another directory", out.Path)
	}
	summary, renaming, err := c.rename(ctx, j)
	if err != nil || c.DryRun {
		return summary, err
	}
	out.MakesDirectories = true
	out.CopyOf = snapshotOf(item.Path).info
	out.Approve = func(draft string) error {
		output.Stamp = batch.Stamp(draft)
		output.Checksum = batch.Checksum(draft)
		state.Outdated = slices.DeleteFunc(state.Outdated, func(written batch.Output) bool {
			return written.Path == output.Path && !isOwn(written)
		})
		state.Outdated = append(state.Outdated, output)
		return c.ledger.Save(ctx, item, state)
	}
	return summary, out.Write(ctx, func(w io.Writer) error { return j.Classify(renaming.Write(w, j.File)) })
}
