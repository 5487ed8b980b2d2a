package report

// This file describes a trace: its streams, processes and files. Damage is part of
// the description, and not an error.

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/format/hprof"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/input/qtrace"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/pipeline/internal/words"
	"emutrace/symbols"
)

// hprofDescriber is an inspected source that is an hprof file.
type hprofDescriber interface {
	HprofInfo() *hprof.Info
}

// Describe reads all of a job, which must be set to salvage.
func Describe(ctx context.Context, j *job.Job) (*Description, error) {
	details, err := inspect(ctx, j)
	if err != nil {
		return nil, j.Blame(err)
	}
	d := &Description{
		Kind: j.Kind.Name, Version: details.Version, Streams: append([]input.StreamInfo{}, details.Streams...),
		Processes: []ProcessInfo{}, Files: []FileInfo{},
	}
	if describer, ok := j.Source.(hprofDescriber); ok {
		d.Hprof = describer.HprofInfo()
	}
	if err := d.addCalls(ctx, j); err != nil {
		return nil, err
	}
	if j.File != nil {
		d.Streams = []input.StreamInfo{{
			Name: cmp.Or(j.File.Name, j.Name), Bytes: j.File.Size, Records: details.Records, Damage: j.Table.Damage(),
		}}
	}
	return d, nil
}

func inspect(ctx context.Context, j *job.Job) (input.Details, error) {
	if inspector, ok := j.Source.(input.Inspector); ok {
		return inspector.Inspect(ctx)
	}
	if j.Kind.Inspect != nil {
		return j.Kind.Inspect(ctx, j.Input)
	}
	return input.Details{}, nil
}

func (d *Description) addCalls(ctx context.Context, j *job.Job) error {
	regions := map[string]map[Region]bool{}
	j.Mapped = func(process int64, m symbols.Mapping) {
		file := cmp.Or(symbols.DexFile(m.Path), "[nameless]")
		if regions[file] == nil {
			regions[file] = map[Region]bool{}
		}
		regions[file][Region{process, m.Start, m.End, m.Offset}] = true
	}
	read, p, err := d.profileDespiteDamage(ctx, j)
	uses := map[string]fileUse{}
	switch {
	case err == nil:
		p.Scale(read.Scale())
		d.addProcesses(p)
		uses = usesOfFiles(p, j.Kind.HasInstructions())
	case errors.Is(err, hprof.ErrNoSamples):
	case errors.Is(err, job.ErrNoCalls), errors.Is(err, qtrace.ErrNeverTraced):
		read.Table.Warn(errors.Unwrap(err).Error())
	default:
		return err
	}
	d.Summary = job.AtClockRate(read.Summary(), j.Settings.CPUMHz)
	d.Start, d.End = read.Scale().Round(read.Table.Start), read.Scale().Round(read.Table.End)
	if read.Table.HasDate() {
		d.Date = read.Table.Date.UTC()
	}
	d.addFiles(j.Library, uses, regions)
	return nil
}

// profileDespiteDamage salvages a recording only once that proves to be needed, as it
// takes twice as long. It returns the job that made the profile.
func (d *Description) profileDespiteDamage(ctx context.Context, j *job.Job) (*job.Job, *profile.Profile, error) {
	if j.Kind == &qtrace.Kind && j.Container.Damage == nil {
		settings := j.Settings
		settings.Salvage = false
		in := *j.Input
		in.Library = j.Library.Copy()
		in.Table = nil
		strict := job.New(j.Name, j.Kind, in, settings)
		p, err := strict.Profile(ctx)
		if err == nil || errors.Is(err, job.ErrNoCalls) || ctx.Err() != nil {
			return strict, p, err
		}
		qtrace.NoteDamage(d.Streams, err)
	}
	p, err := j.Profile(ctx)
	return j, p, err
}

func (d *Description) addProcesses(p *profile.Profile) {
	threads := p.Table.Threads()
	leaders := event.Leaders(threads)
	places := map[event.ThreadID]int{}
	methods := pathMethods(p)
	for _, id := range p.Children(profile.Root) {
		t := p.Thread(id)
		time := p.Nodes[id].Total
		leader := leaders[p.Nodes[id].Thread]
		if _, known := places[leader]; !known {
			places[leader] = len(d.Processes)
			process := ThreadInfo{PID: t.Process, Name: threads[leader].Name}
			d.Processes = append(d.Processes, ProcessInfo{
				ThreadInfo: process, Parent: threads[leader].Parent, Ending: threads[leader].Ending,
			})
		}
		process := &d.Processes[places[leader]]
		process.Share = shareOf(process.Time+time, p.Time())
		thread := ThreadInfo{PID: t.PID, Name: t.Name, Share: shareOf(time, p.Time())}
		thread.setStackUse(p.Table.StackUse(p.Nodes[id].Thread), methods)
		process.Threads = append(process.Threads, thread)
	}
	handlers := p.Table.HandlerStackUse()
	for _, core := range slices.Sorted(maps.Keys(handlers)) {
		d.HandlerStacks = append(d.HandlerStacks, HandlerStack{core, handlers[core].Bytes, pathOf(handlers[core], methods)})
	}
	slices.SortStableFunc(d.Processes, func(a, b ProcessInfo) int { return cmp.Compare(b.Time, a.Time) })
}

func shareOf(time, whole uint64) Share { return Share{time, words.Percent(time, whole)} }

// fileUse is how much of a guest file's code ran.
type fileUse struct {
	time, unnamed uint64
	hasNames      bool
}

func usesOfFiles(p *profile.Profile, isRecording bool) map[string]fileUse {
	uses := map[string]fileUse{}
	functions, _ := p.Functions(profile.Root)
	for _, f := range functions {
		m := p.Table.Method(f.Method)
		use := uses[m.Origin.File]
		use.time += f.Self
		if m.Unnamed {
			use.unnamed += f.Self
		} else if !isa.IsInVectorPage(m.Origin.Offset) || m.Kind != event.Kernel || !isRecording {
			// A recording's vector page is named without symbols.
			use.hasNames = true
		}
		uses[m.Origin.File] = use
	}
	return uses
}

func (d *Description) addFiles(
	library *symbolize.Library,
	uses map[string]fileUse,
	regions map[string]map[Region]bool,
) {
	for path := range regions {
		if _, ran := uses[path]; !ran {
			uses[path] = fileUse{}
		}
	}
	delete(uses, "")
	for path, use := range uses {
		d.Files = append(d.Files, FileInfo{
			Path:           path,
			HasSymbols:     use.hasNames || library.Symbols(path) > 0,
			Share:          shareOf(use.time, d.Time),
			UnnamedPercent: words.Percent(use.unnamed, use.time),
			Regions:        slices.SortedFunc(maps.Keys(regions[path]), compareRegions),
		})
	}
	slices.SortFunc(d.Files, func(a, b FileInfo) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Path, b.Path))
	})
}

func compareRegions(a, b Region) int {
	return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End),
		cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.PID, b.PID))
}
