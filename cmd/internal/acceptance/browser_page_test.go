//go:build browser

package acceptance

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

const (
	timelineCanvas = "#timeline canvas"
	flameCanvas    = "#flame canvas"
	firstRow       = "#functions tbody tr:first-child"
	longName       = "com.example.some.very.deeply.nested.packages.of.an.application.with.more.parts.Basket.checkout"
)

// The middles of the timeline's ruler and second row of calls, and the height of a row, in pixels.
const onRuler, onSecondRow, rowHeight = 10, 67, 18

// eventLog writes a log from steps such as "0 main", which enters a function, and "9", which leaves one.
func eventLog(t testing.TB, steps ...string) string {
	t.Helper()
	var lines []byte
	for _, step := range steps {
		cycle, name, enters := strings.Cut(step, " ")
		if enters {
			lines = fmt.Appendf(lines, `{"cycle": %s, "event": "enter", "name": %q}`+"\n", cycle, name)
		} else {
			lines = fmt.Appendf(lines, `{"cycle": %s, "event": "exit"}`+"\n", cycle)
		}
	}
	file := filepath.Join(t.TempDir(), "steps.jsonl")
	must(t, os.WriteFile(file, lines, 0o666))
	return file
}

func TestPage(t *testing.T) {
	browser := startBrowser(t)
	shop := pageOf(t, sample("shop"))
	small := pageOf(t, eventLog(t, "0 main", "0 parse", "200", "200 render", "300 paint", "600", "800",
		"800 parse", "850", "900 "+longName, "1000", "1000"))
	// A stack of 3,000 frames, with two calls at its end that are far thinner than a pixel.
	deepSteps := slices.Concat([]string{"0 main"}, slices.Repeat([]string{"0 recurse"}, 3000),
		[]string{"10 needle1", "12", "50000 needle2", "50001"}, slices.Repeat([]string{"100000"}, 3001))
	deep := pageOf(t, eventLog(t, deepSteps...))
	for _, c := range []struct {
		name, url string
		drive     func(*tab)
	}{
		{"timeline by mouse", small, timelineByMouse},
		{"timeline by keys", small, timelineByKeys},
		{"timeline by touch", small, timelineByTouch},
		{"flame graph", small + "#view=flame", flameZoomsAndStepsBack},
		{"bottom-up", small + "#view=bottom-up", bottomUpOpensCallers},
		{"table, callers and callees", small, tableLeadsToRelatives},
		{"a row marks the graph", small, rowMarksTheGraph},
		{"long names", small + "#view=flame", longNamesKeepTheirEnd},
		{"search in a deep stack", deep, searchReachesThinFrames},
		{"search in a folded lane", shop, searchUnfoldsALane},
		{"link into a deep stack", deep + "#view=flame", linkShowsADeepZoom},
		{"sorting", shop, sortsFromTheTop},
		{"the cursor", small, cursorReadsOutCalls},
		{"the status line", shop, statusFollowsTheView},
		{"back undoes a zoom", shop, backUndoesOneGesture},
		{"keys of a tree", small + "#view=bottom-up", bottomUpHasTheKeysOfATree},
		{"focus after Enter", small, enterKeepsTheFocus},
		{"the share of a search", small, searchGivesItsShare},
		{"no source lines", small, saysThatThereAreNoLines},
		{"figures", shop, figuresAreTheReports},
		{"one thread", shop, headerDescribesOneThread},
		{"back, reload and links", shop, urlHoldsTheView},
		{"narrow screen", shop, fitsAPhone},
		{"tab stops", shop + "#func=1", hasFewTabStops},
		{"contrast", shop + "#func=1&threads=0&range=1000_2000000", hasContrast},
		{"hprof", pageOf(t, convert(t, sample("calls"), "--format", "hprof")), saysWhyItHasNoTimeline},
		{"hostile names", pageOf(t, sample("hostile.jsonl")), namesStayText},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := newTab(t, browser)
			defer b.checkQuiet()
			b.open(c.url)
			c.drive(b)
		})
	}
}

