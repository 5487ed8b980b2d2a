// Package batch converts many traces into a directory, several at once. It skips what is
// up to date, replaces only files that it wrote, and reports each failure as a result.
package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/spool"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/pipeline/internal/words"
)

// Config is the settings of a batch. Its symbols' paths may hold "{dir}" and "{name}".
type Config struct {
	job.Settings
	Format    *job.Format
	Extension string // of the outputs
	// Fingerprint spells every option that an output's bytes depend on.
	Fingerprint string

	Jobs          int
	Force, DryRun bool
	Shard, Shards int
	Report        string
}

// batch is one run.
type batch struct {
	Config
	ledger Ledger
	drafts spool.Drafts
	slots  chan struct{} // one for each job under way
	meter  meter
}

// Run converts every trace at and under the inputs into dir.
func Run(ctx context.Context, inputs []string, dir string, c Config) ([]Result, error) {
	c.Sharing.Cache = new(symbolize.Cache)
	c.Sharing.Unpacker = symbolize.NewUnpacker(ctx, c.SpoolDir)
	defer c.Sharing.Unpacker.Close()
	b := &batch{Config: c, slots: make(chan struct{}, c.Jobs)}
	b.ledger = Ledger{Dir: dir, Settings: c.Fingerprint, Inputs: c.Sharing.Read, Pipes: map[string]io.Reader{}}
	if err := b.openSharedSymbols(ctx); err != nil {
		return nil, err
	}
	var passedOver []Result
	finder := Finder{Output: dir, Extension: b.Extension, Seen: b.Sharing.Read}
	finder.IsTrace = func(path string, head []byte) bool {
		takes, why := b.takes(path, head)
		if why != nil && head == nil {
			why = errors.New("it is a link that leads nowhere")
		}
		if why != nil && c.Shard <= 1 {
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
	if c.Shards > 0 {
		items = slices.DeleteFunc(items, func(item Item) bool { return item.Shard(c.Shards) != c.Shard-1 })
	}
	results := b.run(ctx, items)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case len(results) == 0 && c.Shards < 2 && len(passedOver) > 0:
		return nil, errors.New("nothing could be converted; " + passedOver[0].Error)
	case len(results) == 0 && c.Shards < 2:
		return nil, errors.New("no traces were found in " + strings.Join(inputs, ", "))
	}
	results = append(results, passedOver...)
	return results, b.writeReport(ctx, results)
}

// takes reports whether a file that starts with head is a trace that the format can
// hold. Of a file that comes close, it says why not.
func (b *batch) takes(name string, head []byte) (takes bool, whyNot error) {
	if b.Kinds.IsTrace(head) {
		err := b.Format.Check(b.Kinds.Of(head))
		return err == nil, err
	}
	if b.Kinds.ComesClose(name, head) {
		return false, b.Kinds.WhyUnread(archive.Unread{Head: head})
	}
	return false, nil
}

// openSharedSymbols checks the symbols that all traces share once, rather than failing each.
func (b *batch) openSharedSymbols(ctx context.Context) error {
	shared := b.Settings
	shared.Symbols = symbolize.Untemplated(b.Symbols)
	for _, path := range symbolize.Paths(shared.Symbols) {
		if !spool.IsStream(path) {
			continue
		}
		content, err := b.Sharing.Unpacker.Open(path)
		if err != nil {
			return job.Blame(path, err)
		}
		b.ledger.Pipes[path] = symbolize.Contents(content)
	}
	shared.Sharing.Consulted = func(path string) { b.ledger.Digest(path) }
	_, err := shared.OpenLibrary(ctx)
	return err
}

func (b *batch) prepare(items []Item) error {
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
	return b.Output(b.Report).Check()
}

func (b *batch) run(ctx context.Context, items []Item) []Result {
	b.meter.report = b.Progress
	for _, item := range items {
		b.meter.total += float64(item.Size + 1)
	}
	results := make([][]Result, len(items))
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

func (b *batch) writeReport(ctx context.Context, results []Result) error {
	if b.Report == "" {
		return nil
	}
	var outputs spool.FileSet
	for _, result := range results {
		outputs.Add(result.Output)
	}
	if b.Report != job.Stdio && outputs.Has(b.Report) {
		return fmt.Errorf("--report %s is one of the outputs; choose another name", b.Report)
	}
	return b.Output(b.Report).Write(ctx, func(w io.Writer) error {
		for _, result := range results {
			if err := words.WriteJSON(w, result, ""); err != nil {
				return err
			}
		}
		return nil
	})
}
