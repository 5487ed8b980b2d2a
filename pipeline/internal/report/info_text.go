package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/format/hprof"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/words"
)

// WriteDescription writes a description as tables.
func WriteDescription(w io.Writer, d *Description) error {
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
	if slices.ContainsFunc(d.Processes, func(p ProcessInfo) bool { return p.Parent != 0 }) {
		parts = append(parts, d.familyTable().String())
	}
	if stacks := d.stackTable(); stacks != nil {
		parts = append(parts, stacks.String())
	}
	if len(d.Files) > 0 && d.Files[0].Time > 0 {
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
	if d.LoadPercent > 0 {
		facts.Add("Load", fmt.Sprintf("%.1f%%", d.LoadPercent))
	}
	if d.Partial != "" {
		facts.Add("Partial", d.Partial)
	}
	if how := d.Ending.How; how == ending.Failed || how == ending.Stopped {
		facts.Add("Ending", d.Ending.Reason)
	}
	for _, caveat := range d.Ending.Caveats {
		if !strings.Contains(d.Partial, caveat.Text) {
			facts.Add("Caveat", caveat.Text)
		}
	}
	if d.Threads > 0 {
		summary, _, _ := strings.Cut(d.String(), ", over ")
		facts.Add("Holds", summary)
		facts.Add("Clock", d.Clock+" time")
		facts.Add("Unnamed", infoPercentText(d.UnnamedPercent)+"% of the time")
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
		table.Add(words.TimeCell(t.Time, d.Unit), infoPercentText(t.Percent), fmt.Sprint(t.PID), margin+t.Name)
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

// familyTable has each process under its parent, in the order in which they began.
func (d *Description) familyTable() *words.Table {
	const deepestMargin = 32
	children := map[int64][]ProcessInfo{}
	byPID := slices.SortedFunc(slices.Values(d.Processes), func(a, b ProcessInfo) int { return cmp.Compare(a.PID, b.PID) })
	isShown := map[int64]bool{}
	for _, p := range byPID {
		if !isShown[p.Parent] {
			p.Parent = 0
		}
		children[p.Parent] = append(children[p.Parent], p)
		isShown[p.PID] = true
	}
	table := words.NewTable("rll", "PID", "TREE OF PROCESSES", "ENDING")
	var add func(parent int64, depth int)
	add = func(parent int64, depth int) {
		family := children[parent]
		delete(children, parent)
		for _, p := range family {
			table.Add(fmt.Sprint(p.PID), strings.Repeat("  ", min(depth, deepestMargin))+p.Name, cmp.Or(p.Ending, "-"))
			add(p.PID, depth+1)
		}
	}
	add(0, 0)
	return table
}

func (d *Description) fileTable() *words.Table {
	table := words.NewTable("rrlll", d.timeTitle(), "%", "SYMBOLS", "FILE", "MAPPED AT")
	for _, f := range d.Files {
		if f.Time == 0 {
			continue // JSON has those that were only mapped
		}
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
		table.Add(words.TimeCell(f.Time, d.Unit), infoPercentText(f.Percent), symbols, f.Path, words.ListUpTo(2, places))
	}
	return table
}

func hprofTables(h *hprof.Info) []string {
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
		classes.Add(words.Number(c.Bytes), infoPercentText(percent), words.Number(c.Objects), c.Name)
	}
	return []string{records.String(), classes.String()}
}

func infoPercentText(percent float64) string { return fmt.Sprintf("%.2f", percent) }