func timelineByMouse(b *tab) {
	b.clickAt(b.at(timelineCanvas, 0.5, onSecondRow), 1)
	b.shows("#chosen", "render")
	b.shows("#status", "600 cycles at 200")
	// The protocol wants both distances, and a zero would be left out.
	wheel := input.DispatchMouseEventParams{Type: "mouseWheel", DeltaX: 1, DeltaY: -231}
	b.mouse(b.at(timelineCanvas, 0.5, 200), wheel)
	b.is(`span("visible")`, "250,750")
	b.drag(b.at(timelineCanvas, 0.5, 200), b.at(timelineCanvas, 0.3, 200))
	b.is(`span("visible")`, "350,850")
	b.drag(b.at(timelineCanvas, 0.7, onRuler), b.at(timelineCanvas, 0.1, onRuler))
	b.is(`span("range")`, "400,700")
	b.is(`figures("#functions").map(row => row.split(" ")[0])`, "main,paint,render")
	b.click("#range")
	b.click("#fit")
	b.is(`field("range") + field("visible")`, "")
	b.clickAt(b.at(timelineCanvas, 0.1, onSecondRow), 2)
	b.is(`span("visible")`, "0,220")
}

func timelineByKeys(b *tab) {
	b.focus("#timeline")
	b.press("++" + kb.ArrowRight + kb.ArrowRight + kb.ArrowLeft + kb.Enter)
	b.is(`[field("visible"), field("range")]`, "425_675,425_675")
	b.press(kb.Escape)
	b.is(`[field("visible"), field("range")]`, "425_675,")
	b.press(kb.Escape)
	b.is(`field("visible")`, "300_800")
	b.press("-")
	b.is(`field("visible")`, "")
}

func timelineByTouch(b *tab) {
	b.do(chromedp.EmulateViewport(1400, 1000, chromedp.EmulateTouch))
	at := func(across float64) spot { return b.at(timelineCanvas, across, 200) }
	ruler := func(across float64) spot { return b.at(timelineCanvas, across, onRuler) }
	b.swipe([]spot{at(0.4), at(0.6)}, []spot{at(0.3), at(0.7)})
	b.is(`span("visible")`, "250,750")
	b.swipe([]spot{at(0.5)}, []spot{at(0.7)})
	b.is(`span("visible")`, "150,650")
	b.swipe([]spot{ruler(0.1)}, []spot{ruler(0.5)})
	b.is(`span("range")`, "200,400")

	// A gesture that the system takes over selects nothing.
	b.touch("touchStart", ruler(0.6))
	b.touch("touchMove", ruler(0.9))
	b.touch("touchCancel")
	evaluate[string](b, `nextFrame().then(String)`)
	b.is(`span("range")`, "200,400")
}

func flameZoomsAndStepsBack(b *tab) {
	b.shows("#flame-help", "Sorted by size, not by time")
	b.clickAt(b.at(flameCanvas, 0.5, 2.5*rowHeight), 2)
	b.shows("#status", "600 cycles (60.0%), 1 call: render")
	b.is(`drawn().slice(0, -1)`, "main,render,paint")
	b.press(kb.ArrowDown + kb.Enter)
	b.shows("#chosen", "paint")
	b.is(`field("zoom").split("_").length`, "2")
	b.press(kb.Escape)
	b.is(`drawn().slice(0, -1)`, "main,render,paint")
	b.press(kb.Escape + kb.ArrowUp + kb.ArrowRight)
	b.draws("parse")
	b.shows("#status", "250 cycles (25.0%), 2 calls: parse")
}

