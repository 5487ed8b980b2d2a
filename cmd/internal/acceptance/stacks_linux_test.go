package acceptance

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"emutrace/dmtrace"
)

// letters are what the programs in testdata/stacks print for their functions.
var letters = map[string]string{
	"main": "m", "even_fiber": "e", "odd_fiber": "o", "left": "l", "right": "r", "handler": "h",
	"large": "L", "huge": "H", "grown": "g", "first": "1", "second": "2",
}

// startUpFrames is the most that the loader, a C library or Go's runtime puts below a stack's first function.
const startUpFrames = 5

// spell writes a stack as its program would. A frame that should not be there keeps its name.
func spell(stack []string) string {
	first := slices.IndexFunc(stack, func(name string) bool { return letters[name] != "" })
	if first < 0 || first > startUpFrames {
		first = 0
	}
	var path strings.Builder
	stack = stack[first:]
	for i, name := range stack {
		// The compiler moves a function's rare paths to a symbol of their own, which shows under the function.
		if i > 0 && name == stack[i-1]+".cold" {
			continue
		}
		path.WriteString(cmp.Or(letters[name], "<"+name+">"))
	}
	return path.String()
}

// checkMarkedStacks compares the stack at each entry of mark with those that the program printed.
// Threads print in any order, so each stack only has to come as often. It also checks that
// so many fibers have a thread each, named after their first function.
func checkMarkedStacks(t *testing.T, file, printed string, fibers int) {
	t.Helper()
	content := read(t, file)
	key := readTrace(t, content, nil).Key
	names := map[uint32]string{}
	for _, m := range key.Methods {
		names[m.ID] = strings.TrimPrefix(m.Name, "main.")
	}
	truth, unseen := strings.Fields(printed), map[string]int{}
	for _, path := range truth {
		unseen[path]++
	}
	var wrong []string
	marks := 0
	stacks, roots := map[int][]string{}, map[int]string{}
	readTrace(t, content, func(r dmtrace.Record) {
		thread := int(r.Thread)
		stack := stacks[thread]
		if r.Action != dmtrace.Enter {
			stacks[thread] = stack[:len(stack)-1]
			return
		}
		name := names[r.Method]
		stacks[thread] = append(stack, name)
		if strings.HasSuffix(name, "_fiber") {
			roots[thread] = name
		}
		if name != "mark" {
			return
		}
		marks++
		path := spell(stack)
		unseen[path]--
		if unseen[path] < 0 {
			wrong = append(wrong, path)
		}
	})
	if len(wrong) > 0 {
		t.Errorf("%d of %d stacks are wrong, first %.300q", len(wrong), marks, wrong[:min(3, len(wrong))])
	}
	if marks != len(truth) || marks < 1000 {
		t.Errorf("%d calls of mark, and the program printed %d", marks, len(truth))
	}
	if fibers == 0 && len(key.Threads) != 1 {
		t.Errorf("%d threads, want 1", len(key.Threads))
	}
	if len(roots) != fibers {
		t.Errorf("%d threads run fibers, want %d", len(roots), fibers)
	}
	for _, thread := range key.Threads {
		if root := roots[thread.ID]; !strings.Contains(thread.Name, root) {
			t.Fatalf("the thread of %s is named %q", root, thread.Name)
		}
	}
}

func TestRandomWalksInCHaveTrueStacks(t *testing.T) {
	targets := map[string]struct{ triplet, flags string }{
		"arm": {triplets[0], ""}, "thumb2": {triplets[0], "-mthumb -march=armv7-a"},
		"aarch64": {triplets[1], ""}, "riscv64": {triplets[2], ""}, "x86-64": {triplets[3], ""},
	}
	walks := map[string]struct {
		source, flags string
		fibers        int
	}{
		"fibers":                   {"fibers.c", "-static", 8},
		"fibers in a shared libc":  {"fibers.c", "", 8},
		"fibers among threads":     {"fibers.c", "-static -DMIGRATE", 8},
		"longjmp":                  {"jumps.c", "", 0},
		"longjmp with alloca":      {"jumps.c", "-static -DALLOCA", 0},
		"longjmp out of a handler": {"jumps.c", "-static -DFAULT", 0},
		"large frames":             {"frames.c", "-static -fstack-clash-protection", 0},
		"exceptions":               {"exceptions.cpp", "-static", 0},
	}
	for targetName, target := range targets {
		for walkName, walk := range walks {
			t.Run(targetName+"/"+walkName, func(t *testing.T) {
				t.Parallel()
				flags := strings.Fields(target.flags + " " + walk.flags)
				program := compile(t, target.triplet, "testdata/stacks/"+walk.source, flags...)
				for name, command := range map[string][]string{"quiet": {program}, "timer": {program, "timer"}} {
					t.Run(name, func(t *testing.T) {
						byPlugin(t, target.triplet, func(t *testing.T, r recorder) {
							file, printed := r.record(t, command...)
							checkMarkedStacks(t, file, printed, walk.fibers)
						})
					})
				}
			})
		}
	}
}

func TestRandomWalkOnRV32HasTrueStacks(t *testing.T) {
	need(t, "qemu-riscv32")
	for _, level := range []string{"-O2", "-Os"} {
		t.Run(level, func(t *testing.T) {
			program := compile(t, triplets[2], "testdata/stacks/rv32.c",
				level, "-march=rv32imac", "-mabi=ilp32", "-static", "-nostdlib", "-ffreestanding")
			file, printed := recorder{name: "plugin"}.record(t, program)
			checkMarkedStacks(t, file, printed, 6)
		})
	}
}

func TestRandomWalksInGoHaveTrueStacks(t *testing.T) {
	for i, port := range []string{"arm", "arm64", "riscv64", "amd64"} {
		t.Run(port, func(t *testing.T) {
			t.Parallel()
			need(t, emulatorOf(triplets[i]))
			program := filepath.Join(t.TempDir(), "program")
			build := exec.Command("go", "build", "-o", program, "testdata/stacks/goroutines.go")
			build.Env = append(os.Environ(), "GOARCH="+port, "CGO_ENABLED=0")
			if r := outcome(t, build); r.code != 0 {
				t.Fatal(r.stderr)
			}
			byPlugin(t, triplets[i], func(t *testing.T, r recorder) {
				file, printed := r.record(t, program)
				checkMarkedStacks(t, file, printed, 48)
			})
		})
	}
}
