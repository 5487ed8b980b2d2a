package report

import (
	"fmt"
	"io"
	"strings"

	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/words"
)

// WriteText writes a ranked profile as a table.
func (q Query) WriteText(w io.Writer, r *Profile) error {
	heading := fmt.Sprintf("%s\n%s time in calls: %s", r.Summary, words.Capital(r.Clock), words.Time(r.Time, r.Unit))
	table := words.NewTable("rrrrrl", "EXCLUSIVE", "%", "INCLUSIVE", "%", r.ofCalls("CALLS"), "FUNCTION")
	row := func(f Function, margin string) {
		calls := r.ofCalls(words.Number(f.Calls))
		if f.Kind == "thread" {
			calls = ""
		}
		table.Add(r.cell(f.Exclusive), percentText(f.ExclusivePercent),
			r.cell(f.Inclusive), percentText(f.InclusivePercent), calls, margin+f.title)
	}
	switch {
	case r.Base != nil:
		heading += fmt.Sprintf("; %s (%+.2f%%) from %s",
			change(r.Base.Time, r.Time, r.Unit), growth(r.Base.Time, r.Time), r.cell(r.Base.Time))
		table = r.diffTable()
	case q.Interrupts:
		heading += fmt.Sprintf("\nLengths are in %s, with callees and nested interrupts", r.Unit)
		table = r.interruptTable()
	case q.Lines:
		heading += "\n" + withoutLineText(*r.WithoutLine, r)
		table = r.lineTable()
	case q.Tree:
		for _, f := range r.Tree {
			row(f, words.Indent(f.Depth))
		}
	default:
		for i, f := range r.Functions {
			if q.Callers != "" && i > 0 {
				table.Add()
			}
			row(f, "")
			for _, caller := range f.Callers {
				row(caller, "  called by ")
			}
			for _, callee := range f.Callees {
				row(callee, "  calls ")
			}
		}
	}
	if r.waited > 0 {
		heading += fmt.Sprintf("\nThreads mostly waited: their calls took %s of wall time, which --clock wall shows",
			words.Time(r.waited, r.Unit))
	}
	if r.Partial != "" {
		heading += "\nThe trace is partial: " + words.Printable(r.Partial)
	}
	if r.Base != nil && r.Base.Partial != "" {
		heading += "\nThe base is partial: " + words.Printable(r.Base.Partial)
	}
	text := heading + "\n\n" + table.String()
	if r.Base != nil && len(r.Functions) == 0 {
		text = heading + "\n\nNo function has changed.\n"
	}
	if q.Interrupts && len(r.Interrupts) == 0 {
		text = r.String() + "\n\nThe trace marks no interrupts.\n"
	}
	if q.Annotate != "" {
		text = heading + "\n\n" + r.annotationText()
	}
	if r.Omitted > 0 {
		text += fmt.Sprintf("... and %s more; --top 0 shows all\n", words.Number(r.Omitted))
	}
	_, err := io.WriteString(w, text)
	return err
}

func (r *Profile) diffTable() *words.Table {
	table := words.NewTable("rrrrrrl",
		"EXCLUSIVE", "CHANGE", "INCLUSIVE", "CHANGE", r.ofCalls("CALLS"), r.ofCalls("CHANGE"), "FUNCTION")
	for _, f := range r.Functions {
		title := f.title
		if *f.Base == (Cost{}) {
			title += " (new)"
		} else if f.Cost == (Cost{}) {
			title += " (gone)"
		}
		table.Add(r.cell(f.Exclusive), change(f.Base.Exclusive, f.Exclusive, r.Unit),
			r.cell(f.Inclusive), change(f.Base.Inclusive, f.Inclusive, r.Unit),
			r.ofCalls(words.Number(f.Calls)), r.ofCalls(change(f.Base.Calls, f.Calls, "calls")), title)
	}
	return table
}

// ofCalls blanks a cell about calls, which samples do not count.
func (r *Profile) ofCalls(cell string) string {
	if job.IsSampled(r.Summary) {
		return ""
	}
	return cell
}

func percentText(percent float64) string { return fmt.Sprintf("%.2f", percent) }

func (r *Profile) cell(time uint64) string { return words.TimeCell(time, r.Unit) }

func change(from, to uint64, unit string) string {
	if to < from {
		return "-" + words.TimeCell(from-to, unit)
	}
	return strings.Replace("+"+words.TimeCell(to-from, unit), "+0", "0", 1)
}
