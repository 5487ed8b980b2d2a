package acceptance

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// The stacks are rebuilt from unwind tables alone, and only then given their names.
func TestStrippedWalksHaveTrueStacks(t *testing.T) {
	for _, triplet := range []string{triplets[1], triplets[3]} {
		for source, fibers := range map[string]int{"fibers.c": 8, "jumps.c": 0, "exceptions.cpp": 0} {
			t.Run(triplet+"/"+source, func(t *testing.T) {
				t.Parallel()
				need(t, emulatorOf(triplet))
				program := compile(t, triplet, "testdata/stacks/"+source, "-static")
				stripped := filepath.Join(t.TempDir(), filepath.Base(program))
				run(t, triplet+"-strip", program, "-o", stripped)
				file, printed := recorder{name: "plugin"}.record(t, stripped)
				named := filepath.Join(t.TempDir(), "named.trace")
				run(t, "emutrace", "resym", file, "--elf", program, "-o", named)
				if fibers == 0 { // resym does not rename the threads of fibers
					checkMarkedStacks(t, named, printed, 0)
				}
				if got := len(readTrace(t, read(t, file), nil).Key.Threads); got != 1+fibers {
					t.Errorf("%d threads, want %d", got, 1+fibers)
				}
			})
		}
	}
}

func TestStrippedGoProgramHasTrueGoroutines(t *testing.T) {
	t.Parallel()
	need(t, "qemu-aarch64")
	program := filepath.Join(t.TempDir(), "program")
	build := exec.Command("go", "build", "-ldflags=-s", "-o", program, "testdata/stacks/goroutines.go")
	build.Env = append(os.Environ(), "GOARCH=arm64", "CGO_ENABLED=0")
	if r := outcome(t, build); r.code != 0 {
		t.Fatal(r.stderr)
	}
	file, printed := recorder{name: "plugin"}.record(t, program)
	checkMarkedStacks(t, file, printed, 48)
}

func TestDamagedTableIsAWarning(t *testing.T) {
	w := newWorkshop(t)
	w.expect("echo 'int main() {}' >m.c; "+triplets[1]+"-gcc -static m.c -o m; "+
		triplets[1]+"-objcopy --add-section .gnu_debugdata=m.c m; emutrace record -o m.trace -- ./m",
		0, "could not read all of 1 symbol file", ".gnu_debugdata")
}
