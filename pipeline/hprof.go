package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/formats/hprof"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/shape"
	"emutrace/pipeline/internal/words"
	"emutrace/symbols/proguard"
)

var (
	hprofKind     = inputKind{name: "hprof", recognize: hprof.Recognize, sampled: true, read: readHprof, inspect: inspectHprof, resym: resymHprof}
	hprofTextKind = inputKind{name: "hprof-text", recognize: hprof.RecognizeText, sampled: true, read: readHprof, inspect: inspectHprof}
)

// HprofInfo is what only an hprof file has.
type HprofInfo struct {
	IDSize  int               `json:"id_size,omitempty"`
	Records map[string]uint64 `json:"records"` // by the name of their tag
	// DeclaredSamples also counts those that the profiler cut off.
	DeclaredSamples uint64    `json:"declared_samples"`
	SampledTraces   int       `json:"sampled_traces"`
	Heap            *HeapInfo `json:"heap,omitempty"`
}

// HeapInfo counts a heap dump's objects. Bytes are those of fields and elements.
type HeapInfo struct {
	Classes   uint64            `json:"classes"`
	Instances uint64            `json:"instances"`
	Arrays    uint64            `json:"arrays"`
	Roots     uint64            `json:"roots"`
	Bytes     uint64            `json:"bytes"`
	Records   map[string]uint64 `json:"records"` // by their tag, such as "0x21"
	Largest   []ClassInfo       `json:"largest"` // every class that has objects
}

// ClassInfo is the objects of one class.
type ClassInfo struct {
	Name    string `json:"name"`
	Objects uint64 `json:"objects"`
	Bytes   uint64 `json:"bytes"`
}

// hprofFile reads the source once, however often it is asked for.
func (s *source) hprofFile(ctx context.Context) (*hprof.File, error) {
	if s.hprof != nil {
		return s.hprof, nil
	}
	r, err := s.open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	read := hprof.ReadText
	if hprof.Recognize(s.Head) {
		read = hprof.Read
	}
	file, err := read(s.watched(ctx, r))
	if file == nil || s.forgive(err) != nil {
		return nil, err
	}
	if s.hprof = file; file.Unparsed > 0 {
		s.table.Warn(fmt.Sprintf("%s of the heap could be read only up to an unknown tag", words.Count(file.Unparsed, "part")))
	}
	return file, nil
}

// mappingFor returns the mapping, or nil if there is none to apply.
func (s *source) mappingFor(file *hprof.File, force bool) *proguard.Mapping {
	if file.Renamed && !force && s.library.Mapping() != nil {
		s.table.Warn("a mapping has been applied to it before, so this one is not; 'emutrace resym --force' applies it")
		return nil
	}
	return s.library.Mapping()
}

func readHprof(ctx context.Context, s *source, sink event.Sink) error {
	file, err := s.hprofFile(ctx)
	if err != nil {
		return err
	}
	rename := func(*event.Method) {}
	if s.mappingFor(file, false) != nil {
		rename = s.library.Deobfuscate
	}
	defer s.library.WarnOfTrouble(s.table)
	return file.Spell(s.table, sink, rename)
}

func inspectHprof(ctx context.Context, s *source, d *Description) error {
	file, err := s.hprofFile(ctx)
	if err != nil {
		return err
	}
	d.Version, d.Hprof = file.Version, &HprofInfo{IDSize: file.IDSize, Records: map[string]uint64{}}
	for tag, count := range file.Records {
		d.Hprof.Records[tag.String()] = count
		d.Streams[0].Records += count
	}
	if file.Samples != nil {
		d.Hprof.DeclaredSamples, d.Hprof.SampledTraces = file.Samples.Total, len(file.Samples.Counts)
	}
	if file.HasHeap() {
		d.Hprof.Heap = describeHeap(file, s.mappingFor(file, false))
	}
	return nil
}

func describeHeap(file *hprof.File, mapping *proguard.Mapping) *HeapInfo {
	heap := &HeapInfo{Records: map[string]uint64{}, Largest: []ClassInfo{}}
	heap.Classes, heap.Instances, heap.Arrays, heap.Roots = file.HeapCounts()
	for tag, count := range file.HeapRecords {
		if count > 0 {
			heap.Records[fmt.Sprintf("0x%02x", tag)] = count
		}
	}
	rename := func(class string) string { return class }
	if mapping != nil {
		rename = mapping.Class
	}
	for _, u := range file.Usage(rename) {
		heap.Largest, heap.Bytes = append(heap.Largest, ClassInfo{u.Class, u.Objects, u.Bytes}), heap.Bytes+u.Bytes
	}
	return heap
}

func resymHprof(ctx context.Context, s *source, force bool) (renaming, error) {
	if err := s.input.Keep(s.File); err != nil {
		return renaming{}, err
	}
	file, err := s.hprofFile(ctx)
	if err != nil {
		return renaming{}, err
	}
	if s.library.Mapping() == nil {
		s.table.Warn("only --mapping can rename an hprof file")
	}
	result := renaming{summary: ResymSummary{Counted: "names"}}
	renamed := file.Rename(s.mappingFor(file, force), hprof.Listener{
		Named:     func(before, after string) { result.summary.count(before, after, false) },
		Ambiguous: s.library.NoteAmbiguity,
	})
	s.library.WarnOfTrouble(s.table)
	result.changed = renamed.Changed()
	result.write = func(out io.Writer, in *archive.File) error {
		r, err := in.Open()
		if err != nil {
			return err
		}
		defer r.Close()
		return renamed.Write(out, r)
	}
	return result, nil
}

// DefaultSampleInterval is the thread time between samples, unless one is given.
const DefaultSampleInterval = 1000

// sampling returns sink behind the filter that takes samples, unless the source has its own.
func (s *source) sampling(sink event.Sink) event.Sink {
	if s.kind.sampled {
		return sink
	}
	return &shape.Sample{Next: sink, Interval: cmp.Or(s.options.SampleInterval, DefaultSampleInterval)}
}

func (o *Options) depth() int { return cmp.Or(o.Depth, hprof.MaxDepth) }

func (s *source) warnIfUnsampled(p *profile.Profile) {
	if p.Time() == 0 && !s.kind.sampled {
		s.table.Warn("no thread ran long enough to be sampled; lower --sample-interval")
	}
}

func sampledWriter(write func(io.Writer, *profile.Profile, int) error) func(*source, *os.File) writer {
	return func(s *source, _ *os.File) writer {
		builder := profile.NewBuilder(s.table)
		return writerOf{s.sampling(builder), func(w io.Writer) error {
			s.warnIfUnsampled(&builder.Profile)
			return write(w, &builder.Profile, s.options.depth())
		}}
	}
}
