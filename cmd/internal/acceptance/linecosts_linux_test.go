package acceptance

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var busyFunctions = []string{"main", "work", "sort", "compare", "fib", "format"}

type lineCost struct {
	Function  string
	Line      int
	Exclusive uint64
}

func lineCosts(t *testing.T, args ...string) []lineCost {
	t.Helper()
	var got struct{ Lines []lineCost }
	text := run(t, "emutrace", append([]string{"report", "--json", "--top", "0", "--lines"}, args...)...).stdout
	must(t, json.Unmarshal([]byte(text), &got))
	return got.Lines
}

// checkLineSums compares some functions' lines with their exclusive time in a run that asks for no lines.
func checkLineSums(t *testing.T, functions []string, args ...string) {
	t.Helper()
	var plain struct {
		Functions []struct {
			Name      string
			Exclusive uint64
		}
	}
	text := run(t, "emutrace", append([]string{"report", "--json", "--top", "0"}, args...)...).stdout
	must(t, json.Unmarshal([]byte(text), &plain))
	got, want := map[string]uint64{}, map[string]uint64{}
	for _, f := range plain.Functions {
		want[f.Name] += f.Exclusive
	}
	for _, line := range lineCosts(t, args...) {
		got[line.Function] += line.Exclusive
	}
	for _, name := range functions {
		if got[name] != want[name] || want[name] == 0 {
			t.Errorf("%q: the lines of %s cost %d, and it costs %d", args, name, got[name], want[name])
		}
	}
}

func TestLineCostsSumToExclusiveTime(t *testing.T) {
	for _, triplet := range triplets {
		t.Run(triplet, func(t *testing.T) {
			t.Parallel()
			program := compile(t, triplet, "testdata/busy.c", "-static", "-g")
			for _, how := range []string{"plugin", "log"} {
				checkLineSums(t, busyFunctions, "--recorder", how, "--", program, "1", "1")
			}
		})
	}
}

func TestLineCostsSumUnderFilters(t *testing.T) {
	program := compile(t, triplets[1], "testdata/busy.c", "-static", "-g")
	for _, flags := range []string{"--focus work", "-e compare", "--min-duration 500", "--inlines", "--cpu-mhz 3"} {
		checkLineSums(t, []string{"fib"}, append(strings.Fields(flags), "--", program, "1", "1")...)
	}
}

func TestLineCostsOfFirmwareSumToExclusiveTime(t *testing.T) {
	program := filepath.Join(firmwareDir(t), "calls-m3.elf")
	for _, how := range []string{"plugin", "log"} {
		line := strings.Fields("--recorder " + how + " -- " + cortexM3 + " -kernel")
		checkLineSums(t, []string{"main"}, append(line, program)...)
	}
}

func TestLineCostsAreCallgrinds(t *testing.T) {
	program := compile(t, triplets[3], "testdata/busy.c", "-static", "-g")
	file := filepath.Join(t.TempDir(), "callgrind.out")
	run(t, "valgrind", "--tool=callgrind", "--callgrind-out-file="+file, "--compress-strings=no",
		"--compress-pos=no", "--separate-recs=1", "--skip-plt=no", program, "1", "1")
	got, want := map[string]uint64{}, map[string]uint64{}
	function, previous := "", ""
	for line := range strings.SplitSeq(string(read(t, file)), "\n") {
		if name, found := strings.CutPrefix(line, "fn="); found {
			function = name
		}
		isOwnCost := slices.Contains(busyFunctions, function) && !strings.HasPrefix(previous, "calls=")
		if cost := costLine.FindStringSubmatch(line); cost != nil && isOwnCost {
			count, err := strconv.ParseUint(cost[1], 10, 64)
			must(t, err)
			want[function+":"+strings.Fields(line)[0]] += count
		}
		previous = line
	}
	for _, line := range lineCosts(t, "--", program, "1", "1") {
		if slices.Contains(busyFunctions, line.Function) {
			got[line.Function+":"+strconv.Itoa(line.Line)] += line.Exclusive
		}
	}
	if len(want) == 0 || !maps.Equal(got, want) {
		t.Errorf("got %v, and under callgrind %v", got, want)
	}
}

// withDWARF builds the program of a simulator's trace again with debug information, which changes no code.
func withDWARF(t *testing.T, name, cpu string, period int) string {
	t.Helper()
	need(t, "riscv64-unknown-elf-gcc")
	// The program's own linker script discards these sections, unless an earlier one has taken them.
	script := "SECTIONS {\n"
	for _, section := range strings.Fields("info abbrev line line_str str rnglists loclists aranges") {
		script += fmt.Sprintf(".debug_%s 0 : { *(.debug_%[1]s) }\n", section)
	}
	program := filepath.Join(t.TempDir(), "program.elf")
	run(t, "sh", shared(t, "simulators/programs/build.sh"), name, cpu, "SPIKE", program, "-O2", "-g",
		"-DPERIOD="+strconv.Itoa(period), "-Wl,-T,"+writeText(t, script+"}\n"))
	return program
}

func TestLineCostsOfASimulatorSumToExclusiveTime(t *testing.T) {
	t.Parallel()
	trace := shared(t, "simulators/spike-log-calls/trace.zst")
	checkLineSums(t, []string{"main", "fib"}, "--elf", withDWARF(t, "calls", "rv64imac", 1000), trace)
}

func TestLineCostsSumWhereverInterruptsAreShown(t *testing.T) {
	t.Parallel()
	program := withDWARF(t, "traps", "rv32imac", 50)
	for _, where := range []string{"inline", "thread"} {
		checkLineSums(t, []string{"main"}, "--kernel-frames", where, "--elf", program,
			shared(t, "simulators/spike-log-traps/trace.zst"))
	}
}

func TestLineCostsSumInAWindow(t *testing.T) {
	program, _ := annotated(t)
	for _, flags := range []string{"--from 100003", "--to 200003", "--from 100003 --to 200003"} {
		checkLineSums(t, []string{"outer"}, append(strings.Fields(flags), "--", program)...)
		checkLineSums(t, []string{"mix"}, append(strings.Fields(flags), "--inlines", "--", program)...)
	}
}
