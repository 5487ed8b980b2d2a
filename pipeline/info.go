package pipeline

import (
	"context"
	"io"

	"emutrace/pipeline/internal/info"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/source"
	"emutrace/pipeline/internal/source/hprof"
	"emutrace/pipeline/internal/words"
)

// InfoOptions are the settings of [Info].
type InfoOptions struct {
	Options
	JSON bool // write JSON, not text
}

// Description is what a trace holds: its Kind, [Summary], Streams, Processes and Files.
type Description = info.Description

// StreamInfo is one file of a trace, with its size and any damage.
type StreamInfo = source.StreamInfo

// Share is a part of a trace's thread time.
type Share = info.Share

// ProcessInfo is a process that made calls.
type ProcessInfo = info.ProcessInfo

// ThreadInfo is a thread that made calls. A reused pid is another thread.
type ThreadInfo = info.ThreadInfo

// FileInfo is a guest file that was mapped, or whose code ran.
type FileInfo = info.FileInfo

// Region is where a process mapped a part of a file.
type Region = info.Region

// HprofInfo is what only an hprof file has.
type HprofInfo = hprof.Info

// HeapInfo counts a heap dump's objects.
type HeapInfo = hprof.HeapInfo

// ClassInfo is the objects of one class.
type ClassInfo = hprof.ClassInfo

// Info describes the trace at input. Damage is part of the description and not
// an error. Unless output is "", it also writes the result there.
func Info(ctx context.Context, input, output string, o InfoOptions) (*Description, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	o.Salvage = true
	settings := o.settings()
	out := settings.Output(output)
	out.Optional = true
	j, err := job.Begin(ctx, input, out, settings)
	if err != nil {
		return nil, err
	}
	defer j.Close()
	d, err := info.Describe(ctx, j)
	if err != nil {
		return nil, err
	}
	return d, out.Write(ctx, func(w io.Writer) error {
		if o.JSON {
			return words.WriteJSON(w, d, "  ")
		}
		return info.WriteText(w, d)
	})
}
