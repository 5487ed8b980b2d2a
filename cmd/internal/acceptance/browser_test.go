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

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// tab is a page in Chromium, and all that it has complained of or asked for.
type tab struct {
	t   *testing.T
	ctx context.Context

	mu                 sync.Mutex
	problems, requests []string
}

func browse(t *testing.T, url string) *tab {
	t.Helper()
	need(t, "chromium")
	ctx, stopTimer := context.WithTimeout(context.WithoutCancel(t.Context()), 2*time.Minute)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"), chromedp.NoSandbox, chromedp.WindowSize(1400, 1000))...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() { closeTab(); stopBrowser(); stopTimer() })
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
	b.do(chromedp.Navigate(url))
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

// shows waits for the texts of the elements that a selector finds, joined by "|", to start so.
func (b *tab) shows(selector, want string) {
	b.t.Helper()
	texts := fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent).join("|")`, selector)
	var got string
	for range 200 {
		var err error
		got, err = chromedp.Run(b.ctx, chromedp.Evaluate[string](texts))
		if err != nil || strings.HasPrefix(got, want) {
			must(b.t, err)
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
	b.t.Fatalf("%s shows %.300q, want %q; %q", selector, got, want, b.problems)
}

func (b *tab) checkQuiet(url string) {
	b.t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.problems) > 0 || !slices.Equal(b.requests, []string{url}) {
		b.t.Errorf("problems: %q\nrequests: %q", b.problems, b.requests)
	}
}

func pageOf(t *testing.T, input string, flags ...string) (url string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "page.html")
	run(t, "emutrace", append([]string{"convert", input, "-o", file}, flags...)...)
	if size := len(read(t, file)); size > 5e6 {
		t.Errorf("the page has %d bytes", size)
	}
	return "file://" + file
}

func TestPageZoomsSearchesAndSorts(t *testing.T) {
	url := pageOf(t, sample("shop"), "--frames", "java")
	b := browse(t, url)
	const firstRow, widest = "#functions tbody tr:first-child span", ".frame.outer, .frame.cursor"
	b.shows(firstRow, "java.lang.Character.<clinit>")

	b.do(chromedp.Click(`//div[@id="frames"]/div[.="demo.shop.Shop.day()V"]`))
	b.shows(widest, "demo.shop.Shop.main([Ljava/lang/String;)V|dalvikvm (pid 35)|All threads|demo.shop.Shop.day()V")
	b.shows("#callers span", "demo.shop.Shop.main")
	b.do(chromedp.KeyEvent(kb.ArrowDown + kb.Enter))
	b.shows("#chosen", "demo.shop.Shop.fib(I)I")
	b.do(chromedp.KeyEvent(kb.Escape + kb.ArrowDown + kb.ArrowRight))
	b.shows("#status", "dalvikvm (pid 35)")

	b.do(chromedp.Click(`//th/button[.="Calls"]`))
	b.shows("#functions tbody tr:first-child td", "demo.shop.Shop.fib(I)IShop.java|465")
	b.do(chromedp.Click(`//th/button[.="Function"]`))
	b.shows(firstRow, "dalvik.")

	b.do(chromedp.KeyEvent("/" + kb.Backspace + "FIB")) // chromedp types a key even if the page has taken it
	b.shows("#matches", "1 function, ")
	b.shows(".frame.match", "demo.shop.Shop.fib(I)I|")
	b.shows(firstRow, "demo.shop.Shop.fib")
	b.do(chromedp.Focus(`//select`), chromedp.KeyEvent(kb.ArrowDown))
	b.shows("#status", "clerk-1 (pid 41)")
	b.shows("#matches", "0 functions, 0.0%")
	b.checkQuiet(url)
}

func TestHostileNamesAreTextOnThePage(t *testing.T) {
	url := pageOf(t, sample("hostile.jsonl"))
	b := browse(t, url)
	b.shows(".frame", `All threads|</title><b>"main";\n1 (pid 1)|</script><img src=x>|`+
		`"it's", a;b|two\nlines\x1b[2J\u009b|=1+1|<!--<script>`)
	b.checkQuiet(url)
}

func TestPageOfALargeTraceSaysWhatWasMerged(t *testing.T) {
	url := pageOf(t, recording(t, "work-large"), symbolsOf(t, "work-large")...)
	b := browse(t, url)
	b.shows("#merged", "To keep this page small")
	b.checkQuiet(url)
	ready, err := chromedp.Run(b.ctx,
		chromedp.Evaluate[float64](`performance.getEntriesByType("navigation")[0].loadEventEnd`))
	must(t, err)
	t.Logf("interactive after %.0f ms", ready)
}

func TestSpeedscopeValidatesAndOpensOurs(t *testing.T) {
	need(t, "speedscope")
	command, _ := exec.LookPath("speedscope")
	command, err := filepath.EvalSymlinks(command)
	must(t, err)
	release := filepath.Join(command, "../../dist/release")
	schema, err := jsonschema.NewCompiler().Compile(filepath.Join(release, "file-format-schema.json"))
	must(t, err)
	for input, firstThread := range map[string]string{
		sample("shop"):          "clerk-1 (pid 41)",
		sample("hostile.jsonl"): `</title><b>"main";`,
		convert(t, sample("calls"), "--format", "hprof"): "calls-arm (pid 27)",
	} {
		file := read(t, convert(t, input, "--format", "speedscope"))
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(file))
		must(t, err)
		must(t, schema.Validate(value))
		// This is how speedscope's own command hands over a file.
		loader := filepath.Join(t.TempDir(), "profile.js")
		must(t, os.WriteFile(loader, fmt.Appendf(nil, "speedscope.loadFileFromBase64('ours.speedscope.json', %q)",
			base64.StdEncoding.EncodeToString(file)), 0o666))
		browse(t, "file://"+release+"/index.html#localProfilePath="+loader).shows("title", firstThread)
	}
}
