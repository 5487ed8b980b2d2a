package pipeline_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"emutrace/dmtrace"
	"emutrace/pipeline"
)

// In sleepyLog, read waits for 4 seconds while an idle thread has the CPU.
const sleepyLog = `microseconds,pid,event,name
0,1,enter,main
100,1,enter,read
110,2,thread,idle
4000110,1,thread,app
4000120,1,exit,read
4000200,1,exit,main
`

func reportOn(t *testing.T, file []byte, o pipeline.Options) (*pipeline.Profile, string, error) {
	t.Helper()
	var text strings.Builder
	o.Stdin, o.Stdout = bytes.NewReader(file), &text
	p, err := pipeline.Report(t.Context(), "-", "-", pipeline.ReportOptions{Options: o})
	return p, text.String(), err
}

func TestAWaitShowsOnTheWallClock(t *testing.T) {
	for name, c := range map[string]struct {
		clock pipeline.Clock
		view  pipeline.View
		total uint64
		says  string
	}{
		"default": {"", pipeline.View{}, 200, "4 s of wall time, which --clock wall shows"},
		"wall":    {"wall", pipeline.View{}, 4000200, "Wall time in calls: 4 s"},
		"focus":   {"wall", pipeline.View{Focus: []string{"read"}}, 4000020, "read"},
		"window":  {"wall", pipeline.View{FromTime: time.Second, To: 1002200}, 2200, "2.2 ms"},
		"brief":   {"thread", pipeline.View{MinTime: 4000100 * time.Microsecond}, 200, "1 call of"},
	} {
		p, text, err := reportOn(t, []byte(sleepyLog), pipeline.Options{Clock: c.clock, View: c.view})
		check(t, err)
		if p.Time != c.total || !strings.Contains(text, c.says) {
			t.Errorf("%s: the time is %d, want %d and %q in:\n%s", name, p.Time, c.total, c.says, text)
		}
	}
}

func TestALoneClockSurvivesConversion(t *testing.T) {
	wallOnly := strings.Replace(sleepyLog, "\n", "\n# emutrace-clock=wall\n", 1)
	for _, format := range []pipeline.Format{pipeline.Dmtrace, pipeline.DmtraceV2, pipeline.Events} {
		file := convertText(t, wallOnly, pipeline.Options{Format: format})
		p, _, err := reportOn(t, file, pipeline.Options{})
		check(t, err)
		if p.Clock != "wall" || p.Time != 4000200 {
			t.Errorf("%s has %d of %s time", format, p.Time, p.Clock)
		}
		if _, _, err := reportOn(t, file, pipeline.Options{Clock: pipeline.ThreadClock}); err == nil {
			t.Errorf("%s gave thread time", format)
		}
	}
	threadOnly := convertText(t, sleepyLog, pipeline.Options{Format: pipeline.DmtraceV2})
	for _, file := range [][]byte{threadOnly, convertText(t, string(threadOnly), pipeline.Options{})} {
		if _, _, err := reportOn(t, file, pipeline.Options{Clock: pipeline.WallClock}); err == nil {
			t.Error("a trace with no wall clock gave wall time")
		}
	}
}

func TestRealTimesOnARecording(t *testing.T) {
	file := converted(t, focusedShop, pipeline.Options{})
	o := pipeline.Options{CPUMHz: 100, View: pipeline.View{From: 500000}}
	_, want, err := reportOn(t, file, o)
	check(t, err)
	o.View = pipeline.View{FromTime: 5 * time.Millisecond}
	if _, got, _ := reportOn(t, file, o); got != want || strings.Contains(got, "waited") {
		t.Errorf("got\n%swant, with no word of waiting,\n%s", got, want)
	}
	o.CPUMHz = 0
	if _, _, err := reportOn(t, file, o); err == nil || !strings.Contains(err.Error(), "--cpu-mhz") {
		t.Error("with no clock rate:", err)
	}
}

func TestKernelFramesKeepTheWallTotal(t *testing.T) {
	totals := map[uint64]bool{}
	for _, where := range []pipeline.KernelFrames{pipeline.KernelInline, pipeline.KernelThread} {
		o := pipeline.Options{Clock: pipeline.WallClock, View: pipeline.View{KernelFrames: where}}
		p, err := pipeline.Report(t.Context(), focusedShop, "", pipeline.ReportOptions{Options: o})
		check(t, err)
		totals[p.Time] = true
	}
	if len(totals) != 1 {
		t.Error("the totals differ:", totals)
	}
}

