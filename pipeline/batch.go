package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"emutrace/pipeline/internal/naming"
	"emutrace/pipeline/internal/shelf"
	"emutrace/pipeline/internal/spool"
	"emutrace/pipeline/internal/words"
)

// BatchOptions are the settings of a batch. In its symbols' paths, "{dir}"
// stands for the directory that holds a trace, and "{name}" for the trace's name.
type BatchOptions struct {
	Options

	Jobs   int  // conversions at once; if 0, one for each core
	Force  bool // convert also what is up to date, and replace files that are in the way
	DryRun bool // write nothing but the report
	// Shard, from 1 to Shards, takes one stable share of the inputs. If Shards is 0, all are taken.
	Shard, Shards int
	Compress      string // "gz" or "zst", to compress the outputs
	Report        string // a file for the results as JSON Lines, or "-"
}

// Status is what became of a trace in a batch.
type Status string

// The statuses.
const (
	Converted Status = "converted"
	UpToDate  Status = "up-to-date"
	Failed    Status = "failed"
	Planned   Status = "planned" // it would be converted, but for DryRun
	// Skipped is a file that looks like a trace, was not named, and cannot be converted as asked.
	Skipped Status = "skipped"
)

// BatchResult is the fate of one trace, or of an input that could not be opened.
type BatchResult struct {
	Input  string `json:"input"`
	Member string `json:"member,omitempty"`
	Output string `json:"output,omitempty"`
	Status Status `json:"status"`
	Error  string `json:"error,omitempty"`
	// Summary is nil unless there is an output.
	*Summary
}

// Batch converts every trace at and under the inputs into a directory, mirroring
// their paths. A trace that fails is a result and not an error. Results are in
// order of input, with skipped files last.
func Batch(ctx context.Context, inputs []string, dir string, o BatchOptions) ([]BatchResult, error) {
	if err := o.check(inputs, dir); err != nil {
		return nil, err
	}
	b := newBatch(ctx, dir, &o)
	defer b.sharing.Unpacker.Close()
	if err := b.openSharedSymbols(ctx); err != nil {
		return nil, err
	}
	var passedOver []BatchResult
	finder := shelf.Finder{Output: dir, Extension: b.extension, Seen: b.sharing.Read}
	finder.IsTrace = func(path string, head []byte) bool {
		takes, why := b.format.takes(path, head)
		if why != nil && head == nil {
			why = errors.New("it is a link that leads nowhere")
		}
		if why != nil && o.Shard <= 1 {
			passedOver = append(passedOver, skipped(path, why))
		}
		return takes
	}
	items, err := finder.Find(ctx, inputs)
	if err != nil {
		return nil, err
	}
	if err := b.prepare(items); err != nil {
		return nil, err
	}
	if o.Shards > 0 {
		items = slices.DeleteFunc(items, func(item shelf.Item) bool { return item.Shard(o.Shards) != o.Shard-1 })
	}
	results := b.run(ctx, items)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case len(results) == 0 && o.Shards < 2 && len(passedOver) > 0:
		return nil, errors.New("nothing could be converted; " + passedOver[0].Error)
	case len(results) == 0 && o.Shards < 2:
		return nil, errors.New("no traces were found in " + strings.Join(inputs, ", "))
	}
	results = append(results, passedOver...)
	return results, b.writeReport(ctx, results)
}

func (o *BatchOptions) check(inputs []string, dir string) error {
	problem := ""
	switch {
	case len(inputs) == 0:
		problem = "no input was given"
	case slices.Contains(inputs, Stdio):
		problem = "a batch cannot read stdin; 'emutrace convert -' does"
	case dir == "" || dir == Stdio:
		problem = "a batch needs a directory for its outputs: -o DIR"
	case o.Jobs < 0:
		problem = fmt.Sprintf("--jobs %d is negative", o.Jobs)
	case (o.Shard != 0 || o.Shards != 0) && (o.Shard < 1 || o.Shard > o.Shards):
		problem = fmt.Sprintf("there is no shard %d/%d; shards count from 1/N to N/N", o.Shard, o.Shards)
	case o.Member != "":
		problem = "a batch converts every member, so --member does not apply"
	default:
		return cmp.Or(o.Options.check(), checkChoice("--compress", o.Compress, "gz", "zst"))
	}
	return &UsageError{problem}
}

