package hprof

import (
	"context"
	"fmt"

	"emutrace/pipeline/internal/input"
	"emutrace/symbols/proguard"
)

// Info is what only an hprof file has.
type Info struct {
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

func (s *samples) Inspect(ctx context.Context) (input.Details, error) {
	file, err := s.load(ctx)
	if err != nil {
		return input.Details{}, err
	}
	details := input.Details{Version: file.Version}
	for _, count := range file.Records {
		details.Records += count
	}
	return details, nil
}

// HprofInfo describes a file that has been inspected.
func (s *samples) HprofInfo() *Info {
	info := &Info{IDSize: s.file.IDSize, Records: map[string]uint64{}}
	for tag, count := range s.file.Records {
		info.Records[tag.String()] = count
	}
	if s.file.Samples != nil {
		info.DeclaredSamples = s.file.Samples.Total
		info.SampledTraces = len(s.file.Samples.Counts)
	}
	if s.file.HasHeap() {
		info.Heap = describeHeap(s.file, s.mapping(false))
	}
	return info
}

func describeHeap(file *File, mapping *proguard.Mapping) *HeapInfo {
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
		heap.Largest = append(heap.Largest, ClassInfo{u.Class, u.Objects, u.Bytes})
		heap.Bytes += u.Bytes
	}
	return heap
}
