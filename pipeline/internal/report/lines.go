package report

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/pipeline/internal/words"
)

// Line is the time that one function spent on one line of source.
type Line struct {
	File string `json:"file"` // as the debug information has it
	Line int    `json:"line"`
	// Function is the frame's in a list of the hottest lines, and in an annotation the one whose source this is.
	Function         string  `json:"function"`
	Exclusive        uint64  `json:"exclusive"`
	ExclusivePercent float64 `json:"exclusive_percent"`
	Count            uint64  `json:"count"` // runs of its most executed instruction
	// Callees is, in an annotation, the time in what the line calls, inlined or not.
	Callees uint64 `json:"callees,omitempty"`
	Text    string `json:"text,omitempty"`

	problem error // with its file
}

// sumLines is Sum for the hottest lines, or for the source of some functions.
func (q Query) sumLines(ctx context.Context, j *job.Job) (*Profile, error) {
	if !j.Kind.HasInstructions() {
		return nil, j.Blame(errors.New("it lists calls or samples but not the instructions that ran, " +
			"so it has no lines; give the recording or log that it was made from, or -- COMMAND"))
	}
	p, err := j.Profile(ctx)
	if err != nil {
		return nil, err
	}
	if err := j.Library.WhyNoLines(); err != nil {
		return nil, j.Blame(err)
	}
	totals := slices.DeleteFunc(p.Lines(), func(t profile.LineTotal) bool { return t.Line.Number == 0 })
	if len(totals) == 0 {
		return nil, j.Blame(errors.New("none of the code that is left has lines; " +
			"build it with -g, or use fewer filters"))
	}
	r := &Profile{Summary: j.Summary(), Functions: []Function{}, waited: j.Waited()}
	sources := j.FindSources(p, totals)
	if q.Annotate == "" {
		r.addLines(p, totals, sources, q.Top)
	} else if err := r.addAnnotations(p, totals, sources, q.Annotate); err != nil {
		return nil, j.Blame(err)
	}
	r.warnOfSources()
	return r, nil
}

func (r *Profile) addLines(p *profile.Profile, totals []profile.LineTotal, sources *symbolize.SourceFiles, top int) {
	r.WithoutLine = new(p.Time())
	for _, t := range totals {
		*r.WithoutLine -= t.Exclusive
	}
	if top > 0 && len(totals) > top {
		r.Omitted = len(totals) - top
		totals = totals[:top]
	}
	for _, t := range totals {
		file := sources.File(t.Line.File)
		r.Lines = append(r.Lines, Line{
			File: t.Line.File, Line: t.Line.Number, Function: p.Method(t.Method).BareName(),
			Exclusive: t.Exclusive, ExclusivePercent: words.Percent(t.Exclusive, p.Time()), Count: t.Count,
			Text: file.Line(t.Line.Number), problem: file.Problem,
		})
	}
}

// warnOfSources gives one warning for each thing that is wrong with the files of the lines shown.
func (r *Profile) warnOfSources() {
	lines := slices.Clone(r.Lines)
	for _, f := range r.Functions {
		lines = append(lines, f.Source...)
	}
	files := map[string][]string{} // by problem
	for _, line := range lines {
		if line.problem == nil {
			continue
		}
		problem := line.problem.Error() + sourceAdvice(line.problem)
		if !slices.Contains(files[problem], line.File) {
			files[problem] = append(files[problem], line.File)
		}
	}
	for _, problem := range slices.Sorted(maps.Keys(files)) {
		r.Warnings = append(r.Warnings, fmt.Sprintf("source %s: %s", problem, words.ListUpTo(3, files[problem])))
	}
}

func sourceAdvice(problem error) string {
	switch {
	case errors.Is(problem, symbolize.ErrSourceIsMissing):
		return " (--source-dir says where it is now)"
	case errors.Is(problem, symbolize.ErrSourceIsAmbiguous):
		return " (give --source-dir the top of the tree that was built)"
	case errors.Is(problem, symbolize.ErrSourceIsNewer):
		return ", so its text may be that of other lines"
	}
	return ""
}

func (r *Profile) lineTable() *words.Table {
	const functionWidth, textWidth = 32, 100
	var files []string
	for _, line := range r.Lines {
		files = append(files, line.File)
	}
	short := symbolize.ShortNames(files)
	table := words.NewTable("rrrlll", "EXCLUSIVE", "%", "COUNT", "LINE", "FUNCTION", "SOURCE")
	for _, line := range r.Lines {
		text := clip(strings.TrimSpace(line.Text), textWidth)
		if line.problem != nil {
			text = strings.TrimSpace(fmt.Sprintf("%s [%v]", text, line.problem))
		}
		table.Add(r.cell(line.Exclusive), percentText(line.ExclusivePercent), words.Number(line.Count),
			fmt.Sprintf("%s:%d", short[line.File], line.Line), shorten(line.Function, functionWidth), text)
	}
	return table
}

func clip(text string, width int) string {
	if runes := []rune(text); len(runes) > width {
		return string(runes[:width-3]) + "..."
	}
	return text
}

// brackets finds innermost template arguments and parameters, and the compiler's mark on a copy.
var brackets = regexp.MustCompile(`(\w)<[^<>]*>|(\w)\([^()]*\)( const)?| \[clone [^]]*\]`)

// shorten fits a function's name in a column. Its end tells most, once the brackets have gone.
func shorten(name string, width int) string {
	for len(name) > width && brackets.MatchString(name) {
		name = brackets.ReplaceAllString(name, "$1$2")
	}
	if runes := []rune(name); len(runes) > width {
		return "..." + string(runes[len(runes)-width+3:])
	}
	return name
}
