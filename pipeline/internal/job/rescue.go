package job

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync/atomic"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution/stored"
	"emutrace/pipeline/internal/spool"
)

// rescue keeps a recording as a stored run until its filters have let a call through. So a mistyped filter does not
// cost the run.
type rescue struct {
	*runWriter
	isNeedless atomic.Bool
}

func (j *Job) newRescue(scratch *os.File) *rescue {
	r := &rescue{runWriter: &runWriter{job: j, scratch: scratch, run: stored.NewWriter(scratch)}}
	j.CopyExecution(r.run)
	j.rescue = r
	return r
}

// Write takes the events that have passed the filters.
func (r *rescue) Write(batch []event.Event) error {
	// Of several patterns, another may yet match nothing.
	if len(r.job.Settings.Focus) < 2 &&
		slices.ContainsFunc(batch, func(e event.Event) bool { return e.Action == event.Enter }) {
		r.isNeedless.Store(true)
	}
	return nil
}

// save writes the run beside an output that has no calls, and adds that to the error which says so.
func (r *rescue) save(ctx context.Context, beside Output, err error) error {
	out := beside
	out.Path += ".emurun"
	for n := 2; isTaken(out.Path); n++ {
		out.Path = fmt.Sprintf("%s.%d.emurun", beside.Path, n)
	}
	if spool.IsStream(beside.Path) || out.Write(ctx, r.Finish) != nil {
		return err
	}
	return fmt.Errorf("%w; the whole run is kept in %s, which every command reads", err, out.Path)
}

func isTaken(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
