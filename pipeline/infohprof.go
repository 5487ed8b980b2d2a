package pipeline

import (
	"context"
	"fmt"

	"emutrace/pipeline/internal/formats/hprof"
	"emutrace/symbols/proguard"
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