func bottomUpOpensCallers(b *tab) {
	b.click("#bottom-up tbody tr:nth-child(3)")
	b.shows(`#bottom-up [aria-level="1"][aria-expanded="true"]`, "parse250")
	b.shows(`#bottom-up [aria-level="2"]`, "main250")
	b.shows("#chosen", "parse")
	b.press(kb.ArrowLeft)
	b.is(`all('#bottom-up [aria-level="2"]').length`, "0")
}

func tableLeadsToRelatives(b *tab) {
	b.click(`th[data-sort="calls"]`)
	b.shows(firstRow, "parse")
	b.click(`th[data-sort="total"]`)
	b.click(firstRow)
	b.press(kb.ArrowDown + kb.Enter)
	b.is(`[figures("#callers"), figures("#callees")]`, "main 600 1,paint 300 1")
	b.click("#callees tbody tr")
	b.is(`[figures("#callers"), figures("#callees")]`, "render 300 1,")
	b.clickAt(b.at(timelineCanvas, 0.5, 250), 1)
	b.shows("#chosen", "No function is selected")
	b.is(`figures("#callers")`, "")
}

func rowMarksTheGraph(b *tab) {
	url := b.opened[0]
	for _, view := range []string{"#view=flame", "#view=timeline", "#visible=0_100"} {
		b.open(url + view)
		b.is(`hasMark()`, "false")
		b.click(firstRow)
		b.holds(`hasMark()`)
	}
}

func longNamesKeepTheirEnd(b *tab) {
	b.draws("Basket.checkout")
	b.do(chromedp.EmulateViewport(390, 800))
	b.holds(`all("#functions .scope").some(part => part.scrollWidth > part.clientWidth)`)
	b.is(`all("#functions .own").some(part => part.scrollWidth > part.clientWidth)`, "false")
}

func (b *tab) search(text string) {
	b.t.Helper()
	b.focus("#search")
	b.press(text + kb.Enter)
}

func searchReachesThinFrames(b *tab) {
	b.search("NEEDLE")
	b.shows("#matches", "1 of 2 calls")
	b.draws("needle1")
	b.click("#next")
	b.draws("needle2")
	b.click("#previous")
	b.draws("needle1")

	b.click(`[value="flame"]`)
	b.is(`hasMark()`, "false")
	b.click("#next")
	b.shows("#matches", "1 of 2 frames")
	b.holds(`hasMark() && one("#flame").scrollTop > 2900 * 18`)
	b.click("#previous")
	b.shows("#chosen", "needle2")

	b.open(b.opened[0])
	b.click(firstRow)
	b.shows("#chosen-facts", "3,000 calls")
	b.is(`largestShare()`, "100")
}

func searchUnfoldsALane(b *tab) {
	b.search("Shop.fib")
	b.press(strings.Repeat(kb.Enter, 8))
	b.shows("#matches", "9 of 465 calls")
	b.draws("Shop.fib")
	b.press(kb.Escape)
	b.search("Character.<clinit>")
	b.draws("Character.<clinit>")
}

func linkShowsADeepZoom(b *tab) {
	b.search("needle2")
	b.focus("#flame")
	b.press(kb.Enter)
	b.draws("needle2")
	b.open(evaluate[string](b, `location.href`))
	b.draws("needle2")
}

// agreesWithReport compares every row of the table with the report that some flags give.
func (b *tab) agreesWithReport(flags ...string) {
	b.t.Helper()
	var rows []string
	for _, f := range report(b.t, sample("shop"), flags...).Functions {
		rows = append(rows, fmt.Sprintf("%s %d %d %d", f.Name, f.Exclusive, f.Inclusive, f.Calls))
	}
	want, err := json.Marshal(rows)
	must(b.t, err)
	b.is(`figures("#functions").length`, fmt.Sprint(len(rows)))
	b.is(fmt.Sprintf(`[...new Set(%s).difference(new Set(figures("#functions")))]`, want), "")
}