// batch is one run over a shelf.
type batch struct {
	*BatchOptions
	format    *outputFormat
	extension string
	ledger    shelf.Ledger
	sharing   naming.Sharing
	drafts    spool.Drafts
	slots     chan struct{} // one for each job under way
	meter     meter
}

func newBatch(ctx context.Context, dir string, o *BatchOptions) *batch {
	b := &batch{BatchOptions: o, format: formatOf(o.Format, "")}
	b.slots = make(chan struct{}, cmp.Or(o.Jobs, runtime.GOMAXPROCS(0)))
	b.extension = strings.TrimSuffix(b.format.extensions[0]+"."+o.Compress, ".")
	b.sharing = naming.Sharing{Cache: new(naming.Cache), Unpacker: naming.NewUnpacker(ctx, o.SpoolDir), Read: new(spool.FileSet)}
	b.ledger = shelf.Ledger{Dir: dir, Settings: o.settings(), Inputs: b.sharing.Read, Pipes: map[string]io.Reader{}}
	return b
}

func (o *BatchOptions) settings() string {
	return o.Options.settings() + " " + strings.TrimSuffix(formatOf(o.Format, "").extensions[0]+"."+o.Compress, ".")
}

// openSharedSymbols checks the symbols that all traces share once, rather than failing each.
func (b *batch) openSharedSymbols(ctx context.Context) error {
	shared := b.withPaths(untemplated)
	for _, path := range shared.files() {
		if !spool.IsStream(path) {
			continue
		}
		content, err := b.sharing.Unpacker.Open(path)
		if err != nil {
			return describe(path, err)
		}
		b.ledger.Pipes[path] = naming.Contents(content)
	}
	sharing := b.sharing
	sharing.Consulted = func(path string) { b.ledger.Digest(path) }
	_, err := naming.Open(ctx, shared.sources(), sharing)
	return err
}

// output returns an output that replaces nothing that the batch reads.
func (b *batch) output(path string) output {
	out := newOutput(path, &b.Options)
	out.read = b.sharing.Read
	return out
}

func (b *batch) prepare(items []shelf.Item) error {
	b.ledger.Read()
	if !b.DryRun && len(items) > 0 {
		if err := os.MkdirAll(b.ledger.Dir, 0o777); err != nil {
			return fmt.Errorf("cannot make the directory %s: %w", b.ledger.Dir, spool.Cause(err))
		}
		b.drafts = spool.FindDrafts(b.ledger.Dir)
		b.drafts.Remove(b.Report)
		b.SpoolDir = cmp.Or(b.SpoolDir, b.ledger.Dir)
	}
	if b.Report == "" || len(items) == 0 {
		return nil
	}
	return b.output(b.Report).check(false)
}

func (b *batch) run(ctx context.Context, items []shelf.Item) []BatchResult {
	b.meter.report = b.progress
	for _, item := range items {
		b.meter.total += float64(item.Size + 1)
	}
	results := make([][]BatchResult, len(items))
	var workers errgroup.Group
	workers.SetLimit(cap(b.slots))
	for i := 0; i < len(items) && ctx.Err() == nil; i++ {
		workers.Go(func() error {
			results[i] = (&itemJob{batch: b, item: &items[i]}).run(ctx)
			return nil
		})
	}
	_ = workers.Wait() // failures are results
	return slices.Concat(results...)
}

func (b *batch) writeReport(ctx context.Context, results []BatchResult) error {
	if b.Report == "" {
		return nil
	}
	var outputs spool.FileSet
	for _, result := range results {
		outputs.Add(result.Output)
	}
	if b.Report != Stdio && outputs.Has(b.Report) {
		return fmt.Errorf("--report %s is one of the outputs; choose another name", b.Report)
	}
	return b.output(b.Report).write(ctx, func(w io.Writer) error {
		for _, result := range results {
			if err := words.WriteJSON(w, result, ""); err != nil {
				return err
			}
		}
		return nil
	})
}
