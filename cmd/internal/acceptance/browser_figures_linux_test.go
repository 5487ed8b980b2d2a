//go:build browser

package acceptance

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

// busyLog writes a seeded log of three threads with more events and call paths than a page keeps. Bursts of short
// calls alternate with quiet times, so that only some are merged.
func busyLog(t *testing.T) string {
	t.Helper()
	random := rand.New(rand.NewPCG(35, 0))
	var log []byte
	var depths [3]int
	var cycle, thread int
	for i := range 700_000 {
		if random.IntN(50) == 0 {
			thread = random.IntN(len(depths))
		}
		cycle += random.IntN(4)
		if i%10_000 < 200 {
			cycle += random.IntN(1000)
		}
		line := fmt.Sprintf(`{"cycle": %d, "tid": %d, "event": `, cycle, thread+1)
		if depths[thread] > 1+random.IntN(16) {
			depths[thread]--
			log = fmt.Appendf(log, "%s\"exit\"}\n", line)
		} else {
			depths[thread]++
			log = fmt.Appendf(log, "%s\"enter\", \"name\": \"f%02d\"}\n", line, random.IntN(30))
		}
	}
	file := filepath.Join(t.TempDir(), "busy.jsonl")
	must(t, os.WriteFile(file, log, 0o666))
	return file
}

// dumpedCall is one of those that dump lists.
type dumpedCall struct {
	thread                    string
	depth, start, length, ran int
}

// dumpedCalls returns the name of each.
func dumpedCalls(t *testing.T, input string) map[dumpedCall]string {
	t.Helper()
	calls := map[dumpedCall]string{}
	stacks := map[string][][2]int{}
	var thread string
	for line := range strings.Lines(run(t, "emutrace", "dump", input).stdout) {
		fields := strings.Fields(line)
		if fields[0] == "==" {
			thread = strings.Join(fields[1:], " ")
			continue
		}
		wall, err := strconv.Atoi(fields[0])
		if err != nil {
			continue
		}
		cpu, err := strconv.Atoi(fields[1])
		must(t, err)
		if fields[2] == ">" {
			stacks[thread] = append(stacks[thread], [2]int{wall, cpu})
			continue
		}
		depth := len(stacks[thread])
		entry := stacks[thread][depth-1]
		stacks[thread] = stacks[thread][:depth-1]
		calls[dumpedCall{thread, depth, entry[0], wall - entry[0], cpu - entry[1]}] += " " + fields[3]
	}
	return calls
}

// audit compares a page with what the commands say of its input, and counts the figures that it could compare.
type audit struct {
	*tab
	input          string
	random         *rand.Rand
	length         int
	exact, guesses int
}

func TestEachFigureOfAPageIsTrueOrMarked(t *testing.T) {
	browser := startBrowser(t)
	for name, c := range map[string]struct {
		input      string
		hasGuesses bool
	}{
		"firmware":         {tasksRun(t), false},
		"with no switches": {convert(t, tasksRun(t)), true},
		"merged":           {busyLog(t), true},
	} {
		t.Run(name, func(t *testing.T) {
			a := audit{tab: newTab(t, browser), input: c.input, random: rand.New(rand.NewPCG(35, 1))}
			defer a.checkQuiet()
			a.open(pageOf(t, c.input))
			a.length = int(report(t, c.input).Duration)
			a.checkCalls(dumpedCalls(t, c.input))
			a.checkSums("")
			for range 8 {
				from, to := a.span()
				a.checkSums(fmt.Sprintf("range=%d_%d", from, to), "--from", fmt.Sprint(from), "--to", fmt.Sprint(to))
			}
			if a.exact < 100 || (a.guesses > 0) != c.hasGuesses {
				t.Errorf("%d figures were exact, and %d were marked", a.exact, a.guesses)
			}
		})
	}
}

// span is from a hundred ticks long to most of the trace.
func (a *audit) span() (from, to int) {
	length := 100 + a.random.IntN(a.length/2>>a.random.IntN(14))
	from = 1 + a.random.IntN(a.length-length-1)
	return from, from + length
}

var callReading = regexp.MustCompile(`^(\d+) \w+ at (\d+)(?: \(ran (\d+) \w+\))?: (\w+)`)