func figuresAreTheReports(b *tab) {
	b.agreesWithReport()
	b.focus("#clock")
	b.press(kb.ArrowDown)
	b.shows("#summary", "Wall time")
	b.agreesWithReport("--clock", "wall")
	b.open(b.opened[0] + "#range=1000000_3000000")
	b.agreesWithReport("--from", "1000000", "--to", "3000000")
	b.open(b.opened[0] + "#range=1000000_3000000&clock=wall")
	b.agreesWithReport("--from", "1000000", "--to", "3000000", "--clock", "wall")
}

func headerDescribesOneThread(b *tab) {
	b.is(`document.title`, "shop · emutrace")
	b.click(`#threads [title^="clerk-1"]`)
	b.shows("#thread :checked", "clerk-1")
	b.draws("clerk-1")
	b.agreesWithReport("-i", "thread:clerk-1")
	clerk := report(b.t, sample("shop"), "-i", "thread:clerk-1")
	b.is(`all("#summary dd").slice(0, 5).map(e => e.textContent.replace(/\D/g, "")).toSpliced(1, 1)`,
		fmt.Sprintf("%d,%d,%d,1", clerk.Time, clerk.Calls, len(clerk.Functions)))
	b.is(`Math.round(all("#legend li").reduce((sum, e) => sum + parseFloat(e.textContent.split(" ").at(-1)), 0))`,
		"100")
	b.shows(firstRow, fmt.Sprintf("%.1f%%", 100*float64(clerk.Functions[0].Exclusive)/float64(clerk.Time)))
}

func urlHoldsTheView(b *tab) {
	const view = `[drawn(), one("#summary").innerText, one("#chosen").innerText, one("#thread").value].join()`
	b.draws("clerk-1")
	first := evaluate[string](b, view)
	b.click(`#threads button`)
	b.click(`[value="flame"]`)
	b.clickAt(b.at(flameCanvas, 0.1, 3.5*rowHeight), 2)
	b.holds(`field("zoom") !== ""`)
	zoomed, link := evaluate[string](b, view), evaluate[string](b, `location.href`)
	b.do(chromedp.Reload())
	b.awaitPage()
	b.is(view, zoomed)
	evaluate[string](b, `history.go(-3), ""`)
	b.is(view, first)
	b.open(link)
	b.is(view, zoomed)
	b.open(b.opened[0] + "#view=x&threads=99&func=-7&range=9_1&zoom=1e9&clock=sun")
	b.is(view, first)
}

func fitsAPhone(b *tab) {
	b.do(chromedp.EmulateViewport(390, 800))
	b.click(firstRow)
	for _, view := range []string{"timeline", "flame", "bottom-up"} {
		b.click(fmt.Sprintf("[value=%q]", view))
		b.is(fmt.Sprintf(`[one("#%s-view").hidden, isCut(one("html"))]`, view), "false,false")
	}
	b.focus(`#bottom-up [tabindex="0"]`)
	b.press("*")
	b.holds(`all('#bottom-up [aria-level="9"]').length > 0`)
	b.is(
		`[...all("#bottom-up [aria-level]").slice(0, 30).map((row) => row.querySelector(".own")),
			...all(".number")].filter(isCut)`,
		"",
	)
	for _, sort := range []string{"name", "self", "self-share", "total", "total-share", "calls"} {
		b.click(fmt.Sprintf("[data-sort=%q]", sort))
		b.is(`one("[aria-sort]").dataset.sort`, sort)
	}
	b.click(`[value="flame"]`)
	evaluate[string](b, `scrollTo(0, 0), ""`)
	b.clickAt(b.at(flameCanvas, 0.1, 1.5*rowHeight), 1)
	b.shows("#status", "call")
	b.holds(`isOnScreen("#status")`)
}

