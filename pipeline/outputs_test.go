package pipeline_test

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"emutrace/pipeline"
)

func TestOutputsOfOnePassEqualThoseMadeAlone(t *testing.T) {
	const tasks = "../testdata/simulators/renode-opcode-traps/"
	withLines := pipeline.Symbols{ELF: "../testdata/qemu/squares"}
	for name, c := range map[string]struct {
		input string
		o     pipeline.Options
	}{
		"a recording":       {"../testdata/calls", pipeline.Options{Symbols: pipeline.Symbols{Roots: []string{"../testdata/symbols"}}}},
		"on the wall clock": {"../testdata/android/shop.trace", pipeline.Options{Clock: pipeline.WallClock}},
		"with lines":        {"../testdata/qemu/squares.log", pipeline.Options{Symbols: withLines, CPUMHz: 3}},
		"with inlined calls": {
			"../testdata/qemu/squares.log", pipeline.Options{Symbols: withLines, View: pipeline.View{Inlines: true}},
		},
		"in a window": {
			tasks + "trace.zst", pipeline.Options{Symbols: pipeline.Symbols{ELF: tasks + "program.elf"}, View: pipeline.View{From: 500}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			together, alone := t.TempDir()+"/out", t.TempDir()+"/out"
			extensions := []string{".trace", ".pftrace", ".json", ".pprof", ".folded", ".callgrind", ".hprof", ".csv"}
			o := c.o
			for _, extension := range extensions {
				o.MoreOutputs = append(o.MoreOutputs, together+extension)
			}
			_, err := pipeline.Convert(t.Context(), c.input, together+".html", o)
			check(t, err)
			for _, extension := range extensions {
				_, err := pipeline.Convert(t.Context(), c.input, alone+extension, c.o)
				check(t, err)
				got, err := os.ReadFile(together + extension)
				check(t, err)
				want, err := os.ReadFile(alone + extension)
				check(t, err)
				if !bytes.Equal(got, want) {
					t.Errorf("%s differs", extension)
				}
			}
		})
	}
}

func TestShortCallsKeepTheirTimeAtAClockRate(t *testing.T) {
	// A thousand functions take turns on two threads, for 30 cycles each: 300 microseconds in all at 100 MHz.
	var log strings.Builder
	log.WriteString("cycle,pid,event,name\n")
	for i := range 1000 {
		fmt.Fprintf(&log, "%d,%d,enter,f%d\n%d,%[2]d,exit,f%[3]d\n", 30*i, 1+i%2, i, 30*i+30)
	}
	convert := func(format pipeline.Format) string {
		var out strings.Builder
		o := pipeline.Options{Format: format, CPUMHz: 100, Stdin: strings.NewReader(log.String()), Stdout: &out}
		_, err := pipeline.Convert(t.Context(), pipeline.Stdio, pipeline.Stdio, o)
		check(t, err)
		return out.String()
	}
	if stacks := strings.Count(convert(pipeline.Folded), " 1\n"); stacks != 300 {
		t.Errorf("folded has %d stacks of a microsecond", stacks)
	}
	if text := convert(pipeline.Callgrind); !strings.Contains(text, "events: microseconds\nsummary: 300\n") {
		t.Errorf("callgrind begins with %.200s", text)
	}
	var o pipeline.ReportOptions
	o.Stdin = strings.NewReader(convert(pipeline.Events))
	p, err := pipeline.Report(t.Context(), pipeline.Stdio, "", o)
	check(t, err)
	if p.Time != 300 || p.Unit != "microseconds" {
		t.Errorf("the event log has %d %s", p.Time, p.Unit)
	}
}
