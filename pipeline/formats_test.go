package pipeline_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"google.golang.org/protobuf/encoding/protowire"

	"emutrace/pipeline"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func converted(t *testing.T, input string, o pipeline.Options) []byte {
	t.Helper()
	var out bytes.Buffer
	o.Stdout = &out
	_, err := pipeline.Convert(t.Context(), input, "-", o)
	check(t, err)
	return out.Bytes()
}

func convertText(t *testing.T, log string, o pipeline.Options) []byte {
	t.Helper()
	o.Stdin = strings.NewReader(log)
	return converted(t, "-", o)
}

// contents is what an output amounts to, as read by something other than its writer.
type contents struct {
	time  uint64
	names []string
}

var readers = map[pipeline.Format]func(*testing.T, []byte) contents{
	pipeline.Dmtrace: readBack, pipeline.DmtraceV2: readBack, pipeline.Hprof: readBack, pipeline.HprofText: readBack,
	pipeline.Events: readBack,
	pipeline.HTML:   readPage, pipeline.Perfetto: readPerfetto, pipeline.Speedscope: readSpeedscope,
	pipeline.Pprof: readPprof, pipeline.Folded: readFolded, pipeline.Callgrind: readCallgrind,
}

func readBack(t *testing.T, file []byte) (c contents) {
	t.Helper()
	report, err := pipeline.Report(t.Context(), "-", "",
		pipeline.ReportOptions{Options: pipeline.Options{Stdin: bytes.NewReader(file)}})
	check(t, err)
	for _, f := range report.Functions {
		c.time, c.names = c.time+f.Exclusive, append(c.names, f.Name)
	}
	return c
}

func readFolded(t *testing.T, file []byte) (c contents) {
	t.Helper()
	for line := range strings.Lines(string(file)) {
		blank := strings.LastIndex(line, " ")
		time, err := strconv.ParseUint(strings.TrimSpace(line[blank:]), 10, 64)
		check(t, err)
		c.time, c.names = c.time+time, append(c.names, strings.Split(line[:blank], ";")[1:]...)
	}
	return c
}

func readCallgrind(t *testing.T, file []byte) (c contents) {
	t.Helper()
	for _, match := range regexp.MustCompile(`(?m)^c?fn=\(\d+\) (.*)`).FindAllSubmatch(file, -1) {
		c.names = append(c.names, string(match[1]))
	}
	for _, match := range regexp.MustCompile(`(?m)^(calls=.*\n)?\d+ (\d+)$`).FindAllSubmatch(file, -1) {
		time, err := strconv.ParseUint(string(match[2]), 10, 64)
		check(t, err)
		if match[1] == nil {
			c.time += time
		}
	}
	return c
}

func readPprof(t *testing.T, file []byte) (c contents) {
	t.Helper()
	p, err := profile.ParseData(file)
	check(t, err)
	for _, sample := range p.Sample {
		c.time, c.names = c.time+uint64(sample.Value[0]), append(c.names, sample.Location[0].Line[0].Function.Name)
	}
	return c
}

func readPage(t *testing.T, file []byte) (c contents) {
	t.Helper()
	var data struct {
		Functions []struct{ Scope, Owner, Own, Rest string }
		Costs     struct{ Self []byte }
	}
	check(t, json.Unmarshal(regexp.MustCompile(`(?is)<script id="data".*?>(.*?)</script`).FindSubmatch(file)[1], &data))
	for _, f := range data.Functions {
		c.names = append(c.names, f.Scope+f.Owner+f.Own+f.Rest)
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(data.Costs.Self))
	check(t, err)
	column := bufio.NewReader(unzipped)
	for self, err := binary.ReadUvarint(column); err == nil; self, err = binary.ReadUvarint(column) {
		c.time += self
	}
	return c
}

// timeline sums the time that a thread spends inside calls.
type timeline struct{ depth, at, inside uint64 }

func (l *timeline) step(at uint64, opens bool) {
	if l.depth > 0 {
		l.inside += at - l.at
	}
	if l.at, l.depth = at, l.depth+1; !opens {
		l.depth -= 2
	}
}

