package info

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/job"
	hprofsource "emutrace/pipeline/internal/source/hprof"
	"emutrace/pipeline/internal/words"
)

// WriteText writes a description as tables.
func WriteText(w io.Writer, d *Description) error {
	parts := []string{d.factTable().String()}
	if len(d.Streams) > 0 {
		parts = append(parts, d.streamTable().String())
	}
	if d.Hprof != nil {
		parts = append(parts, hprofTables(d.Hprof)...)
	}
	if len(d.Processes) > 0 {
		parts = append(parts, d.processTable().String())
	}
	if stacks := d.stackTable(); stacks != nil {
		parts = append(parts, stacks.String())
	}
	if len(d.Files) > 0 {
		parts = append(parts, d.fileTable().String())
	}
	_, err := io.WriteString(w, strings.Join(parts, "\n"))
	return err
}

func (d *Description) factTable() *words.Table {
	facts := words.NewTable("ll", "Kind", d.Kind)
	if d.Version != "" {
		facts.Add("Version", d.Version)
	}
	if !d.Date.IsZero() {
		facts.Add("Date", d.Date.Format(time.DateTime)+" UTC")
	}
	if !job.IsSampled(d.Summary) {
		unit := ""
		if event.Unit(d.Unit).IsTime() {
			unit = " " + d.Unit
		}
		facts.Add("Length", fmt.Sprintf("%s, from %d to %d%s", words.Time(d.Duration, d.Unit), d.Start, d.End, unit))
	}
	if d.Partial != "" {
		facts.Add("Partial", d.Partial)
	}
	if d.Threads > 0 {
		summary, _, _ := strings.Cut(d.String(), ", over ")
		facts.Add("Holds", summary)
		facts.Add("Clock", d.Clock+" time")
		facts.Add("Unnamed", percentText(d.UnnamedPercent)+"% of the time")
	}
	if d.Hprof != nil && d.Hprof.Heap != nil {
		heap := d.Hprof.Heap
		facts.Add("Heap", fmt.Sprintf("%s and %s in %s; %s classes, %s", words.Count(heap.Instances, "instance"),
			words.Count(heap.Arrays, "array"), words.Count(heap.Bytes, "byte"),
			words.Number(heap.Classes), words.Count(heap.Roots, "root")))
	}
	return facts
}

func (d *Description) timeTitle() string {
	if event.Unit(d.Unit).IsTime() {
		return "TIME"
	}
	return strings.ToUpper(d.Unit)
}

func (d *Description) streamTable() *words.Table {
	table := words.NewTable("lrrl", "STREAM", "BYTES", "RECORDS", "HEALTH")
	for _, s := range d.Streams {
		records := "-"
		if s.Records > 0 {
			records = words.Number(s.Records)
		}
		table.Add(s.Name, words.Number(s.Bytes), records, cmp.Or(s.Damage, "whole"))
	}
	return table
}

func (d *Description) processTable() *words.Table {
	table := words.NewTable("rrrl", d.timeTitle(), "%", "PID", "PROCESS OR THREAD")
	row := func(t ThreadInfo, margin string) {
		table.Add(words.TimeCell(t.Time, d.Unit), percentText(t.Percent), fmt.Sprint(t.PID), margin+t.Name)
	}
	for _, p := range d.Processes {
		row(p.ThreadInfo, "")
		if len(p.Threads) > 1 || p.Threads[0].PID != p.PID || p.Threads[0].Name != p.Name {
			for _, t := range p.Threads {
				row(t, "  ")
			}
		}
	}
	return table
}

func (d *Description) fileTable() *words.Table {
	table := words.NewTable("rrlll", d.timeTitle(), "%", "SYMBOLS", "FILE", "MAPPED AT")
	for _, f := range d.Files {
		symbols := "no"
		if f.HasSymbols && f.UnnamedPercent > 0 {
			symbols = fmt.Sprintf("for %.1f%%", 100-f.UnnamedPercent)
		} else if f.HasSymbols {
			symbols = "yes"
		}
		var places []string
		for i := 0; i < len(f.Regions); {
			first := f.Regions[i]
			var pids []string
			for ; i < len(f.Regions) && f.Regions[i].Start == first.Start && f.Regions[i].End == first.End; i++ {
				pids = append(pids, fmt.Sprint(f.Regions[i].PID))
			}
			places = append(places, fmt.Sprintf("%08x-%08x (pid %s)", first.Start, first.End, words.ListUpTo(3, pids)))
		}
		table.Add(words.TimeCell(f.Time, d.Unit), percentText(f.Percent), symbols, f.Path, words.ListUpTo(2, places))
	}
	return table
}

func hprofTables(h *hprofsource.Info) []string {
	records := words.NewTable("rl", "RECORDS", "TAG")
	for _, tag := range slices.Sorted(maps.Keys(h.Records)) {
		records.Add(words.Number(h.Records[tag]), tag)
	}
	if h.Heap == nil {
		return []string{records.String()}
	}
	const shown = 20
	classes := words.NewTable("rrrl", "BYTES", "%", "OBJECTS", "LARGEST CLASSES")
	for _, c := range h.Heap.Largest[:min(shown, len(h.Heap.Largest))] {
		percent := words.Percent(c.Bytes, h.Heap.Bytes)
		classes.Add(words.Number(c.Bytes), percentText(percent), words.Number(c.Objects), c.Name)
	}
	return []string{records.String(), classes.String()}
}

func percentText(percent float64) string { return fmt.Sprintf("%.2f", percent) }