func sortsFromTheTop(b *tab) {
	const sorted = `[one("[aria-sort]").textContent, one("[aria-sort]").ariaSort, one("#functions").parentElement.scrollTop]`
	b.click(firstRow)
	evaluate[string](b, `one("#functions").parentElement.scrollTop = 900, ""`)
	b.click(`th[data-sort="total-share"]`)
	b.is(sorted, "Incl. %,descending,0")
	b.click(`th[data-sort="total-share"]`)
	b.is(sorted, "Incl. %,ascending,0")
	b.shows(firstRow+" .share", "0.0%|0.0%")
	b.click(`th[data-sort="name"]`)
	b.is(sorted, "Function,ascending,0")
	b.holds(`all("#functions .name").map((name) => name.textContent).every((name, i, names) =>
		i === 0 || names[i - 1].localeCompare(name, "en", { numeric: true }) <= 0)`)
}

func cursorReadsOutCalls(b *tab) {
	b.focus("#timeline")
	for _, step := range [][2]string{
		{kb.ArrowDown, "1,000 cycles at 0: main"},
		{kb.ArrowDown, "600 cycles at 200: render"},
		{kb.ArrowDown, "300 cycles at 300: paint"},
		{kb.ArrowUp + kb.ArrowRight, "50 cycles at 800: parse"},
		{kb.ArrowLeft + kb.ArrowLeft, "200 cycles at 0: parse"},
		{kb.Escape, "In view: 1 thread, for 1,000 cycles"},
	} {
		b.press(step[0])
		b.shows("#status", step[1])
	}
	b.press(kb.ArrowDown + kb.ArrowDown + kb.Enter)
	b.is(`field("range")`, "200_800")
}

func statusFollowsTheView(b *tab) {
	b.click(`#threads button`)
	b.focus("#timeline")
	b.press(kb.ArrowDown)
	b.shows("#status", "cycles at")
	b.click(`#threads button:nth-child(2)`)
	b.shows("#status", "In view: ")
	whole := evaluate[string](b, `one("#status").textContent`)
	b.focus("#timeline")
	b.press("+")
	b.holds(fmt.Sprintf(`one("#status").textContent !== %q`, whole))
	b.back()
	b.shows("#status", whole)

	b.click(`[value="flame"]`)
	b.focus("#flame")
	b.press(kb.ArrowDown + kb.Enter)
	b.shows("#status", "1 call: ")
	b.click(`#threads button:nth-child(3)`)
	b.holds(`one("#status").textContent.includes("(100.0%)")`)
}

func backUndoesOneGesture(b *tab) {
	b.click(`#threads button`)
	b.drag(b.at(timelineCanvas, 0.5, onRuler), b.at(timelineCanvas, 0.6, onRuler))
	b.click("#range")
	for range 3 {
		b.mouse(b.at(timelineCanvas, 0.5, 200), input.DispatchMouseEventParams{Type: "mouseWheel", DeltaX: 1, DeltaY: -100})
	}
	b.holds(`field("visible") !== ""`)
	b.click("#zoom-in")
	b.back()
	b.holds(`field("visible") !== ""`)
	b.back()
	b.is(`location.hash`, "#threads=0")
}

func bottomUpHasTheKeysOfATree(b *tab) {
	const focused = `[document.activeElement.ariaLevel, document.activeElement.cells[0].title.trim(),
		document.activeElement.ariaExpanded]`
	b.focus(`#bottom-up [tabindex="0"]`)
	for _, step := range [][2]string{
		{kb.ArrowRight, "1,render,true"},
		{kb.ArrowRight, "2,main,"},
		{kb.ArrowLeft, "1,render,true"},
		{kb.ArrowLeft, "1,render,false"},
		{kb.ArrowDown + "*" + kb.ArrowDown, "2,render,true"},
		{kb.End, "1,main,"},
		{kb.Home, "1,render,false"},
	} {
		b.press(step[0])
		b.is(focused, step[1])
	}
}

