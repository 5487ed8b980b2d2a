//go:build browser

package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

// tasksRun returns a stored run of firmware whose four tasks preempt each other.
func tasksRun(t *testing.T) string {
	t.Helper()
	dir := firmwareDir(t)
	return once("tasks.emurun", func(path string) {
		shell(t, dir, "emutrace record -o "+path+" -- qemu-system-arm -M mps2-an385 -nographic -monitor none "+
			"-semihosting -icount shift=5,sleep=off -kernel tasks-m3.elf")
	})
}

func TestPageKnowsWhenTasksRan(t *testing.T) {
	// These are the middles of the core's row, and of the first thread's strip and first row, in pixels.
	const onCore, onStrip, onFrames = 49, 70, 87
	b := newTab(t, startBrowser(t))
	defer b.checkQuiet()
	b.open(pageOf(t, tasksRun(t)) + "#visible=10000_14500")
	at := func(time float64) float64 { return (time - 10_000) / 4500 }
	for _, c := range []struct {
		time, y        float64
		colour, status string
	}{
		{11_000, onStrip, "panel", "watcher (pid 5): switched out for 2,156 instructions at 10,077"},
		{12_600, onStrip, "running", "running for 100.0% of the time here"},
		{11_000, onFrames, "another", ": watcher"},
		{12_600, onFrames, "app", ": watcher"},
		{12_600, onCore, "task", "684 instructions at 12,233, Processor: watcher (pid 5)"},
		{12_930, onCore, "interrupt", "_handler, interrupting watcher (pid 5)"},
	} {
		b.is(fmt.Sprintf(`colourAt(%g, %g, "panel", "running", "app", "task", "interrupt")`, at(c.time), c.y), c.colour)
		if got := b.hover(b.at(timelineCanvas, at(c.time), c.y)); !strings.Contains(got, c.status) {
			t.Errorf("at %g the status is %q, want %q", c.time, got, c.status)
		}
	}
	b.shows("#marks", "RunningSwitched outHas the coreIdleEstimate")
	b.goTo("#range=12300_12900")
	b.shows("#summary dd", "600 instructions|600 instructions")
	b.is(`one("#summary").textContent.includes("~")`, "false")
}

func TestPageGivesTheKernelItsShareOfAStrip(t *testing.T) {
	// The kernel has a hundredth of the task's time, in every column.
	var steps []string
	for lap := range 2000 {
		steps = append(steps, fmt.Sprintf("%d schedule [kernel]", 100*lap), fmt.Sprint(100*lap+1))
	}
	b := newTab(t, startBrowser(t))
	defer b.checkQuiet()
	b.open(pageOf(t, eventLog(t, append(append([]string{"0 main"}, steps...), "200000")...)))
	b.shows("#legend", "Kernel 1.0%")
	b.is(`colourAt(0.5, 32, "running", "kernel")`, "running")
}

// crowd writes a log in which each of some threads runs in turn. A process has some of them.
func crowd(t *testing.T, threads, inProcess int) string {
	t.Helper()
	var log []byte
	for thread := range threads {
		const line = `{"cycle": %d, "pid": %d, "tid": %d, "event": %q, "name": "work"}` + "\n"
		log = fmt.Appendf(log, line, 10_000_000_000*thread, 100+thread/inProcess*inProcess, 100+thread, "enter")
		log = fmt.Appendf(log, line, 10_000_000_000*(thread+1)-thread, 100+thread/inProcess*inProcess, 100+thread, "exit")
	}
	file := filepath.Join(t.TempDir(), "crowd.jsonl")
	must(t, os.WriteFile(file, log, 0o666))
	return file
}

func TestPageOfManyThreads(t *testing.T) {
	const withShift = 8
	b := newTab(t, startBrowser(t))
	defer b.checkQuiet()
	b.do(chromedp.EmulateViewport(1400, 900))
	b.open(pageOf(t, crowd(t, 40, 40)))
	const closedLanes = `drawn().filter((text) => text.startsWith("▸ pid")).length`
	b.is(closedLanes, "40")
	b.draws("9,999,999,999 cycles")
	b.shows("#thread option", "pid 101: 9,999,999,999 cycles")
	b.click(firstRow)
	b.is(`all(".number").filter(isCut)`, "")
	for _, visible := range []string{"0_100000000001", "123456789000_123456789900"} {
		b.goTo("#visible=" + visible)
		b.is(`overruns`, "")
	}

	b.open(pageOf(t, crowd(t, 100, 4)))
	b.is(`drawn().filter((text) => text.endsWith(": 4 threads")).length`, "25")
	b.clickAt(b.at(timelineCanvas, 0.5, 32), 1)
	b.draws("▸ pid 101")
	b.click("#fold")
	b.draws("▾ pid 101")
	b.mouse(b.at(timelineCanvas, 0.5, 200), input.DispatchMouseEventParams{
		Type: "mouseWheel", DeltaX: 1, DeltaY: 300, Modifiers: withShift,
	})
	b.is(`field("top")`, "300")
	lanes := evaluate[string](b, `drawn().join()`)
	b.click(`#threads button`)
	b.back()
	b.is(`drawn().join()`, lanes)
	b.open(evaluate[string](b, `location.href`))
	b.is(`drawn().join()`, lanes)
}

func TestPageShowsWhenTheProcessorIsIdle(t *testing.T) {
	stream := filepath.Join(t.TempDir(), "idle.txt")
	text := run(t, "emutrace", "dump", "--stream", "execution", tasksRun(t)).stdout
	lines := strings.SplitAfter(text, "\n")
	// The processor sleeps for as long again, in the middle of the run.
	lines[len(lines)/2] += "sleep cpu=1 value=240000\n"
	must(t, os.WriteFile(stream, []byte(strings.Join(lines, "")), 0o666))
	b := newTab(t, startBrowser(t))
	defer b.checkQuiet()
	b.open(pageOf(t, stream))
	b.draws("Idle")
	if got := b.hover(b.at(timelineCanvas, 0.55, 49)); !strings.HasPrefix(got, "240,000 instructions at") ||
		!strings.HasSuffix(got, "Processor: idle") {
		t.Error(got)
	}
}