// DUAL_CLOCK_TRACES may be a glob of further files, such as those of devices.
func TestBothClocksEqualAnIndependentSum(t *testing.T) {
	files := map[string][]byte{"log": convertText(t, sleepyLog, pipeline.Options{})}
	paths, err := filepath.Glob(os.Getenv("DUAL_CLOCK_TRACES"))
	check(t, err)
	for _, path := range paths {
		files[path], err = os.ReadFile(path)
		check(t, err)
	}
	for path, file := range files {
		for _, clock := range []pipeline.Clock{pipeline.ThreadClock, pipeline.WallClock} {
			p, _, err := reportOn(t, file, pipeline.Options{Clock: clock})
			check(t, err)
			want := sumRecords(t, file, clock)
			got := map[string]methodTotal{}
			for _, f := range p.Functions {
				got[f.Name] = methodTotal{got[f.Name].exclusive + f.Exclusive, got[f.Name].inclusive + f.Inclusive}
			}
			if len(got) != len(want) {
				t.Errorf("%s has %d functions, want %d", path, len(got), len(want))
			}
			for name, total := range want {
				if got[name] != total {
					t.Errorf("%s, %s time of %s: got %v, want %v", path, clock, name, got[name], total)
				}
			}
			t.Logf("%s: %d functions on the %s clock", path, len(want), clock)
		}
	}
}

type methodTotal struct{ exclusive, inclusive uint64 }

// sumRecords charges the time between each two records of a thread to the stack that it had then.
func sumRecords(t *testing.T, file []byte, clock pipeline.Clock) map[string]methodTotal {
	t.Helper()
	key, threads, end := recordsByThread(t, file)
	names := map[uint32]string{}
	for _, m := range key.Methods {
		names[m.ID] = m.Name
		if strings.HasPrefix(m.Signature, "(") && m.Signature != "()" {
			names[m.ID] = strings.ReplaceAll(m.Class, "/", ".") + "." + m.Name + m.Signature
		}
	}
	totals := map[string]methodTotal{}
	for _, records := range threads {
		stack := openAtFirst(records)
		var last uint64
		chargeUntil := func(now uint64) {
			now = max(now, last)
			for i, id := range stack {
				if names[id] == "" {
					names[id] = fmt.Sprintf("%#x", id)
				}
				total := totals[names[id]]
				if slices.Index(stack, id) == i {
					total.inclusive += now - last
				}
				if i == len(stack)-1 {
					total.exclusive += now - last
				}
				totals[names[id]] = total
			}
			last = now
		}
		for i, r := range records {
			now := uint64(r.Time)
			if clock == pipeline.WallClock {
				now = uint64(r.Wall)
			}
			if i == 0 {
				last = now
			}
			chargeUntil(now)
			if r.Action == dmtrace.Enter {
				stack = append(stack, r.Method)
			} else {
				stack = stack[:len(stack)-1]
			}
		}
		if clock == pipeline.WallClock {
			chargeUntil(end)
		}
		chargeUntil(last)
	}
	return totals
}

// openAtFirst returns the calls that have only an exit, the outermost first.
func openAtFirst(records []dmtrace.Record) (stack []uint32) {
	depth := 0
	for _, r := range records {
		switch {
		case r.Action == dmtrace.Enter:
			depth++
		case depth > 0:
			depth--
		default:
			stack = slices.Insert(stack, 0, r.Method)
		}
	}
	return stack
}

// recordsByThread also returns the wall time at which open calls end.
func recordsByThread(t *testing.T, file []byte) (key dmtrace.Key, threads map[uint16][]dmtrace.Record, end uint64) {
	t.Helper()
	reader, err := dmtrace.NewReader(bytes.NewReader(file))
	check(t, err)
	threads = map[uint16][]dmtrace.Record{}
	for {
		r, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		check(t, err)
		threads[r.Thread] = append(threads[r.Thread], r)
		end = max(end, uint64(r.Wall))
	}
	if reader.Key.Option("data-file-overflow") != "true" {
		elapsed, err := strconv.ParseUint(reader.Key.Option("elapsed-time-usec"), 10, 64)
		check(t, err)
		end = max(end, elapsed)
	}
	return reader.Key, threads, end
}
