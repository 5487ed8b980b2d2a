package hprof

import (
	"cmp"
	"io"
	"math"
	"slices"
)

// Opener returns the bytes of an Encoder's dump, from their start.
type Opener func() (io.ReadCloser, error)

// HeapDump writes the dump's heap, or an empty one.
func (e *Encoder) HeapDump(open Opener) error {
	if !e.dump.HasHeap() {
		e.record(HeapDumpSegment, nil)
		e.record(HeapDumpEnd, nil)
		return nil
	}
	if err := e.defineDump(open); err != nil {
		return err
	}
	return e.relay(open, HeapDump, HeapDumpSegment, HeapDumpEnd)
}

// HeapSummary writes the dump's summary, or one of zeros.
func (e *Encoder) HeapSummary() {
	summary := make([]byte, heapSummaryBytes)
	if e.dump.summary != nil {
		summary = e.dump.summary
	} else if e.dump.sites != nil {
		copy(summary, e.dump.sites[2+4:])
	}
	e.record(HeapSummary, summary)
}

// AllocSites writes the dump's sites that have at least a share of the bytes, if it has any.
func (e *Encoder) AllocSites(open Opener, flags uint16, cutoff float32) error {
	const byAllocation = 2
	totals := make([]byte, heapSummaryBytes)
	var sites [][]byte
	if all := e.dump.sites; all != nil {
		if err := e.defineDump(open); err != nil {
			return err
		}
		copy(totals, all[2+4:])
		sites = slices.Collect(slices.Chunk(all[sitesHeaderBytes:], siteBytes))
	}
	total := float64(be.Uint32(totals))
	bytesAt := 9 // where a site has its live bytes
	if flags&byAllocation != 0 {
		total = float64(be.Uint64(totals[8:]))
		bytesAt = 17
	}
	bytesOf := func(site []byte) float64 { return float64(be.Uint32(site[bytesAt:])) }
	sites = slices.DeleteFunc(sites, func(site []byte) bool { return bytesOf(site) < float64(cutoff)*total })
	slices.SortStableFunc(sites, func(a, b []byte) int { return cmp.Compare(bytesOf(b), bytesOf(a)) })
	head := body(be.AppendUint16(nil, flags)).u4(math.Float32bits(cutoff))
	e.record(AllocSites, slices.Concat(append(head, totals...).u4(uint32(len(sites))), slices.Concat(sites...)))
	return nil
}

func (e *Encoder) defineDump(open Opener) error {
	if e.dumpDefined {
		return nil
	}
	e.dumpDefined = true
	return e.relay(open, UTF8, LoadClass, UnloadClass, Frame, Trace)
}

func (e *Encoder) relay(open Opener, tags ...Tag) error {
	in, err := open()
	if err != nil {
		return err
	}
	defer in.Close()
	r, err := openRecords(in)
	if err != nil {
		return err
	}
	for r.next() {
		if slices.Contains(tags, r.tag) {
			e.pass(r)
		}
	}
	return r.err
}
