package acceptance

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"emutrace/dmtrace"
)

var (
	smallRecordings = []string{"calls-arm", "calls-thumb", "calls-thumb2", "system", "shapes", "deep", "shop"}
	largeRecordings = []string{"long", "work", "work-large"}
	layouts         = []string{"dmtrace", "dmtrace-v2"}
)

func TestJavaFramesMatchTheTruth(t *testing.T) {
	for _, name := range []string{"shop", "work", "work-large"} {
		for _, layout := range layouts {
			t.Run(name+"/"+layout, func(t *testing.T) {
				judge(t, convert(t, recording(t, name), "--frames", "java", "--format", layout), name)
			})
		}
	}
}

func TestDefaultViewMatchesTheTruthAndConservesCycles(t *testing.T) {
	for _, name := range slices.Concat(smallRecordings, largeRecordings, []string{"boot"}) {
		t.Run(name, func(t *testing.T) {
			file := convert(t, recording(t, name), symbolsOf(t, name)...)
			if name == "boot" {
				judge(t, file, "")
			} else {
				judge(t, file, name)
			}
			checkCyclesAndKernelDepth(t, read(t, file))
		})
	}
}

func checkCyclesAndKernelDepth(t *testing.T, file []byte) {
	t.Helper()
	inKernel := map[uint32]bool{}
	for _, m := range readTrace(t, file, nil).Key.Methods {
		inKernel[m.ID] = m.Class == "[kernel]"
	}
	var threads [1 << 15]struct{ depth, kernelDepth, time int }
	covered, deepest := 0, 0
	key := readTrace(t, file, func(r dmtrace.Record) {
		thread, step := &threads[r.Thread], 1
		if thread.depth > 0 {
			covered += int(r.Time) - thread.time
		}
		if r.Action != dmtrace.Enter {
			step = -1
		}
		thread.depth += step
		thread.time = int(r.Time)
		if inKernel[r.Method] {
			thread.kernelDepth += step
			deepest = max(deepest, thread.kernelDepth)
		}
	}).Key
	// Time starts at 1. A longer tick rounds each thread's total down.
	end, _ := strconv.Atoi(key.Option("elapsed-time-usec"))
	lost, slack := end-1-covered, 0
	if key.Option("cycles-per-tick") != "" {
		lost, slack = end-covered, len(key.Threads)
	}
	if lost < 0 || lost > slack {
		t.Errorf("calls cover %d ticks of a trace that ends at %d", covered, end)
	}
	if deepest > 48 {
		t.Errorf("a kernel stack has drifted to %d frames", deepest)
	}
}

func TestOtherViewsMatchTheTruth(t *testing.T) {
	for name, flags := range map[string][]string{
		"system":      {"--kernel-frames", "thread"},
		"calls-thumb": {"--frames", "native", "-l", ":kernel"},
		"shop":        {"--kernel-frames", "none"},
	} {
		judge(t, convert(t, recording(t, name), append(flags, symbolsOf(t, name)...)...), name)
	}
}

func TestDmtracedumpCountsTheCallsOfFib(t *testing.T) {
	// Its table gives calls as outermost+recursive.
	calls := regexp.MustCompile(`(\d+)\+(\d+) +\[\d+\] demo\.shop\.Shop\.fib`)
	for _, layout := range layouts {
		report := run(t, "dmtracedump", convert(t, sample("shop"), "--format", layout)).stdout
		if got := calls.FindStringSubmatch(report); got == nil || got[1] != "1" || got[2] != "464" {
			t.Errorf("%s: want 465 calls as 1+464, got %q", layout, got)
		}
	}
}

func q2dm(t *testing.T, name string) string {
	t.Helper()
	output := filepath.Join(t.TempDir(), "dmtrace")
	run(t, "q2dm", "-r", shared(t, "recordings/symbols"), recording(t, name), kernelOf(t, name), output)
	return output
}

func TestQ2dmMatchesTheTruth(t *testing.T) {
	for _, name := range smallRecordings {
		t.Run(name, func(t *testing.T) { judge(t, q2dm(t, name), name) })
	}
}

func TestQ2dmSpellsAsTheOriginalDid(t *testing.T) {
	for _, name := range []string{"calls-arm", "system", "shop"} {
		t.Run(name, func(t *testing.T) {
			ours := readTrace(t, read(t, q2dm(t, name)), nil)
			original := run(t, "zstd", "-dc", shared(t, "recordings/"+name+"/q2dm-output.trace.zst")).stdout
			theirs := readTrace(t, []byte(original), nil)
			if ours.Header != theirs.Header {
				t.Errorf("header %+v, want %+v", ours.Header, theirs.Header)
			}
			got, want := ours.Key.Threads, theirs.Key.Threads
			if got[0].Name != "(kernel)" || !slices.Equal(got[1:], want[1:]) {
				t.Errorf("threads %v, want %v", got, want)
			}
			wanted := []string{"write", "__fork", "schedule [kernel]", "/system/bin/sh:.plt"}
			for _, row := range table(t, name+"/calls.tsv") {
				wanted = append(wanted, row[1])
			}
			compared := 0
			for _, m := range theirs.Key.Methods {
				if !slices.Contains(wanted, strings.TrimPrefix(m.Class+"."+m.Name+m.Signature, ".")) {
					continue
				}
				compared++
				if !slices.ContainsFunc(ours.Key.Methods, func(our dmtrace.Method) bool {
					our.ID = m.ID
					return our == m
				}) {
					t.Errorf("we do not spell %+v so", m)
				}
			}
			if compared < len(wanted)/3 {
				t.Errorf("only %d names were compared", compared)
			}
		})
	}
}
