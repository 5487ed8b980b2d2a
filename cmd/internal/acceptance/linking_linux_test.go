package acceptance

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"emutrace/dmtrace"
)

// callsBetween counts the calls in a trace by "caller>callee".
func callsBetween(t *testing.T, file string) map[string]int {
	t.Helper()
	content := read(t, file)
	names := map[uint32]string{}
	for _, m := range readTrace(t, content, nil).Key.Methods {
		names[m.ID] = m.Name
	}
	calls, stack := map[string]int{}, []string{""}
	readTrace(t, content, func(r dmtrace.Record) {
		if r.Action != dmtrace.Enter {
			stack = stack[:len(stack)-1]
			return
		}
		calls[stack[len(stack)-1]+">"+names[r.Method]]++
		stack = append(stack, names[r.Method])
	})
	return calls
}

func checkTenCalls(t *testing.T, file string, edges ...string) {
	t.Helper()
	calls := callsBetween(t, file)
	for _, edge := range edges {
		if calls[edge] != 10 {
			t.Errorf("%d calls of %s, want 10", calls[edge], edge)
		}
	}
}

func TestImportedFunctionsHaveTheirCallersAndNames(t *testing.T) {
	builds := map[string]struct{ triplet, flags string }{
		"arm": {triplets[0], ""}, "thumb2": {triplets[0], "-mthumb -march=armv7-a"},
		"aarch64": {triplets[1], ""}, "aarch64 without a PLT": {triplets[1], "-fno-plt -fPIC"},
		"riscv64 without a PLT": {triplets[2], "-fno-plt"}, "arm bound at once": {triplets[0], "-Wl,-z,now"},
		"x86-64 with a second PLT, bound at once": {triplets[3], "-fcf-protection -Wl,-z,ibtplt,-z,now"},
		"riscv64": {triplets[2], ""}, "x86-64": {triplets[3], ""},
		"x86-64 with a second PLT": {triplets[3], "-fcf-protection -Wl,-z,ibtplt"},
		"x86-64 without a PLT":     {triplets[3], "-fno-plt"},
		"x86-64 bound at once":     {triplets[3], "-Wl,-z,now"},
	}
	for name, build := range builds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program := compile(t, build.triplet, "testdata/imports.c", strings.Fields("-fno-builtin "+build.flags)...)
			byEach(t, build.triplet, func(t *testing.T, r recorder) {
				file, _ := r.record(t, program)
				checkTenCalls(t, file, "main>labs", "main>free", "sort>qsort")
				// A debug file of the host's own C library gives the code behind its ifuncs names of its own.
				if !bytes.Contains(read(t, file), []byte("\t__strlen_")) {
					checkTenCalls(t, file, "main>bcmp", "main>strlen", "main>strnlen", "strdup>strlen", "main>memcpy")
				}
			})
		})
	}
}

func TestImportedNamesSurviveConvertAndResym(t *testing.T) {
	program := compile(t, triplets[1], "testdata/imports.c", "-fno-builtin")
	file, _ := recorder{name: "plugin"}.record(t, program)
	renamed := filepath.Join(t.TempDir(), "renamed.trace")
	run(t, "emutrace", "resym", convert(t, file), "-r", "/usr/"+triplets[1], "-o", renamed)
	checkTenCalls(t, renamed, "main>bcmp", "main>memcpy", "main>labs")
}

func TestVDSOIsNamed(t *testing.T) {
	qemu := os.Getenv("EMUTRACE_TEST_QEMU")
	if qemu == "" {
		t.Skip("EMUTRACE_TEST_QEMU names no QEMU that has a vDSO")
	}
	program := compile(t, triplets[1], "testdata/imports.c")
	for _, name := range []string{"plugin", "log"} {
		t.Run(name, func(t *testing.T) {
			file, _ := recorder{name, qemu}.record(t, program)
			checkTenCalls(t, file, "clock_gettime>__kernel_clock_gettime")
		})
	}
}
