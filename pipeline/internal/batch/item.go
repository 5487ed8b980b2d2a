package batch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/spool"
)

// itemJob converts the traces of one input of a batch.
type itemJob struct {
	*batch
	item *Item

	written map[string][]Output // by earlier runs, by path

	mu    sync.Mutex
	state State
	saved time.Time
}

func (j *itemJob) run(ctx context.Context) (results []Result) {
	weight := float64(j.item.Size + 1)
	j.drafts.Remove(j.ledger.StatePath(j.item))
	j.state = j.ledger.Load(j.item, j.Force || j.item.Err != nil)
	if j.state.Complete && (len(j.state.Outputs) > 0 || !j.item.Named) {
		for _, output := range j.state.Outputs {
			results = append(results, j.upToDate(output))
		}
		j.meter.skip(weight)
		if j.ledger.IsSaved(j.item, &j.state) {
			return append(results, j.skippedMembers()...)
		}
		return j.finish(ctx, results)
	}
	in, err := j.open(ctx)
	if err != nil {
		j.meter.skip(weight)
		return []Result{failed(Result{Input: j.item.Path}, err)}
	}
	defer in.Close()
	if len(in.Traces) == 1 && in.Traces[0].Head != nil && !j.item.Expected {
		if takes, why := j.takes(j.item.Path, in.Traces[0].Head); why != nil {
			j.meter.skip(weight)
			return []Result{skipped(j.item.Path, why)}
		} else if !takes {
			in.Traces = nil
		}
	}
	results = j.convertAll(ctx, in, weight)
	j.state.Complete = in.Damage == nil && len(j.state.Outputs) == len(in.Traces)
	j.state.Skipped = map[string]string{}
	for _, member := range in.Unread {
		j.state.Skipped[member.Member] = j.Kinds.WhyUnread(member).Error()
	}
	if !j.DryRun {
		j.ledger.RemoveRenamed(&j.state)
	}
	return j.finish(ctx, results)
}

func (j *itemJob) finish(ctx context.Context, results []Result) []Result {
	results = append(results, j.skippedMembers()...)
	if err := j.save(ctx); err != nil {
		return append(results, failed(Result{Input: j.item.Path}, err))
	}
	return results
}

func (j *itemJob) skippedMembers() (results []Result) {
	for _, member := range slices.Sorted(maps.Keys(j.state.Skipped)) {
		result := skipped(filepath.Join(j.item.Path, member), errors.New(j.state.Skipped[member]))
		result.Input = j.item.Path
		result.Member = member
		results = append(results, result)
	}
	return results
}

func (j *itemJob) open(ctx context.Context) (*archive.Input, error) {
	if j.item.Err != nil {
		return nil, job.Blame(j.item.Path, j.item.Err)
	}
	j.slots <- struct{}{}
	defer func() { <-j.slots }()
	in, err := j.OpenContainer(ctx, j.item.Path)
	if err != nil {
		return nil, err
	}
	isLocked := slices.ContainsFunc(in.Unread, func(member archive.Unread) bool { return member.Err != nil })
	if len(in.Traces) == 0 && (in.Damage != nil || isLocked || j.item.Named) {
		in.Close()
		return nil, job.Blame(j.item.Path, j.Kinds.NoTraceIn(in))
	}
	return in, nil
}

func (j *itemJob) convertAll(ctx context.Context, in *archive.Input, weight float64) []Result {
	current := map[string]Output{}
	for _, output := range j.state.Outputs {
		current[output.Path] = output
	}
	j.state.Outdated = append(j.state.Outdated, j.state.Outputs...)
	j.state.Outputs = nil
	j.state.Complete = false
	j.saved = time.Now()
	j.written = map[string][]Output{}
	for _, output := range j.state.Outdated {
		j.written[output.Path] = append(j.written[output.Path], output)
	}
	results := make([]Result, len(in.Traces))
	var traces sync.WaitGroup
	for i, stem := range j.item.Stems(in.Traces) {
		share := weight / float64(len(in.Traces))
		output := Output{Member: in.Traces[i].Member, Path: stem + j.Extension}
		if done, ok := current[output.Path]; ok && done.Member == output.Member {
			results[i] = j.upToDate(done)
			j.record(ctx, done)
			j.meter.skip(share)
			continue
		}
		j.slots <- struct{}{}
		traces.Go(func() {
			defer func() { <-j.slots }()
			progress := j.meter.part(share)
			results[i] = j.convert(ctx, in, in.Traces[i], output, progress)
			progress(1)
		})
	}
	traces.Wait()
	return results
}

