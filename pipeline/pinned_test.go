package pipeline_test

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"emutrace/pipeline"
)

var repin = flag.Bool("repin", false, "write testdata/pinned.tsv again")

// sample is an input that lists instructions.
type sample struct {
	input   string
	symbols pipeline.Symbols
}

func pinnedSamples() (all []sample) {
	for _, name := range []string{"shop", "calls"} {
		all = append(all, sample{name, pipeline.Symbols{Roots: []string{"../testdata/symbols"}}})
	}
	for _, name := range []string{"qemu/fib", "qemu/squares"} {
		all = append(all, sample{name + ".log", pipeline.Symbols{ELF: "../testdata/" + name}})
	}
	for _, name := range []string{"renode-binary-calls/trace.gz", "renode-opcode-traps/trace.zst", "spike-both-harts/trace.zst"} {
		program := path.Join("../testdata/simulators", path.Dir(name), "program.elf")
		all = append(all, sample{"simulators/" + name, pipeline.Symbols{ELF: program}})
	}
	return all
}

// views are the questions that are asked of each sample.
var views = map[string]pipeline.Options{
	"trace":    {},
	"native":   {View: pipeline.View{Frames: pipeline.NativeFrames, KernelFrames: pipeline.KernelThread}},
	"java":     {View: pipeline.View{Frames: pipeline.JavaFrames}},
	"inlines":  {View: pipeline.View{Inlines: true}, Format: pipeline.Folded},
	"lines":    {Format: pipeline.Callgrind},
	"coverage": {Format: pipeline.Lcov},
	"perfetto": {Format: pipeline.Perfetto},
	"counted":  {Format: pipeline.Events, Ticks: pipeline.InstructionTicks},
	"windowed": {View: pipeline.View{From: 50, To: 300_000}, Format: pipeline.Events},
}

// digest returns a hash of an output, or "refused".
func digest(t *testing.T, input string, o pipeline.Options) string {
	t.Helper()
	var out bytes.Buffer
	o.Stdout = &out
	if _, err := pipeline.Convert(t.Context(), input, "-", o); err != nil {
		return "refused"
	}
	// Sources are named as they were where the sample was built, so nothing of this directory is in an output.
	return fmt.Sprintf("%.8x", sha256.Sum256(out.Bytes()))
}

// After a change that is meant, read the new output, and then run this test with -repin.
func TestOutputsOfTheSamplesArePinned(t *testing.T) {
	const pins = "../testdata/pinned.tsv"
	var got string
	for _, s := range pinnedSamples() {
		for _, name := range slices.Sorted(maps.Keys(views)) {
			o := views[name]
			o.Symbols = s.symbols
			got += fmt.Sprintf("%s\t%s\t%s\n", s.input, name, digest(t, "../testdata/"+s.input, o))
		}
	}
	if *repin {
		check(t, os.WriteFile(pins, []byte(got), 0o666))
	}
	want, err := os.ReadFile(pins)
	check(t, err)
	for line := range strings.Lines(got) {
		if !bytes.Contains(want, []byte(line)) {
			t.Errorf("changed: %s", line)
		}
	}
}

func TestAStoredRunAndItsTextGiveWhatTheirSourceDoes(t *testing.T) {
	for _, s := range pinnedSamples() {
		t.Run(s.input, func(t *testing.T) {
			t.Parallel()
			input, run, text := "../testdata/"+s.input, t.TempDir()+"/run.emurun", t.TempDir()+"/run.txt"
			_, err := pipeline.Convert(t.Context(), input, run, pipeline.Options{Symbols: s.symbols})
			check(t, err)
			_, err = pipeline.Dump(t.Context(), run, text, pipeline.DumpOptions{Stream: "execution"})
			check(t, err)
			for name, o := range views {
				got := digest(t, run, o)
				if name == "trace" && digest(t, text, o) != got {
					t.Error("the text gives another trace")
				}
				o.Symbols = s.symbols
				if want := digest(t, input, o); got != want {
					t.Errorf("%s: got %s, want %s", name, got, want)
				}
			}
		})
	}
}
