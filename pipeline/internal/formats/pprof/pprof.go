// Package pprof writes profiles for "go tool pprof" and the viewers that read its format.
package pprof

import (
	"cmp"
	"io"

	pprof "github.com/google/pprof/profile"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/words"
)

// Write writes a profile without compression. Each sample is labelled with its thread.
func Write(w io.Writer, p *profile.Profile) error {
	if err := p.CheckStacks(event.MaxDepth, true); err != nil {
		return err
	}
	time := &pprof.ValueType{Type: string(p.Table.Unit), Unit: "count"}
	if p.Table.Unit == event.Microseconds {
		time = &pprof.ValueType{Type: "time", Unit: string(event.Microseconds)}
	}
	out := &pprof.Profile{SampleType: []*pprof.ValueType{time}, DefaultSampleType: time.Type, PeriodType: time, Period: 1}
	if p.Table.Unit != event.Samples {
		out.SampleType = append(out.SampleType, &pprof.ValueType{Type: "calls", Unit: "count"})
	}
	if p.Table.HasDate() {
		out.TimeNanos = p.Table.Date.UnixNano()
	}
	// Without a mapping that has functions, pprof looks for a binary to name them from.
	out.Mapping = []*pprof.Mapping{{ID: 1, HasFunctions: true, HasFilenames: true}}
	var locations []*pprof.Location
	for _, id := range p.Children(profile.Root) {
		thread := p.Thread(id)
		labels := map[string][]string{"thread": {words.Printable(thread.Caption())}}
		numbers := map[string][]int64{"tid": {thread.PID}, "pid": {thread.Process}}
		for n, stack := range p.Stacks(id) {
			if location := event.At(&locations, n.Method); *location == nil {
				*location = addLocation(out, p.Table.Method(n.Method))
			}
			if n.Self == 0 && n.Calls == 0 {
				continue
			}
			sample := &pprof.Sample{
				Value: []int64{int64(n.Self), int64(n.Calls)}[:len(out.SampleType)],
				Label: labels, NumLabel: numbers, Location: make([]*pprof.Location, len(stack)),
			}
			for i, method := range stack {
				sample.Location[len(stack)-1-i] = locations[method]
			}
			out.Sample = append(out.Sample, sample)
		}
	}
	return out.WriteUncompressed(w)
}

func addLocation(out *pprof.Profile, m *event.Method) *pprof.Location {
	// With no system name, pprof shows the name as it is.
	id := uint64(len(out.Function) + 1)
	function := &pprof.Function{ID: id, Name: words.Printable(m.FullName()), Filename: words.Printable(cmp.Or(m.Source, m.Origin.File)), StartLine: int64(m.Line)}
	location := &pprof.Location{ID: id, Mapping: out.Mapping[0], Line: []pprof.Line{{Function: function, Line: int64(m.Line)}}}
	out.Function, out.Location = append(out.Function, function), append(out.Location, location)
	return location
}