func enterKeepsTheFocus(b *tab) {
	b.open(b.opened[0] + "#range=100_700")
	b.click(firstRow)
	for _, control := range []string{"#callers tbody tr", "#callees tbody tr", "#range"} {
		b.focus(control)
		b.press(kb.Enter)
		b.holds(`document.activeElement !== document.body && document.activeElement.checkVisibility()`)
	}
}

func searchGivesItsShare(b *tab) {
	// It finds render, parse and the long name. Nothing is counted again for paint, which is under render.
	for query, want := range map[string]string{"r": "95.0% in 3 functions", "n": "100.0% in 4 functions"} {
		for _, view := range []string{"timeline", "flame", "bottom-up"} {
			b.goTo("#view=" + view + "&query=" + query)
			b.shows("#matches", want)
		}
	}
}

func saysThatThereAreNoLines(b *tab) {
	b.click(firstRow)
	b.shows("#hottest", "No source lines")
	b.holds(`isOnScreen("#hottest")`)
}

func hasFewTabStops(b *tab) {
	const mostStops = 15
	for range mostStops {
		b.press(kb.Tab)
		if evaluate[string](b, `document.activeElement.closest("#details")?.id ?? ""`) != "" {
			return
		}
	}
	b.t.Errorf("%d presses of Tab do not reach the last pane", mostStops)
}

func hasContrast(b *tab) {
	b.click(firstRow)
	for _, scheme := range []string{"light", "dark"} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		must(b.t, err)
		b.is(`colour("paper")[0] < 128`, fmt.Sprint(scheme == "dark"))
		b.is(`faintTexts()`, "")
	}
}

func saysWhyItHasNoTimeline(b *tab) {
	b.draws("All: ")
	b.click(`[value="timeline"]`)
	b.holds(`document.body.innerText.includes("so it has no timeline") && !shownCanvas()`)
}

func namesStayText(b *tab) {
	b.draws(`</title><b>"main";`)
	b.draws("<!--<script>")
	b.search("img")
	b.shows("#chosen", "</script><img src=x>")
	b.shows("#functions", "</script><img src=x>")
	b.is(`all("img, b").length`, "0")
}

func TestPageOfAChange(t *testing.T) {
	base := eventLog(t, "0 main", "0 parse", "200", "200 lookUp", "300", "400")
	slower := eventLog(t, "0 main", "0 parse", "700", "800")
	b := newTab(t, startBrowser(t))
	defer b.checkQuiet()
	b.open(pageOf(t, slower, "--diff", base))
	b.shows("#causes li", "parse")
	b.shows("#frames .grew", "parse")
	b.shows("#frames .gone", "lookUp")
	b.search("look")
	b.is(`all("#both-sides tbody tr").length`, "1")
}

// BenchmarkPageOfALargeTrace's targets are 5 MB, 2 s until the page is interactive, and 50 ms for a redraw.
func BenchmarkPageOfALargeTrace(bench *testing.B) {
	url := pageOf(bench, recording(bench, "work-large"), symbolsOf(bench, "work-large")...)
	b := newTab(bench, startBrowser(bench))
	defer b.checkQuiet()
	_, err := chromedp.Call(b.ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{
		Source: `window.ready = new Promise((resolve) => new MutationObserver(() =>
			requestAnimationFrame(() => setTimeout(() => resolve(performance.now())))
		).observe(document, { subtree: true, attributeFilter: ["data-ready"] }))`,
	})
	must(bench, err)
	redraw := func(threads string) {
		times := evaluate[[]float64](b, `timeRedraws()`)
		bench.ReportMetric(times[0], "ms/redraw-"+threads)
		bench.ReportMetric(times[1], "ms/worst-redraw-"+threads)
	}
	for bench.Loop() {
		b.open(url)
		bench.ReportMetric(evaluate[float64](b, `window.ready`), "ms/load")
		redraw("all")
		b.click("#threads button")
		redraw("one")
	}
	bench.ReportMetric(float64(len(read(bench, strings.TrimPrefix(url, "file://"))))/1e6, "MB")
}