func readSpeedscope(t *testing.T, file []byte) (c contents) {
	t.Helper()
	var data struct {
		Shared   struct{ Frames []struct{ Name string } }
		Profiles []struct {
			Weights []uint64
			Events  []struct {
				Type      string
				Frame, At uint64
			}
		}
	}
	check(t, json.Unmarshal(file, &data))
	for _, p := range data.Profiles {
		var thread timeline
		for _, e := range p.Events {
			thread.step(e.At, e.Type == "O")
			c.names = append(c.names, data.Shared.Frames[e.Frame].Name)
		}
		for _, weight := range append(p.Weights, thread.inside) {
			c.time += weight
		}
	}
	return c
}

// fields returns the values at a path of field numbers in a protocol buffer.
func fields(message []byte, path ...protowire.Number) (values [][]byte) {
	if len(path) == 0 {
		return [][]byte{message}
	}
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		_, _, tagSize := protowire.ConsumeTag(message)
		value := message[tagSize:size]
		if kind == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		if message = message[size:]; number == path[0] {
			values = append(values, fields(value, path[1:]...)...)
		}
	}
	return values
}

func number(message []byte, path ...protowire.Number) uint64 {
	value, _ := protowire.ConsumeVarint(slices.Concat(fields(message, path...)...))
	return value
}

// The field numbers are those of Perfetto's trace_packet.proto, track_event.proto,
// track_descriptor.proto and interned_data.proto.
func readPerfetto(t *testing.T, file []byte) (c contents) {
	t.Helper()
	names, threads, clockOf := map[uint64]string{}, map[uint64]*timeline{}, map[uint64]uint64{}
	for _, entry := range fields(file, 1, 12, 2) {
		names[number(entry, 1)] = string(fields(entry, 2)[0])
	}
	for _, track := range fields(file, 1, 60) {
		if isThreadTime := number(track, 8, 1) == 1; isThreadTime {
			clockOf[number(track, 5)], threads[number(track, 5)] = number(track, 1), new(timeline)
		}
	}
	for _, e := range fields(file, 1, 11) {
		if isInstant := number(e, 9) == 3; isInstant {
			continue
		}
		if clockOf[number(e, 11)] != number(e, 31) {
			t.Fatal("a slice has another track's clock")
		}
		if threads[number(e, 11)].step(number(e, 12), number(e, 9) == 1); number(e, 9) == 1 {
			c.names = append(c.names, names[number(e, 10)])
		}
	}
	for _, thread := range threads {
		c.time += thread.inside
	}
	return c
}

// timedFormats leaves out coverage and the stored run, which have no stacks.
func timedFormats() []pipeline.Format {
	return slices.DeleteFunc(
		pipeline.Formats(),
		func(f pipeline.Format) bool { return f == pipeline.Lcov || f == pipeline.Emurun },
	)
}

func TestTotalsAreEqualInEveryFormat(t *testing.T) {
	const cyclesOfShop = 4_066_865
	for _, format := range timedFormats() {
		if got := readers[format](t, converted(t, "../testdata/shop",
			pipeline.Options{Format: format, SampleInterval: 1})); got.time != cyclesOfShop {
			t.Errorf("%s: %d", format, got.time)
		}
	}
}

func TestSamplesKeepTheirTotalOrAreRefusedATimeline(t *testing.T) {
	sampled := convertText(t, twoThreads, pipeline.Options{Format: pipeline.Hprof, SampleInterval: 10})
	for _, format := range timedFormats() {
		var out bytes.Buffer
		_, err := pipeline.Convert(t.Context(), "-", "-",
			pipeline.Options{Format: format, Stdin: bytes.NewReader(sampled), Stdout: &out})
		if slices.Contains([]pipeline.Format{pipeline.Dmtrace, pipeline.DmtraceV2, pipeline.Perfetto, pipeline.Events},
			format) {
			if err == nil || !strings.Contains(err.Error(), "not the timeline") {
				t.Errorf("%s: %v", format, err)
			}
		} else if check(t, err); readers[format](t, out.Bytes()).time != 10 {
			t.Errorf("%s lacks samples", format)
		}
	}
}

