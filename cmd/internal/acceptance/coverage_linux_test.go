package acceptance

import (
	"fmt"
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

func TestCoverageOfASuiteWithALibrary(t *testing.T) {
	need(t, "qemu-x86_64", "x86_64-linux-gnu-g++", "lcov")
	t.Parallel()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/suite")))
	shell(t, dir, `x86_64-linux-gnu-g++ -g -shared -fPIC library.cpp -o liblarger.so
		x86_64-linux-gnu-g++ -g -ffunction-sections -Wl,--gc-sections,-rpath,"$PWD" test.cpp -L. -llarger -o test
		for run in 1 2; do emutrace record -q -o 'coverage/{name}-{pid}.lcov' -- ./test; done
		lcov -q --rc lcov_branch_coverage=1 $(printf -- '-a %s ' coverage/test-*.lcov) -o all.lcov
		emutrace record -q --exclude-source 'test.*' -o library.lcov -- ./test`)
	all := string(read(t, filepath.Join(dir, "all.lcov")))
	for what, want := range map[string]string{
		"both instances of a template":  `DA:1,6\n`,
		"a branch that goes both ways":  `BRDA:1,0,0,2\nBRDA:1,0,1,4\n`,
		"a function that was dropped":   `FNDA:0,dropped`,
		"the rest after a dead lambda":  `FNDA:2,main from line 12\n`,
		"a line before a brace, as run": `DA:7,2\n`,
	} {
		if !regexp.MustCompile(want).MatchString(all) {
			t.Errorf("%s: no %s in\n%s", what, want, all)
		}
	}
	if library := string(read(t, filepath.Join(dir, "library.lcov"))); strings.Count(all, "SF:") != 2 ||
		strings.Count(library, "SF:") != 1 {
		t.Errorf("other sources are covered:\n%s\n%s", all, library)
	}
}

func TestCoverageOfAStoredRunIsRefusedOnceALibraryIsRebuilt(t *testing.T) {
	need(t, "qemu-x86_64", "x86_64-linux-gnu-g++")
	t.Parallel()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/suite")))
	r := shell(t, dir, `x86_64-linux-gnu-g++ -g -shared -fPIC library.cpp -o liblarger.so
		x86_64-linux-gnu-g++ -g -Wl,-rpath,"$PWD" test.cpp -L. -llarger -o test
		emutrace record -q -o run.emurun -- ./test
		mv liblarger.so old.so
		x86_64-linux-gnu-g++ -g -O1 -shared -fPIC library.cpp -o liblarger.so
		emutrace convert run.emurun -o run.lcov || echo "status $?"
		emutrace convert -q run.emurun --elf old.so -o run.lcov; grep -c SF: run.lcov`)
	if r.stdout != "status 1\n2\n" || !strings.Contains(r.stderr, "liblarger.so); give the build that ran") {
		t.Error(r.stdout, r.stderr)
	}
}

func TestEachLayoutOfDWARFGivesTheSameCoverage(t *testing.T) {
	need(t, "qemu-x86_64", "x86_64-linux-gnu-g++", "clang++", "dwz")
	for name, c := range map[string]struct{ compiler, options, then string }{
		"split":            {"x86_64-linux-gnu-g++", "-gsplit-dwarf", ""},
		"split by clang":   {"clang++", "-gsplit-dwarf", ""},
		"shared by dwz":    {"x86_64-linux-gnu-g++", "", "cp other twin; dwz -m shared.debug other twin"},
		"64-bit, by clang": {"clang++", "-gdwarf64", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			must(t, os.CopyFS(dir, os.DirFS("testdata/suite")))
			shell(t, dir, fmt.Sprintf(`build() { %s -g -O2 -c test.cpp library.cpp $2; %[1]s test.o library.o -o $1; }
				build plain ''; emutrace record -o plain.lcov -- ./plain
				build other '%s'; %s
				emutrace record -o other.lcov -- ./other; grep -q 'FNDA.*count_up' other.lcov; diff plain.lcov other.lcov`,
				c.compiler, c.options, c.then))
		})
	}
}

func TestSourcesOfAReproducibleBuildAreFoundFromItsTop(t *testing.T) {
	need(t, "qemu-x86_64", "x86_64-linux-gnu-g++")
	t.Parallel()
	dir := t.TempDir()
	must(t, os.CopyFS(filepath.Join(dir, "src"), os.DirFS("testdata/suite")))
	r := shell(t, dir, `top=$PWD; mkdir build
		(cd build; x86_64-linux-gnu-g++ -g -ffile-prefix-map=$top=. ../src/test.cpp $top/src/library.cpp -o test)
		emutrace record -q -o test.lcov -- build/test; grep SF: test.lcov`)
	if r.stdout != "SF:src/library.cpp\nSF:src/test.cpp\n" {
		t.Error(r.stdout)
	}
}
