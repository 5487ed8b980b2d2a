//go:build browser

// These tests are behind a tag, as their dependencies take long to compile.

package acceptance

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

func startBrowser(t testing.TB) context.Context {
	t.Helper()
	need(t, "chromium")
	ctx, stopTimer := context.WithTimeout(context.WithoutCancel(t.Context()), 5*time.Minute)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"), chromedp.NoSandbox, chromedp.WindowSize(1400, 1000))...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() { closeTab(); stopBrowser(); stopTimer() })
	must(t, chromedp.Do(ctx, chromedp.Navigate("about:blank")))
	return ctx
}

// tab is a page in Chromium, and all that it has complained of or asked for.
type tab struct {
	t   testing.TB
	ctx context.Context

	mu                         sync.Mutex
	problems, requests, opened []string
}

func newTab(t testing.TB, browser context.Context) *tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(browser)
	t.Cleanup(closeTab)
	b := &tab{t: t, ctx: ctx}
	must(t, chromedp.Listen(ctx, func(happened any) {
		b.mu.Lock()
		defer b.mu.Unlock()
		switch e := happened.(type) {
		case *network.EventRequestWillBeSent:
			b.requests = append(b.requests, e.Request.URL)
		case *runtime.EventExceptionThrown:
			b.problems = append(b.problems, fmt.Sprintf("%+v", e.ExceptionDetails.Exception))
		case *runtime.EventConsoleAPICalled:
			b.problems = append(b.problems, "console."+string(e.Type))
		case *log.EventEntryAdded:
			b.problems = append(b.problems, e.Entry.Text)
		}
	}))
	b.do(chromedp.EmulateViewport(1400, 1000))
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

func evaluate[T string | float64 | []float64 | []string](b *tab, script string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	must(b.t, err)
	return value
}

// open loads a page afresh, and gives it the functions of testdata/probes.js.
func (b *tab) open(url string) {
	b.t.Helper()
	file, _, _ := strings.Cut(url, "#")
	if slices.Contains(b.opened, file) {
		b.do(chromedp.Navigate("about:blank"))
	}
	b.opened = append(b.opened, file)
	b.do(chromedp.Navigate(url))
	b.awaitPage()
}

func (b *tab) awaitPage() {
	b.t.Helper()
	b.is(`document.body.dataset.ready`, "true")
	evaluate[string](b, string(read(b.t, "testdata/probes.js"))+`;""`)
}