func TestHostileNamesStayTextInEveryFormat(t *testing.T) {
	log, err := os.ReadFile("../testdata/hostile.jsonl")
	check(t, err)
	for _, format := range timedFormats() {
		got := readers[format](t, convertText(t, string(log), pipeline.Options{Format: format, SampleInterval: 1}))
		names := slices.Compact(slices.Sorted(slices.Values(got.names)))
		holds := func(pattern string) bool {
			return slices.ContainsFunc(names, regexp.MustCompile(pattern).MatchString)
		}
		if got.time != 60 || len(names) != 6 || !holds(`</script><img src=x>`) || !holds(`"it's", a[;:]b`) ||
			!holds(`two(\n|\\n)lines`) || !holds(`=1\+1`) {
			t.Errorf("%s: %d cycles in %q", format, got.time, names)
		}
	}
}

func TestPerfettoHasRealProcessesAndThreads(t *testing.T) {
	file := convertText(t, "cycle pid tid event name\n5 7 7 thread app\n5 7 9 thread worker\n5 7 9 enter f\n8 7 9 exit",
		pipeline.Options{Format: pipeline.Perfetto, CPUMHz: 500})
	process, thread := fields(file, 1, 60, 3)[0], fields(file, 1, 60, 4)[0]
	got := []string{string(fields(process, 6)[0]), string(fields(thread, 5)[0])}
	if !slices.Equal(got, []string{"app", "worker"}) || number(process, 1) != 7 || number(thread, 1) != 7 ||
		number(thread, 2) != 9 || number(file, 1, 8) != 10 {
		t.Errorf("got %q in %x", got, file)
	}
}

func TestEventLogsKeepTheClocksOfAnyView(t *testing.T) {
	for name, view := range map[string]pipeline.View{
		"java frames":  {Frames: pipeline.JavaFrames},
		"one thread":   {Include: []string{"thread:clerk-1"}},
		"one function": {Include: []string{"*.size"}},
	} {
		want := readFolded(t, converted(t, "../testdata/shop", pipeline.Options{Format: pipeline.Folded, View: view}))
		if got := readBack(t, converted(t, "../testdata/shop",
			pipeline.Options{Format: pipeline.Events, View: view})); got.time != want.time {
			t.Errorf("%s: %d cycles, want %d", name, got.time, want.time)
		}
	}
}

func TestEveryKindOfInputTakesEveryView(t *testing.T) {
	views := []pipeline.View{
		{KernelFrames: pipeline.KernelThread}, {KernelFrames: pipeline.KernelNone}, {Lump: []string{":libs"}},
		{Exclude: []string{"thread:none"}},
	}
	for _, input := range []string{
		"calls", "hostile.jsonl", "qemu/fib.log", "stored/1/nameless.trace", "stored/1/mapped.hprof",
	} {
		o := pipeline.Options{Format: pipeline.Folded, Symbols: pipeline.Symbols{ELF: "../testdata/qemu/fib"}}
		want := readFolded(t, converted(t, "../testdata/"+input, o)).time
		for _, o.View = range views {
			// With no kernel frames, a thread that has only those goes.
			if got := readFolded(t, converted(t, "../testdata/"+input, o)).time; got != want &&
				(o.KernelFrames != pipeline.KernelNone || got < want/2) {
				t.Errorf("%s, %+v: %d, want %d", input, o.View, got, want)
			}
		}
	}
}

func TestALogKeepsItsTimesBesideTheKernelThread(t *testing.T) {
	const log = "cycle pid event name\n1 7 enter a\n3 8 enter b\n8 8 exit\n8 7 exit"
	o := pipeline.Options{Format: pipeline.Folded}
	want := convertText(t, log, o)
	o.KernelFrames = pipeline.KernelThread
	if got := convertText(t, log, o); !bytes.Equal(got, want) || readFolded(t, got).time != 7 {
		t.Errorf("got %q, want %q", got, want)
	}
}
