package acceptance

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestReportAgreesWithTheTruthTables(t *testing.T) {
	for _, name := range append(slices.Clone(smallRecordings), "long", "work") {
		t.Run(name, func(t *testing.T) {
			want, listed := map[string]string{}, map[string]bool{}
			for _, row := range table(t, name+"/calls.tsv") {
				want[row[0]+" > "+row[1]], listed[row[1]] = row[2], true
			}
			// The truth's caller is the nearest listed function further out.
			calls, callers := map[string]uint64{}, []string{"-"}
			for _, f := range report(t, recording(t, name), append(symbolsOf(t, name), "--tree")...).Tree {
				callers = append(callers[:f.Depth+1], callers[f.Depth])
				if listed[f.Name] && f.Kind != "kernel" && f.Depth > 0 {
					calls[callers[f.Depth]+" > "+f.Name] += f.Calls
					callers[f.Depth+1] = f.Name
				}
			}
			if !maps.EqualFunc(calls, want, func(got uint64, want string) bool { return fmt.Sprint(got) == want }) {
				t.Errorf("got %v\nwant %v", calls, want)
			}
			if _, err := os.Stat(shared(t, "recordings/"+name) + "/cycles.tsv"); err == nil {
				checkExclusiveTimes(t, name)
			}
		})
	}
}

func checkExclusiveTimes(t *testing.T, name string) {
	t.Helper()
	exclusive := map[string]uint64{}
	for _, f := range report(t, recording(t, name), symbolsOf(t, name)...).Functions {
		if f.Kind != "kernel" {
			exclusive[f.Name] += f.Exclusive
		}
	}
	for _, row := range table(t, name+"/cycles.tsv") {
		if fmt.Sprint(exclusive[row[0]]) != row[1] {
			t.Errorf("%s has %d cycles, want %s", row[0], exclusive[row[0]], row[1])
		}
	}
}

func TestReportAgreesWithDmtracedump(t *testing.T) {
	file := shared(t, "public/art-v3-dual-sampled-opengl.trace")
	theirs, ours := run(t, "dmtracedump", file).stdout, report(t, file)
	if !strings.Contains(theirs, fmt.Sprintf("Total cycles: %d\n", ours.Time)) {
		t.Errorf("our total is %d", ours.Time)
	}
	// A method's entry gives its outermost and recursive calls, and its inclusive time.
	entry := regexp.MustCompile(`(?m)^\[\d+\] +[\d.]+% +(\d+)\+(\d+) +(\d+) (\S+) (\S+)\t.*\n.* excl +(\d+)`)
	entries := entry.FindAllStringSubmatch(theirs, -1)
	want := map[string]string{}
	for _, e := range entries {
		var outermost, recursive int
		_, err := fmt.Sscan(e[1]+" "+e[2], &outermost, &recursive)
		must(t, err)
		want[e[4]+e[5]] = fmt.Sprint(outermost+recursive, " ", e[3], " ", e[6])
	}
	compared := 0
	for _, f := range ours.Functions {
		if want[f.Name] == "" {
			continue // it shortens long lines, and gives a leaf no line for exclusive time
		}
		compared++
		if fmt.Sprint(f.Calls, f.Inclusive, f.Exclusive) != want[f.Name] {
			t.Errorf("%s: %+v, want %s", f.Name, f.Cost, want[f.Name])
		}
	}
	if compared < 200 {
		t.Errorf("only %d methods were compared", compared)
	}
}

func TestGoToolPprofReadsOurs(t *testing.T) {
	shared(t, ".") // building pprof takes longer than all other tests of a bare clone
	for _, name := range []string{"shop.pprof", "shop.pb.gz"} {
		file := filepath.Join(t.TempDir(), name)
		run(t, "emutrace", "convert", sample("shop"), "-o", file)
		for flag, want := range map[string]string{
			"-sample_index=cycles": `(?s)of 4066865 total.* 554730 .* demo.shop.Shop.fib\(I\)I`,
			"-sample_index=calls":  ` 465 .* demo.shop.Shop.fib`,
			"-tagfocus=clerk-2":    `Shop\$Clerk.run`,
		} {
			top := run(t, "go", "tool", "pprof", "-top", flag, file)
			if !regexp.MustCompile(want).MatchString(top.stdout) {
				t.Errorf("%s %s: %.600s", name, flag, top.stdout)
			}
		}
	}
}
