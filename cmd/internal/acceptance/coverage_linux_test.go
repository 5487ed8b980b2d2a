package acceptance

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestCoverageAgreesWithGcov(t *testing.T) {
	need(t, "qemu-aarch64", "aarch64-linux-gnu-gcov", "genhtml")
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	source, err := filepath.Abs(sample("firmware/programs/calls.c"))
	must(t, err)
	must(t, os.WriteFile(in("unused.c"), []byte("int unused(void) { return 1; }\n"), 0o600))
	headers := "-I" + sample("firmware/start")
	run(t, "aarch64-linux-gnu-gcc", headers, "-O0", "-g", "-static", source, in("unused.c"), "-o", in("plain"))
	run(t, "aarch64-linux-gnu-gcc", headers, "-O0", "--coverage", "-static", source, "-o", in("counted"))
	run(t, "qemu-aarch64", in("counted"))
	gcov := exec.Command("aarch64-linux-gnu-gcov", "--stdout", "counted-calls.gcda")
	gcov.Dir = dir
	counted := regexp.MustCompile(`(?m)^ *(\d+|#+)\*?: *(\d+):`).FindAllStringSubmatch(outcome(t, gcov).stdout, -1)

	run(t, "emutrace", "record", "-o", in("out.info"), "--", in("plain"))
	all := string(read(t, in("out.info")))
	_, ours, _ := strings.Cut(all, "SF:"+source)
	ours, _, _ = strings.Cut(ours, "end_of_record")
	// gcov has 0 for main's first lines, though it counts its return. All of main runs.
	beforeMain, _, _ := strings.Cut(string(read(t, source)), "int main(")
	for _, line := range counted {
		number, _ := strconv.Atoi(line[2])
		neverRan := line[1][0] == '#' && number <= strings.Count(beforeMain, "\n")
		count := regexp.MustCompile(`DA:` + line[2] + `,(\d+)\n`).FindStringSubmatch(ours)
		if count == nil || (count[1] == "0") != neverRan {
			t.Errorf("gcov counts %s for line %s, and we have %q", line[1], line[2], count)
		}
	}
	if len(counted) < 50 {
		t.Errorf("gcov counts only %d lines", len(counted))
	}
	for _, want := range []string{"FNDA:100,middle\n", "FNDA:10,loop_at_entry\n", "FNDA:0,unused\n", "DA:1,0\n"} {
		if !strings.Contains(all, want) {
			t.Errorf("%q is missing", want)
		}
	}
	run(t, "genhtml", "-o", in("html"), in("out.info"))

	run(t, "emutrace", "record", "-o", in("out.trace"), "--", in("plain"))
	if !regexp.MustCompile(`\tmiddle\t\(\)\t.*calls\.c\t\d+\n`).Match(read(t, in("out.trace"))) {
		t.Error("the trace does not name the source of a function")
	}
	//nolint:gocritic // the space tells the flag from a hyphen in a word
	for want, args := range map[string][]string{
		" -g":          {"record", "-o", in("none.info"), "--", in("counted")},
		"instructions": {"convert", in("out.trace"), "-o", in("none.info")},
	} {
		if r := attempt(t, "emutrace", args...); r.code == 0 || !strings.Contains(r.stderr, want) {
			t.Errorf("%v: exit %d, and no %q in %s", args, r.code, want, r.stderr)
		}
	}
}
