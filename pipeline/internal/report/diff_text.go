package report

import (
	"fmt"
	"io"
	"strings"

	"emutrace/pipeline/internal/change"
	"emutrace/pipeline/internal/words"
)

// writeDiffText writes the benchmarks, the paths that explain most of the change, and a table of all that has changed.
func (q Query) writeDiffText(w io.Writer, r *Profile, heading string) error {
	parts := []string{heading + "\n"}
	if q.Each {
		parts = append(parts, r.benchmarkTable().String())
	}
	if len(r.Causes) > 0 && !q.Tree && q.Callers == "" {
		parts = append(parts, r.causeTable().String())
	}
	if len(r.Functions)+len(r.Tree) == 0 {
		parts = append(parts, "No function has changed.\n")
	} else {
		parts = append(parts, r.diffTable(q.Tree || q.Callers != "").String())
	}
	_, err := io.WriteString(w, strings.Join(parts, "\n")+r.omittedText())
	return err
}

func (r *Profile) changeText() string {
	spell := func(from, to uint64, percent float64) string {
		return fmt.Sprintf("; %s (%+.2f%%) from %s", changeCell(from, to, r.Unit), percent, r.cell(from))
	}
	text := spell(r.Base.Time, r.Time, r.growth)
	if r.byEndedCalls {
		text += fmt.Sprintf("\nIn the %s that ended on each side: %s",
			words.Count(r.ended.calls, "call"), words.Time(r.ended.time, r.Unit))
		text += spell(r.base.ended.time, r.ended.time, r.ended.growth)
	}
	return text
}

func (r *Profile) benchmarkTable() *words.Table {
	table := words.NewTable("rrrll", "BASE", "NOW", "CHANGE", "VERDICT", "BENCHMARK")
	for _, b := range r.Benchmarks {
		table.Add(r.cell(b.BaseTime), r.cell(b.Time), b.percentText(), b.Verdict, b.Name)
	}
	return table
}

func (b *Benchmark) percentText() string {
	if !b.isOnBothSides() {
		return ""
	}
	return fmt.Sprintf("%+.2f%%", b.growth)
}

func (r *Profile) causeTable() *words.Table {
	table := words.NewTable("rll", "CHANGE", r.ofCalls("WHY"), "WHERE MOST OF IT ARISES")
	for _, c := range r.Causes {
		table.Add(r.deltaCell(c.Change), c.Why, strings.Join(c.shortPath(), " > "))
	}
	return table
}

func (c *Cause) shortPath() []string {
	const longest = 4
	if len(c.Path) <= longest {
		return c.Path
	}
	return append([]string{"..."}, c.Path[len(c.Path)-longest:]...)
}

func (r *Profile) diffTable(saysWhy bool) *words.Table {
	table := words.NewTable("rrrrrrl",
		"EXCLUSIVE", "CHANGE", "INCLUSIVE", "CHANGE", r.ofCalls("CALLS"), r.ofCalls("CHANGE"), "FUNCTION")
	row := func(f Function, margin string) {
		title := margin + f.title
		if f.Why == "new" || f.Why == gone || saysWhy && f.Why != "" {
			title += " (" + f.Why + ")"
		}
		table.Add(r.cell(f.Exclusive), changeCell(f.Base.Exclusive, f.Exclusive, r.Unit),
			r.cell(f.Inclusive), changeCell(f.Base.Inclusive, f.Inclusive, r.Unit),
			r.ofCalls(f.about()+words.Number(f.Calls)),
			r.ofCalls(f.about()+changeCell(f.Base.Calls, f.Calls, "calls")), title)
	}
	r.eachRow(table, row)
	return table
}

func (r *Profile) deltaCell(delta int64) string {
	if delta < 0 {
		return changeCell(uint64(change.Size(delta)), 0, r.Unit)
	}
	return changeCell(0, uint64(delta), r.Unit)
}

func changeCell(from, to uint64, unit string) string {
	if to < from {
		return "-" + words.TimeCell(from-to, unit)
	}
	return strings.Replace("+"+words.TimeCell(to-from, unit), "+0", "0", 1)
}
