package acceptance

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var schedulerBoards = map[string]struct{ compiler, emulator, options string }{
	"m0":   {"arm-none-eabi-gcc", "qemu-system-arm", "-M microbit -semihosting"},
	"m3":   {"arm-none-eabi-gcc", "qemu-system-arm", "-M mps2-an385 -semihosting"},
	"rv32": {"riscv64-unknown-elf-gcc", "qemu-system-riscv32", "-M virt -bios none"},
	"a64":  {"aarch64-linux-gnu-gcc", "qemu-system-aarch64", "-M virt -cpu cortex-a53 -semihosting"},
}

const schedulers = "testdata/schedulers"

// recordScheduler builds a program such as "m3 a.c -O0", and any further ones that the first starts.
// It returns the trace, and all that was printed.
func recordScheduler(t *testing.T, programs ...string) (trace, printed string) {
	t.Helper()
	return recordSchedulerWith(t, "", programs...)
}

func recordSchedulerWith(t *testing.T, flags string, programs ...string) (trace, printed string) {
	t.Helper()
	board := schedulerBoards[strings.Fields(programs[0])[0]]
	need(t, "cc", board.compiler, board.emulator)
	t.Parallel()
	dir := t.TempDir()
	trace = filepath.Join(dir, "out.trace")
	script := "out=" + dir + "; start=$SAMPLES/firmware/start; . $start/boards.sh\n"
	line := fmt.Sprintf("%s %s -nographic -monitor none -nic none -icount shift=5,sleep=off -kernel $out/0.elf",
		board.emulator, board.options)
	for i, program := range programs {
		script += fmt.Sprintf("firmware %d %s\n", i, program)
		if i > 0 {
			line += fmt.Sprintf(" -device loader,file=$out/%d.elf", i)
		}
	}
	r := shell(t, schedulers,
		script+"emutrace record --recorder plugin --stop-after 5000000 "+flags+" -o "+trace+" -- "+line)
	return trace, r.stdout + r.stderr
}

func TestEachTaskIsAThreadUnderAnyScheduler(t *testing.T) {
	for name, program := range map[string]string{
		"cooperative":                 "m3 called.c",
		"cooperative and unoptimised": "m0 called.c -O0",
		"entered by a jump":           "rv32 called.c -DBY_JUMP",
		"small stacks":                "m0 called.c -DSTACK_WORDS=48",
		"switched inside a handler":   "rv32 called.c -DPREEMPTIVE -DBY_TRAMPOLINE",
		"registers in a record":       "m0 trapped.c -Os",
		"registers on the stack":      "rv32 stacked.c -msave-restore",
		"on SP_EL0":                   "a64 trapped.c",
		"mixed, with vectors":         "rv32 trapped.c -DMIXED",
		"mixed, on SP_EL0":            "a64 trapped.c -DMIXED -O0",
	} {
		t.Run(name, func(t *testing.T) {
			trace, _ := recordScheduler(t, program+" work.c")
			readCalls(t, schedulers+"/work.tsv").check(t, trace)
			want := map[string]int{"0.elf": 1, "left": 1, "right": 1, "watcher": 1, "job": 5}
			if strings.Contains(program, "TRAMPOLINE") {
				want = map[string]int{"0.elf": 1, "worker": 2, "watcher": 1, "job": 5}
			}
			wantThreads(t, trace, want)
		})
	}
}

func wantThreads(t *testing.T, trace string, want map[string]int) {
	t.Helper()
	got := map[string]int{}
	for _, thread := range readTrace(t, read(t, trace), nil).Key.Threads {
		got[thread.Name]++
	}
	if !maps.Equal(got, want) {
		t.Errorf("the threads are %v, want %v", got, want)
	}
}

func TestAKernelOfOnesOwnNamesItsTasks(t *testing.T) {
	for _, program := range []string{"m3 called.c", "rv32 trapped.c", "a64 trapped.c"} {
		t.Run(program, func(t *testing.T) {
			trace, _ := recordSchedulerWith(t, "--task-pointer current", program+" work.c -DDESCRIBED")
			wantThreads(t, trace, map[string]int{"0.elf": 1, "slot 0": 1, "slot 1": 1, "slot 2": 5, "slot 3": 1})
			for _, thread := range info(t, trace).Processes[0].Threads {
				if thread.Name != "0.elf" && (thread.StackBytes == 0 || thread.StackBytes >= thread.StackSize) {
					t.Errorf("%s has used %d of %d bytes", thread.Name, thread.StackBytes, thread.StackSize)
				}
			}
		})
	}
}

func TestCodeThatIsCopiedKeepsItsNames(t *testing.T) {
	trace, _ := recordScheduler(t, "rv32 moved.c")
	calls := map[string]uint64{}
	for _, f := range report(t, trace).Functions {
		calls[f.Name] += f.Calls
	}
	if calls["moved"] != 3 {
		t.Errorf("got %v", calls)
	}
}

func TestHandlersThatAreCalledOrReturnOddly(t *testing.T) {
	for name, programs := range map[string][]string{
		"table in RAM":        {"m0 handlers.c -O0 -DTABLE_IN_RAM"},
		"main on PSP":         {"m3 handlers.c -DON_PSP"},
		"RISC-V":              {"rv32 handlers.c"},
		"after a boot loader": {"m3 boot.c", "m3 handlers.c -Wl,--defsym=ROM=0x10000"},
	} {
		t.Run(name, func(t *testing.T) {
			trace, _ := recordScheduler(t, programs...)
			want := readCalls(t, schedulers+"/handlers.tsv")
			want.calls[edge{"-", "main"}] = uint64(len(programs))
			want.check(t, trace)
			if threads := report(t, trace).Threads; threads != 1 {
				t.Errorf("%d threads", threads)
			}
		})
	}
}

func TestOnlyAGuestThatSwitchesSpacesIsWarnedOfItsMMU(t *testing.T) {
	for option, warns := range map[string]bool{"-DSWITCHES": true, "-USWITCHES": false} {
		t.Run(option, func(t *testing.T) {
			if _, printed := recordScheduler(t, "a64 mapped.c "+option); strings.Contains(printed, "its MMU") != warns {
				t.Error(printed)
			}
		})
	}
}

func TestStackUseIsWhatPaintingMeasures(t *testing.T) {
	// A frame may not be written to its end.
	const unwritten = 16
	for _, program := range []string{"m0 -O2", "m3 -O2", "m3 -O0", "rv32 -O2", "rv32 -O0"} {
		t.Run(program, func(t *testing.T) {
			trace, printed := recordScheduler(t, program+" painted.c")
			measured := map[string]uint64{}
			for _, thread := range info(t, trace).Processes[0].Threads {
				measured[cmp.Or(strings.TrimPrefix(thread.Name, "0.elf"), "main")] = thread.StackBytes
			}
			lines := regexp.MustCompile(`painted (\w+) (\w+)`).FindAllStringSubmatch(printed, -1)
			if len(lines) != len(measured) {
				t.Fatalf("measured %v, and the program printed %s", measured, printed)
			}
			for _, line := range lines {
				painted, err := strconv.ParseUint(line[2], 0, 64)
				must(t, err)
				t.Log(line[1], painted, measured[line[1]])
				if got := measured[line[1]]; got < painted || got > painted+unwritten {
					t.Errorf("%s used %d bytes, and painted %d", line[1], got, painted)
				}
			}
		})
	}
}