func (j *itemJob) result(output Output, status Status) Result {
	r := Result{Input: j.item.Path, Member: output.Member, Output: j.ledger.OutputPath(output), Status: status}
	j.drafts.Remove(r.Output)
	return r
}

func (j *itemJob) upToDate(output Output) Result {
	r := j.result(output, UpToDate)
	_ = json.Unmarshal(output.Summary, &r.Summary) // the output is good without it
	return r
}

func (j *itemJob) convert(
	ctx context.Context, in *archive.Input, trace archive.Trace, output Output, progress func(float64),
) Result {
	r := j.result(output, Planned)
	if j.Sharing.Read.Has(r.Output) {
		err := fmt.Errorf("%s: its output %s is an input, and inputs are never changed", j.item.Path, r.Output)
		return failed(r, err)
	}
	output.Symbols = map[string]string{}
	settings := j.Settings
	settings.Progress = progress
	settings.Sharing.Consulted = func(path string) { output.Symbols[path] = j.ledger.Digest(path) }
	src, err := settings.OpenStored(ctx, j.item.Path, in, trace)
	if err != nil {
		return failed(r, err)
	}
	defer src.Library.Close()
	if spool.IsStream(r.Output) {
		return failed(r, fmt.Errorf("%s: its output %s is a device or a pipe", j.item.Path, r.Output))
	}
	if j.DryRun {
		if j.isInTheWay(output) {
			return failed(r, j.errInTheWay(r.Output))
		}
		return r
	}
	out := j.Output(r.Output)
	out.MakesDirectories = true
	out.Approve = func(draft string) error {
		// A run that was killed leaves outputs that no state lists. Nothing is lost with those.
		if j.isInTheWay(output) && !Begins(draft, r.Output) {
			return j.errInTheWay(r.Output)
		}
		output.Checksum = Checksum(draft)
		return nil
	}
	summary, err := src.Convert(ctx, job.Target{Output: out, Format: j.Format})
	if err == nil {
		output.Summary, err = json.Marshal(summary)
	}
	if err != nil {
		return failed(r, err)
	}
	output.Stamp = Stamp(r.Output)
	r.Status = Converted
	r.Summary = &summary
	j.record(ctx, output)
	return r
}

// isInTheWay reports whether an output's place holds a file that was not written for this input.
func (j *itemJob) isInTheWay(output Output) bool {
	if _, err := os.Lstat(j.ledger.OutputPath(output)); err != nil || j.Force {
		return false
	}
	return !slices.ContainsFunc(j.written[output.Path], j.ledger.IsAsWritten)
}

func (j *itemJob) errInTheWay(output string) error {
	return fmt.Errorf("%s: %s is in the way, and is not what batch wrote for this input; --force replaces it",
		j.item.Path, output)
}

// record saves the state now and then, so that a long archive can be resumed.
func (j *itemJob) record(ctx context.Context, output Output) {
	const interval = 2 * time.Second
	j.mu.Lock()
	defer j.mu.Unlock()
	j.state.Outputs = append(j.state.Outputs, output)
	if time.Since(j.saved) > interval {
		_ = j.save(ctx) // the last save reports any trouble
		j.saved = time.Now()
	}
}

func (j *itemJob) save(ctx context.Context) error {
	if j.DryRun || len(j.state.Outputs) == 0 && !j.state.Complete {
		return nil
	}
	slices.SortFunc(j.state.Outputs, func(a, b Output) int { return cmp.Compare(a.Member, b.Member) })
	// What was done before an interruption stays done.
	return j.ledger.Save(context.WithoutCancel(ctx), j.item, &j.state)
}