func (a *audit) checkCalls(calls map[dumpedCall]string) {
	for range 20 {
		from, to := a.span()
		a.goTo(fmt.Sprintf("#threads=%d&visible=%d_%d", a.random.IntN(3), from, to))
		thread, _, _ := strings.Cut(evaluate[string](a.tab, `one("#thread :checked").text`), ":")
		firstRow := evaluate[float64](a.tab, `drawn().includes("Processor") ? 87 : 49`)
		for range 6 {
			depth := 1 + a.random.IntN(6)
			status := a.hover(a.at(timelineCanvas, 0.01+0.98*a.random.Float64(), firstRow+float64(depth-1)*rowHeight))
			parts := callReading.FindStringSubmatch(strings.ReplaceAll(status, ",", ""))
			if parts == nil {
				a.guesses += strings.Count(status, "~")
				continue
			}
			call := dumpedCall{thread: thread, depth: depth}
			_, err := fmt.Sscan(parts[1]+" "+parts[2]+" "+parts[3]+" "+parts[1], &call.length, &call.start, &call.ran)
			must(a.t, err)
			if !strings.Contains(calls[call], parts[4]) {
				a.t.Errorf("%s has no call of %s at depth %d", thread, status, depth)
			}
			a.exact++
		}
	}
}

// checkSums looks at the table, at one function's callers and its share, and at the bottom-up tree.
func (a *audit) checkSums(fragment string, flags ...string) {
	if a.random.IntN(3) == 0 && fragment != "" {
		fragment += "&clock=wall"
		flags = append(flags, "--clock", "wall")
	}
	a.goTo("#view=bottom-up&" + fragment)
	whole := report(a.t, a.input, flags...)
	var rows, roots []string
	for _, f := range whole.Functions {
		rows = append(rows, fmt.Sprintf("%s %d %d %d", f.Name, f.Exclusive, f.Inclusive, f.Calls))
		if f.Exclusive > 0 {
			roots = append(roots, fmt.Sprintf("%s %d", f.Name, f.Exclusive))
		}
	}
	a.checkRows("#functions tbody tr", rows)
	a.checkRows("#bottom-up tbody tr", roots)

	a.focus("#bottom-up tbody tr")
	steps := a.random.IntN(int(evaluate[float64](a.tab, `all("#bottom-up tbody tr").length`)))
	a.press(strings.Repeat(kb.ArrowDown, steps) + kb.Enter)
	name := evaluate[string](a.tab, `one("#chosen").textContent`)
	if !slices.ContainsFunc(rows, func(row string) bool { return strings.HasPrefix(row, name+" ") }) {
		a.t.Fatalf("%s: the report lacks %q", fragment, name)
	}
	f := report(a.t, a.input, append(flags, "--callers", name)...).Functions[0]
	var callers, branches []string
	for _, caller := range f.Callers {
		callers = append(callers, fmt.Sprintf("%s %d %d", caller.Name, caller.Inclusive, caller.Calls))
		if caller.Exclusive > 0 {
			branches = append(branches, fmt.Sprintf("%s %d", caller.Name, caller.Exclusive))
		}
	}
	a.checkRows("#callers tbody tr", callers)
	a.checkRows(`#bottom-up [aria-level="2"]`, branches)
}

// checkRows wants each row to be one of some, or marked. If none is marked, none may be missing.
func (a *audit) checkRows(selector string, want []string) {
	a.t.Helper()
	shown := int(evaluate[float64](a.tab, fmt.Sprintf(`all(%q).length`, selector)))
	unmarked := evaluate[[]string](a.tab, fmt.Sprintf(`unmarkedRows(%q)`, selector))
	isSaid := evaluate[string](a.tab, `String(one("#approximate").checkVisibility())`) == "true"
	isFalse := func(row string) bool { return !slices.Contains(want, row) }
	if slices.ContainsFunc(unmarked, isFalse) || shown != len(want) && !isSaid {
		a.t.Errorf("at %s, %s has %q, want %q", evaluate[string](a.tab, `location.hash`), selector, unmarked, want)
	}
	a.exact += len(unmarked)
	a.guesses += shown - len(unmarked)
}
