package report

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/filter"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/pipeline/internal/words"
)

// annotation gathers the lines of one function, and of those inlined into it.
type annotation struct {
	profile *profile.Profile
	method  *event.Method
	lines   map[event.Line]*Line
}

func (r *Profile) addAnnotations(
	p *profile.Profile, totals []profile.LineTotal, sources *symbolize.SourceFiles, name string,
) error {
	functions, _ := p.Functions(profile.Root)
	matches, err := matching(p, functions, name)
	if err != nil {
		return cmp.Or(onlyInlined(p, name), err)
	}
	annotations := annotate(p, totals, matches)
	for _, match := range matches {
		f := newFunction(p, match.Method, match.Cost)
		f.Source = annotations[match.Method].source(sources)
		f.withoutLine = f.Exclusive
		for _, line := range f.Source {
			f.withoutLine -= line.Exclusive
		}
		r.Functions = append(r.Functions, f)
	}
	if !slices.ContainsFunc(r.Functions, func(f Function) bool { return f.Source != nil }) {
		return fmt.Errorf("%s has no lines; build it with -g", r.Functions[0].title)
	}
	return nil
}

// onlyInlined returns the error for a name that is an inlined function's, or nil.
func onlyInlined(p *profile.Profile, name string) error {
	matches := filter.MethodMatcher(name)
	for spent := range p.ByPosition() {
		if spent.At == nil {
			continue
		}
		for _, call := range spent.At.Inlined {
			if matches(p.Table.Method(call.Method)) {
				return fmt.Errorf("%q ran only inlined, as in %s; annotate that, or add --inlines",
					name, p.Method(p.Nodes[spent.Node].Method).BareName())
			}
		}
	}
	return nil
}

func annotate(
	p *profile.Profile, totals []profile.LineTotal, functions []profile.Function,
) map[event.MethodID]*annotation {
	annotations := map[event.MethodID]*annotation{}
	for _, f := range functions {
		annotations[f.Method] = &annotation{p, p.Method(f.Method), map[event.Line]*Line{}}
	}
	// A recursive call's time is already among the callees of the line that led to it.
	isRecursive := p.Recursive()
	for spent := range p.ByPosition() {
		if a := annotations[p.Nodes[spent.Node].Method]; a != nil && spent.At != nil {
			if lines := a.linesAt(spent.At); !isRecursive[spent.Node] {
				own := lines[len(lines)-1] // which may also be its own caller, as with a closure
				addCallees(slices.DeleteFunc(lines, func(line *Line) bool { return line == own }), spent.Time)
			}
		}
	}
	for site := range p.CallSites() {
		caller := p.Nodes[site.Callee].Parent
		if a := annotations[p.Nodes[caller].Method]; a != nil && site.At != nil && !isRecursive[caller] {
			addCallees(a.linesAt(site.At), site.Inclusive)
		}
	}
	for _, t := range totals {
		if a := annotations[t.Method]; a != nil {
			line := a.line(t.Line, a.method)
			line.Exclusive = t.Exclusive
			line.ExclusivePercent = words.Percent(t.Exclusive, p.Time())
			line.Count = t.Count
		}
	}
	return annotations
}

func addCallees(lines []*Line, time uint64) {
	for i, line := range lines {
		if !slices.Contains(lines[:i], line) {
			line.Callees += time
		}
	}
}

// linesAt returns the lines of a position's inlined calls, and then its own.
func (a *annotation) linesAt(at *event.Position) []*Line {
	var lines []*Line
	in := a.method
	for _, call := range at.Inlined {
		lines = append(lines, a.line(call.From, in))
		in = a.profile.Table.Method(call.Method)
	}
	return append(lines, a.line(at.Line, in))
}

// line returns the one row of a line. Of functions that share a line, the first to run it has it.
func (a *annotation) line(at event.Line, in *event.Method) *Line {
	if a.lines[at] == nil {
		a.lines[at] = &Line{File: at.File, Line: at.Number, Function: in.BareName()}
	}
	return a.lines[at]
}

// source returns the function's own lines, and then those of each inlined function, the costliest first.
func (a *annotation) source(sources *symbolize.SourceFiles) []Line {
	var all []Line
	for _, e := range a.excerpts() {
		file := sources.File(e.file)
		first, last := slices.Min(e.numbers), slices.Max(e.numbers)
		numbers := e.numbers
		if e.isOwn && file.Lines != nil {
			first = declaration(file, a.method.Name, min(first, cmp.Or(a.method.Line, first)))
			numbers = append(numbers, wholeFunction(file, first, last)...)
		}
		for _, number := range slices.Compact(slices.Sorted(slices.Values(numbers))) {
			line := Line{File: e.file, Line: number, Function: e.function}
			if ran := a.lines[event.Line{File: e.file, Number: number}]; ran != nil && ran.Function == e.function {
				line = *ran
			}
			line.Text = file.Line(number)
			line.problem = file.Problem
			all = append(all, line)
		}
	}
	return all
}

