package pipeline

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/naming"
	"emutrace/pipeline/internal/spool"
	"emutrace/qtrace"
)

// source is an opened input.
type source struct {
	name    string
	options *Options
	read    func(context.Context, *event.Table, event.Sink) error
}

// inputFiles lists the files that a job reads by name.
func inputFiles(input string, s Symbols) []string {
	files := []string{input, s.Kernel, s.Dexlist}
	entries, _ := os.ReadDir(input) // it may be a file
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "qtrace.") {
			files = append(files, filepath.Join(input, entry.Name()))
		}
	}
	return files
}

func openSource(input string, o *Options) (*source, error) {
	s := &source{name: input, options: o}
	if _, err := os.Stat(input); err != nil {
		return nil, s.describe(spool.Cause(err))
	}
	library, err := naming.Open(o.sources())
	if err != nil {
		return nil, err
	}
	dir := os.DirFS(input)
	trace, err := qtrace.Open(dir)
	if err != nil {
		return nil, s.describe(err)
	}
	s.read = func(ctx context.Context, table *event.Table, sink event.Sink) error {
		recording := callstack.Recording{
			Trace: trace, Library: library, Progress: o.progress,
			Native: o.Frames != JavaFrames, Java: o.Frames != NativeFrames,
		}
		if recording.Native && recording.Java && !trace.Has(qtrace.RunStream) {
			recording.Native = false
			table.Warn("there is no qtrace.bb, so only Java frames are shown")
		}
		if recording.Java {
			if err := library.UseListingIn(dir, string(qtrace.DexlistStream)); err != nil {
				return err
			}
		}
		return recording.Rebuild(ctx, table, sink)
	}
	return s, nil
}

// describe puts the input's name on an error that it caused.
func (s *source) describe(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	if _, inStream := errors.AsType[*qtrace.StreamError](err); inStream {
		return fmt.Errorf("%s%c%w", filepath.Clean(s.name), filepath.Separator, err)
	}
	return fmt.Errorf("%s: %w", s.name, err)
}