// await waits for an expression's value, as text, to be accepted.
func (b *tab) await(expression, want string, accepts func(got, want string) bool) {
	b.t.Helper()
	var got string
	for range 150 {
		got = evaluate[string](b, "String("+expression+")")
		if accepts(got, want) {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
	b.t.Fatalf("%.200s is %.600q, want %.600q", expression, got, want)
}

func (b *tab) is(expression, want string) {
	b.t.Helper()
	b.await(expression, want, func(got, want string) bool { return got == want })
}

func (b *tab) holds(condition string) {
	b.t.Helper()
	b.is(condition, "true")
}

// shows waits for the texts of the elements that a selector finds, joined by "|", to contain a text.
func (b *tab) shows(selector, want string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent).join("|")`, selector),
		want, strings.Contains)
}

// draws waits for a text to be written on the canvas that is shown.
func (b *tab) draws(text string) {
	b.t.Helper()
	b.await(`drawn().join("|")`, text, strings.Contains)
}

func (b *tab) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

func (b *tab) focus(selector string) {
	b.t.Helper()
	evaluate[string](b, fmt.Sprintf(`document.querySelector(%q).focus(), ""`, selector))
}

// goTo changes the URL's fragment, as following a link does.
func (b *tab) goTo(fragment string) {
	b.t.Helper()
	evaluate[string](b, fmt.Sprintf(`navigate(() => (location.hash = %q))`, fragment))
}

func (b *tab) back() {
	b.t.Helper()
	evaluate[string](b, `navigate(() => history.back())`)
}

// hover returns what the status line says of a spot.
func (b *tab) hover(at spot) string {
	b.t.Helper()
	b.mouse(at, input.DispatchMouseEventParams{Type: "mouseMoved"})
	return evaluate[string](b, `one("#status").textContent`)
}

type spot struct{ x, y float64 }

// at is a place in an element: a fraction of its width across, and some pixels down.
func (b *tab) at(selector string, across, down float64) spot {
	b.t.Helper()
	place := evaluate[[]float64](b, fmt.Sprintf(`place(%q, %g, %g)`, selector, across, down))
	return spot{place[0], place[1]}
}

func (b *tab) mouse(at spot, event input.DispatchMouseEventParams) {
	b.t.Helper()
	event.X, event.Y = at.x, at.y
	_, err := chromedp.Call(b.ctx, input.DispatchMouseEvent, event)
	must(b.t, err)
}

func (b *tab) clickAt(at spot, times int64) {
	b.t.Helper()
	for count := range times {
		b.mouse(at, input.DispatchMouseEventParams{Type: "mousePressed", Button: "left", ClickCount: count + 1})
		b.mouse(at, input.DispatchMouseEventParams{Type: "mouseReleased", Button: "left", ClickCount: count + 1})
	}
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.clickAt(b.at(selector, 0.5, 8), 1)
}

func (b *tab) drag(from, to spot) {
	b.t.Helper()
	b.mouse(from, input.DispatchMouseEventParams{Type: "mousePressed", Button: "left", ClickCount: 1})
	b.mouse(to, input.DispatchMouseEventParams{Type: "mouseMoved", Button: "left", Buttons: 1})
	b.mouse(to, input.DispatchMouseEventParams{Type: "mouseReleased", Button: "left", ClickCount: 1})
}

func (b *tab) touch(phase input.DispatchTouchEventType, fingers ...spot) {
	b.t.Helper()
	points := []*input.TouchPoint{}
	for i, finger := range fingers {
		id := float64(i)
		points = append(points, &input.TouchPoint{X: finger.x, Y: finger.y, ID: &id})
	}
	_, err := chromedp.Call(b.ctx, input.DispatchTouchEvent,
		input.DispatchTouchEventParams{Type: phase, TouchPoints: points})
	must(b.t, err)
}

func (b *tab) swipe(from, to []spot) {
	b.t.Helper()
	b.touch("touchStart", from...)
	b.touch("touchMove", to...)
	b.touch("touchEnd")
}

func (b *tab) checkQuiet() {
	b.t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	others := slices.DeleteFunc(b.requests, func(url string) bool { return slices.Contains(b.opened, url) })
	if len(b.problems) > 0 || len(others) > 0 {
		b.t.Errorf("problems: %q\nrequests: %q", b.problems, others)
	}
}

func pageOf(t testing.TB, trace string, flags ...string) (url string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "page.html")
	run(t, "emutrace", append([]string{"convert", trace, "-o", file}, flags...)...)
	return "file://" + file
}

func TestSpeedscopeValidatesAndOpensOurs(t *testing.T) {
	need(t, "speedscope")
	command, _ := exec.LookPath("speedscope")
	command, err := filepath.EvalSymlinks(command)
	must(t, err)
	release := filepath.Join(command, "../../dist/release")
	schema, err := jsonschema.NewCompiler().Compile(filepath.Join(release, "file-format-schema.json"))
	must(t, err)
	browser := startBrowser(t)
	for trace, firstThread := range map[string]string{
		sample("shop"):          "clerk-1 (pid 41)",
		sample("hostile.jsonl"): `</title><b>"main";`,
		convert(t, sample("calls"), "--format", "hprof"): "calls-arm (pid 27)",
	} {
		file := read(t, convert(t, trace, "--format", "speedscope"))
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(file))
		must(t, err)
		must(t, schema.Validate(value))
		// This is how speedscope's own command hands over a file.
		loader := filepath.Join(t.TempDir(), "profile.js")
		must(t, os.WriteFile(loader, fmt.Appendf(nil, "speedscope.loadFileFromBase64('ours.speedscope.json', %q)",
			base64.StdEncoding.EncodeToString(file)), 0o666))
		b := newTab(t, browser)
		b.do(chromedp.Navigate("file://" + release + "/index.html#localProfilePath=" + loader))
		b.shows("body", firstThread)
	}
}