// excerpt is the lines that ran of one function in one file.
type excerpt struct {
	function, file string
	isOwn          bool
	numbers        []int
	time           uint64
}

func (a *annotation) excerpts() []*excerpt {
	byKey := map[[2]string]*excerpt{}
	for at, line := range a.lines {
		if at.Number == 0 {
			continue
		}
		key := [2]string{line.Function, at.File}
		if byKey[key] == nil {
			isOwn := key == [2]string{a.method.BareName(), a.method.Source}
			byKey[key] = &excerpt{function: line.Function, file: at.File, isOwn: isOwn}
		}
		byKey[key].numbers = append(byKey[key].numbers, at.Number)
		byKey[key].time += line.Exclusive
	}
	return slices.SortedFunc(maps.Values(byKey), func(a, b *excerpt) int {
		switch {
		case a.isOwn && !b.isOwn:
			return -1
		case b.isOwn && !a.isOwn:
			return 1
		}
		return cmp.Or(cmp.Compare(b.time, a.time), cmp.Compare(a.function, b.function), cmp.Compare(a.file, b.file))
	})
}

// declaration returns the line that names a function, which may come a little before the first that has code.
func declaration(file *symbolize.SourceFile, name string, first int) int {
	const reach = 8
	word := strings.ToValidUTF8(name[strings.LastIndexAny(name, ".:")+1:], "")
	mention := regexp.MustCompile(`\b` + regexp.QuoteMeta(word) + ` ?[(<[]`)
	for number := first; number > first-reach; number-- {
		if mention.MatchString(file.Line(number)) {
			return number
		}
	}
	return first
}

// wholeFunction returns the numbers from a function's first line to its end. That may lie
// beyond the last line that ran, and is taken to be where the text is no further indented than at the start.
func wholeFunction(file *symbolize.SourceFile, first, last int) []int {
	indent := func(number int) int {
		return len(file.Line(number)) - len(strings.TrimLeft(file.Line(number), " "))
	}
	isInside := func(number int) bool {
		text := file.Line(number)
		return text == "" || text[0] == '#' || indent(number) > indent(first)
	}
	end := last
	for end < len(file.Lines) && isInside(end) {
		end++
	}
	if strings.HasPrefix(strings.TrimSpace(file.Line(end)), "}") {
		last = end
	}
	var numbers []int
	for number := max(first, 1); number <= min(last, len(file.Lines)); number++ {
		numbers = append(numbers, number)
	}
	return numbers
}

// annotationText returns each function's source under a heading.
func (r *Profile) annotationText() string {
	var texts []string
	for _, f := range r.Functions {
		heading := fmt.Sprintf("%s: %s, %s exclusive (%s%%), %s inclusive (%s%%)\n",
			words.Printable(f.title), f.about()+words.Count(f.Calls, "call"),
			r.cell(f.Exclusive), percentText(f.ExclusivePercent),
			r.cell(f.Inclusive), percentText(f.InclusivePercent))
		if f.withoutLine > 0 {
			heading += withoutLineText(f.withoutLine, r) + "\n"
		}
		if f.Source != nil {
			heading += "\n" + r.sourceTable(&f).String()
		}
		texts = append(texts, heading)
	}
	return strings.Join(texts, "\n")
}

func withoutLineText(time uint64, r *Profile) string {
	return fmt.Sprintf("Time with no line: %s (%s%%)",
		words.Time(time, r.Unit), percentText(words.Percent(time, r.Time)))
}

func (r *Profile) sourceTable(f *Function) *words.Table {
	const nameWidth, textWidth = 80, 200
	table := words.NewTable("rrrrrl", "EXCLUSIVE", "%", "COUNT", "CALLEES", "LINE", "SOURCE")
	var previous Line
	for i, line := range f.Source {
		if line.Function != previous.Function || line.File != previous.File {
			title := line.File
			if line.Function != f.Name {
				title = fmt.Sprintf("%s, inlined from %s", shorten(line.Function, nameWidth), line.File)
			}
			if line.problem != nil {
				title += fmt.Sprintf(" [%v]", line.problem)
			}
			if i > 0 {
				table.Add()
			}
			table.Add("", "", "", "", "", "-- "+title)
		}
		previous = line
		var exclusive, percent, count, callees string
		if line.Exclusive+line.Count > 0 {
			exclusive = r.cell(line.Exclusive)
			percent = percentText(line.ExclusivePercent)
			count = words.Number(line.Count)
		}
		if line.Callees > 0 {
			callees = r.cell(line.Callees)
		}
		table.Add(exclusive, percent, count, callees, strconv.Itoa(line.Line), clip(line.Text, textWidth))
	}
	return table
}
