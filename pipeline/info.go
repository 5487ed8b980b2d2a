package pipeline

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/formats/hprof"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/words"
	"emutrace/symbols"
)

// InfoOptions are the settings of [Info].
type InfoOptions struct {
	Options
	JSON bool // write JSON, not text
}

// Description is what a trace holds.
type Description struct {
	Kind    string    `json:"kind"` // "qtrace", "dmtrace", "hprof", "hprof-text", "events" or "qemu-log"
	Version string    `json:"version,omitempty"`
	Date    time.Time `json:"date,omitzero"`
	Start   uint64    `json:"start"` // wall times, in Unit
	End     uint64    `json:"end"`
	Summary
	Streams   []StreamInfo  `json:"streams"`
	Processes []ProcessInfo `json:"processes"` // the busiest first
	Files     []FileInfo    `json:"files"`     // the busiest first
	Hprof     *HprofInfo    `json:"hprof,omitempty"`
}

// StreamInfo is one file of a trace.
type StreamInfo struct {
	Name    string `json:"name"`
	Bytes   int64  `json:"bytes"`             // as stored; 0 for a pipe
	Records uint64 `json:"records,omitempty"` // that could be read
	Damage  string `json:"damage,omitempty"`
}

// Share is a part of a trace's thread time.
type Share struct {
	Time    uint64  `json:"time"`
	Percent float64 `json:"percent"`
}

// ProcessInfo is a process that made calls.
type ProcessInfo struct {
	ThreadInfo
	Threads []ThreadInfo `json:"threads"`
}

// ThreadInfo is a thread that made calls. A reused pid is another thread.
type ThreadInfo struct {
	PID  int64  `json:"pid"` // -1 for the thread of KernelThread
	Name string `json:"name"`
	Share
}

// FileInfo is a guest file that was mapped, or whose code ran.
type FileInfo struct {
	Path       string `json:"path"`
	HasSymbols bool   `json:"has_symbols"`
	Share
	// UnnamedPercent is the part of the file's own time that no symbol covers.
	UnnamedPercent float64  `json:"unnamed_percent"`
	Regions        []Region `json:"regions,omitempty"`
}

// Region is where a process mapped a part of a file.
type Region struct {
	PID    int64  `json:"pid"`
	Start  uint64 `json:"start"`
	End    uint64 `json:"end"`
	Offset uint64 `json:"offset"`
}

// Info describes the trace at input. Damage is part of the description and not
// an error. Unless output is "", it also writes the result there.
func Info(ctx context.Context, input, output string, o InfoOptions) (*Description, error) {
	out := optionalOutput(output, &o.Options)
	o.Salvage = true
	src, err := begin(ctx, input, out, false, &o.Options)
	if err != nil {
		return nil, err
	}
	defer src.close()
	d := &Description{Kind: src.kind.name, Processes: []ProcessInfo{}, Files: []FileInfo{}}
	if src.File != nil {
		d.Streams = []StreamInfo{{Name: cmp.Or(src.File.Name, src.name), Bytes: src.File.Size}}
	}
	if src.kind.inspect != nil {
		err = src.describe(src.kind.inspect(ctx, src, d))
	}
	if err == nil {
		err = d.addCalls(ctx, src)
	}
	if err != nil {
		return nil, err
	}
	return d, out.write(ctx, func(w io.Writer) error {
		if o.JSON {
			return words.WriteJSON(w, d, "  ")
		}
		return d.writeText(w)
	})
}

func (d *Description) addCalls(ctx context.Context, s *source) error {
	regions := map[string]map[Region]bool{}
	s.mapped = func(process int64, m symbols.Mapping) {
		file := cmp.Or(symbols.DexFile(m.Path), "[nameless]")
		if regions[file] == nil {
			regions[file] = map[Region]bool{}
		}
		regions[file][Region{process, m.Start, m.End, m.Offset}] = true
	}
	p, err := s.profileDespiteDamage(ctx, d)
	switch {
	case err == nil:
		d.addProcesses(p)
	case errors.Is(err, hprof.ErrNoSamples):
		p = nil
	case errors.Is(err, errNoCalls), errors.Is(err, callstack.ErrNeverTraced):
		p = nil
		s.table.Warn(errors.Unwrap(err).Error())
	default:
		return err
	}
	d.Summary, d.Start, d.End = s.summary(), s.table.Start, s.table.End
	if s.table.HasDate() {
		d.Date = s.table.Date.UTC()
	}
	if s.File != nil {
		d.Streams[0].Damage = s.table.Damage()
	}
	d.addFiles(s, p, regions)
	return nil
}

func (d *Description) addProcesses(p *profile.Profile) {
	threads := p.Table.Threads()
	leaders, places := event.Leaders(threads), map[event.ThreadID]int{}
	for _, id := range p.Children(profile.Root) {
		t, time, leader := p.Thread(id), p.Nodes[id].Total, leaders[p.Nodes[id].Thread]
		if _, known := places[leader]; !known {
			places[leader] = len(d.Processes)
			d.Processes = append(d.Processes, ProcessInfo{ThreadInfo: ThreadInfo{PID: t.Process, Name: threads[leader].Name}})
		}
		process := &d.Processes[places[leader]]
		process.Share = shareOf(process.Time+time, p.Time())
		process.Threads = append(process.Threads, ThreadInfo{t.PID, t.Name, shareOf(time, p.Time())})
	}
	slices.SortStableFunc(d.Processes, func(a, b ProcessInfo) int { return cmp.Compare(b.Time, a.Time) })
}

func shareOf(time, whole uint64) Share { return Share{time, words.Percent(time, whole)} }

// addFiles takes a nil profile for a trace with no calls.
func (d *Description) addFiles(s *source, p *profile.Profile, regions map[string]map[Region]bool) {
	type use struct {
		time, unnamed uint64
		named         bool
	}
	uses := map[string]use{}
	for file := range regions {
		uses[file] = use{}
	}
	if p != nil {
		functions, _ := p.Functions(profile.Root)
		for _, f := range functions {
			m := p.Table.Method(f.Method)
			u := uses[m.Origin.File]
			if u.time += f.Self; m.Unnamed {
				u.unnamed += f.Self
			}
			// The vector page is named with no symbols at all.
			u.named = u.named || !m.Unnamed && (m.Kind != event.Kernel || s.Streams == nil)
			uses[m.Origin.File] = u
		}
	}
	delete(uses, "")
	for path, u := range uses {
		file := FileInfo{Path: path, HasSymbols: u.named || s.library.Symbols(path) > 0, Share: shareOf(u.time, d.Time), UnnamedPercent: words.Percent(u.unnamed, u.time)}
		for region := range regions[path] {
			file.Regions = append(file.Regions, region)
		}
		slices.SortFunc(file.Regions, func(a, b Region) int {
			return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End), cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.PID, b.PID))
		})
		d.Files = append(d.Files, file)
	}
	slices.SortFunc(d.Files, func(a, b FileInfo) int { return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Path, b.Path)) })
}
