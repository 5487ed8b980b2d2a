package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/words"
)

// WriteText writes a ranked profile as a table.
func (q Query) WriteText(w io.Writer, r *Profile) error {
	heading := r.String() + "\n" + r.timeText()
	var body string
	switch {
	case r.Base != nil:
		return q.writeDiffText(w, r, heading+r.changeText()+r.remarks())
	case q.Interrupts && len(r.Interrupts) == 0:
		_, err := io.WriteString(w, r.String()+"\n\nThe trace marks no interrupts.\n")
		return err
	case q.Interrupts:
		heading += fmt.Sprintf("\nLengths are in %s, with callees and nested interrupts", r.Unit)
		body = r.interruptTable().String()
	case q.Lines:
		heading += "\n" + withoutLineText(*r.WithoutLine, r)
		body = r.lineTable().String()
	case q.Annotate != "":
		body = r.annotationText()
	default:
		body = r.functionTable().String()
	}
	_, err := io.WriteString(w, heading+r.remarks()+"\n\n"+body+r.omittedText())
	return err
}

func (r *Profile) timeText() string {
	return fmt.Sprintf("%s time in calls: %s", words.Capital(r.Clock), words.Time(r.Time, r.Unit))
}

func (r *Profile) omittedText() string {
	if r.Omitted == 0 {
		return ""
	}
	return fmt.Sprintf("... and %s more; --top 0 shows all\n", words.Number(r.Omitted))
}

func (r *Profile) functionTable() *words.Table {
	table := words.NewTable("rrrrrl", "EXCLUSIVE", "%", "INCLUSIVE", "%", r.ofCalls("CALLS"), "FUNCTION")
	r.eachRow(table, func(f Function, margin string) {
		calls := r.ofCalls(f.about() + words.Number(f.Calls))
		if f.Kind == "thread" {
			calls = ""
		}
		table.Add(r.cell(f.Exclusive), percentText(f.ExclusivePercent),
			r.cell(f.Inclusive), percentText(f.InclusivePercent), calls, margin+f.title)
	})
	return table
}

// eachRow has row add the tree, or the functions with any callers and callees.
func (r *Profile) eachRow(table *words.Table, row func(f Function, margin string)) {
	for _, f := range r.Tree {
		row(f, words.Indent(f.Depth))
	}
	hasNeighbours := slices.ContainsFunc(r.Functions, func(f Function) bool { return len(f.Callers)+len(f.Callees) > 0 })
	for i, f := range r.Functions {
		if hasNeighbours && i > 0 {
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

// remarks returns the lines that end a heading.
func (r *Profile) remarks() (text string) {
	if r.LoadPercent > 0 {
		text = fmt.Sprintf("\nLoad: %.1f%% over the whole run; for the rest the processor was idle", r.LoadPercent)
	} else if r.waited > 0 {
		text = fmt.Sprintf("\nThreads mostly waited: their calls took %s of wall time, which --clock wall shows",
			words.Time(r.waited, r.Unit))
	}
	for _, sentence := range r.endingSentences() {
		text += "\n" + sentence
	}
	return text
}

// endingSentences returns what is to be said of how the run ended, and of how the base's did.
func (r *Profile) endingSentences() (all []string) {
	sentences := r.Ending.Sentences()
	for _, sentence := range sentences {
		all = append(all, words.Printable(words.Capital(sentence)))
	}
	if r.Base == nil {
		return all
	}
	for _, sentence := range r.Base.Ending.Sentences() {
		if reason, isPartial := strings.CutPrefix(sentence, "the trace is partial"); isPartial {
			all = append(all, "The base is partial"+words.Printable(reason))
		} else if sentence != ending.EstimatedInlinedCalls.Text || !slices.Contains(sentences, sentence) {
			all = append(all, "In the base, "+words.Printable(sentence))
		}
	}
	return all
}

// about marks a count of calls that is an estimate.
func (f *Function) about() string {
	if f.CallsEstimated {
		return "~"
	}
	return ""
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
