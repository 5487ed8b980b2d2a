package qemu

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/stack/stacktest"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/pipeline/option"
)

// storedLog returns the sample log, and its program's symbols.
func storedLog(t testing.TB) (string, *symbolize.Library) {
	t.Helper()
	log, err := os.ReadFile("../../../../testdata/qemu/fib.log")
	if err != nil {
		t.Fatal(err)
	}
	library, err := symbolize.Open(t.Context(), option.Symbols{ELF: "../../../../testdata/qemu/fib"}, symbolize.Sharing{})
	if err != nil {
		t.Fatal(err)
	}
	return string(log), library
}

func rebuildLog(log string, library *symbolize.Library) (*eventtest.Validator, error) {
	v := &eventtest.Validator{Table: new(event.Table)}
	return v, stacktest.Rebuild(&input.Input{Library: library.Copy(), Table: v.Table}, log, parseUser, v)
}

// blocksOfFib names some blocks of the sample program, as a Trace record gives them.
var blocksOfFib = strings.NewReplacer(
	"start", "0x1 [0/400158/0/0]", // calls fib
	"fib", "0x2 [0/4000b0/0/0]", // goes on to base
	"base", "0x3 [0/4000e0/0/0]", // returns
	"back", "0x4 [0/400168/0/0]", // in _start, after fib
	"handler", "0x5 [0/4000f0/0/0]", // leaf, which returns
	"trampoline", "0x6 [0/5500801000/0/0]",
	"stopped", "Stopped execution of TB chain before 0x2 [4000b0]",
	"signal", "--- SIGALRM {si_signo=SIGALRM} ---",
	"0:", "Trace 0:", "1:", "Trace 1:", ", ", "\n",
)

func TestLoggedBlocks(t *testing.T) {
	log, library := storedLog(t)
	descriptions := regexp.MustCompile(`(?m)^(Trace|--- |\d+ \w+\().*\n`).ReplaceAllString(log, "")
	for name, c := range map[string]struct{ lines, want string }{
		"a stopped block is neither called nor counted twice": {
			"0: start, 0: fib, stopped, 0: fib, 0: base, 0: back",
			"1 0 0 +_start; 1 4 4 +fib; 1 14 14 -fib; 1 17 17 -_start",
		},
		"a signal between a call and its callee": {
			"0: start, signal, 0: handler, 0: trampoline, 0: fib",
			"1 0 0 +_start; 1 4 4 +leaf; 1 7 7 -leaf; 1 7 7 +sigreturn_code; 1 9 9 -sigreturn_code; " +
				"1 9 9 +fib; 1 15 15 -fib; 1 15 15 -_start",
		},
		"an ignored signal": {
			"0: start, signal, 0: fib",
			"1 0 0 +_start; 1 4 4 +fib; 1 10 10 -fib; 1 10 10 -_start",
		},
		"the thread that took a signal is not the next to run": {
			"0: start, 1: start, signal, 0: fib, 1: handler",
			"1 0 0 +_start; 2 0 0 +_start; 1 4 4 +fib; 2 8 4 +leaf; 2 17 7 -leaf; 2 17 7 -_start; " +
				"1 17 10 -fib; 1 17 10 -_start",
		},
		"one of two threads in a block is stopped": {
			"0: fib, 1: fib, stopped, 1: base, 0: fib",
			"1 0 0 +fib; 2 0 0 +fib; 2 16 10 -fib; 1 16 6 -fib",
		},
		"a record in the middle of a system call": {
			`0: start, 9 openat(-100,"a Trace 7: b",0)0: fib,  = 4`,
			"1 0 0 +_start; 1 4 4 +fib; 1 10 10 -fib; 1 10 10 -_start",
		},
	} {
		v, err := rebuildLog(descriptions+blocksOfFib.Replace(c.lines)+"\n9 exit_group(0)\n", library)
		if err != nil || v.Text() != c.want {
			t.Errorf("%s: %v\ngot  %s\nwant %s", name, err, v.Text(), c.want)
		}
	}
}

func TestHowALogEnds(t *testing.T) {
	log, library := storedLog(t)
	beforeExit := log[:strings.LastIndex(strings.TrimSpace(log), "\n")+1]
	for ending, want := range map[string]string{
		"--- SIGSEGV {si_signo=SIGSEGV} ---\n":                           "",
		blocksOfFib.Replace("1: start, --- SIGINT {} ---, 0: handler, "): "QEMU was killed",
		"9 exit(0)\n":                          "",
		"Trace 0: 0x7f":                        "QEMU was killed, or the log was cut",
		`9 execve("/bin/sh",{"sh",NULL})`:      `executed "/bin/sh"`,
		"9 close(3)":                           "closed the log's descriptor",
		"9 clone(CLONE_CHILD_SETTID|0x11,0)\n": "forks",
		"Trace 0: 0x9 [0/1234/0/0]\n":          "never described",
	} {
		_, err := rebuildLog(beforeExit+ending, library)
		if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || !diag.IsDamage(err)) {
			t.Errorf("%q: got %v, want %q", ending, err, want)
		}
	}
}

func FuzzQEMULog(f *testing.F) {
	log, library := storedLog(f)
	loading, running, _ := strings.Cut(log, "----------------")
	f.Add(loading, running)
	f.Add(loading, `1 openat(-100,"/lib/a.so",O_CLOEXEC) = 4`+"\nIN:\n0x10:  b538  push\n\n"+
		"target_mmap start=0x0 len=0x10 prot=0x5 flags=0x2 fd=4 offset=0x0\n"+
		"target_mmap_complete retaddr=0x10\n1 close(4)\n")
	f.Add(traceItems.ReplaceAllString(loading, ""), mapsCode+newCode+" = 0x7000\n1 munmap(0x7000,1)\n"+
		"IN:\n0x7000:  \nOBJD-T: c0035fd6\n\nIN:\n0x7004:  0f 05  syscall\n0x7006:  00\n\n")
	f.Fuzz(func(t *testing.T, loading, running string) {
		if v, err := rebuildLog(loading+running, library); v.Broken {
			t.Error(err)
		}
	})
}

func BenchmarkQEMULog(b *testing.B) {
	log, library := storedLog(b)
	// The sample's calls of fib, again and again from its first block.
	firstPart, _, _ := strings.Cut(log, "IN: signal_self")
	lap := strings.Join(regexp.MustCompile(`(?m)^Trace.*\n`).FindAllString(firstPart, -1), "")
	log += strings.Repeat(lap, 5000)
	b.SetBytes(int64(len(log)))
	b.ReportAllocs()
	for b.Loop() {
		in := &input.Input{Library: library, Table: new(event.Table)}
		if err := stacktest.Rebuild(in, log, parseUser, event.Discard{}); err != nil {
			b.Fatal(err)
		}
	}
}

func TestAnotherBuildOfTheSameSizeIsNoticed(t *testing.T) {
	log, library := storedLog(t)
	for text, warnings := range map[string]int{log: 0, strings.Replace(log, "528000c0", "528000e0", 1): 1} {
		if v, err := rebuildLog(text, library); err != nil || len(v.Table.Warnings()) != warnings {
			t.Errorf("got %q, %v", v.Table.Warnings(), err)
		}
	}
}

func TestWindowSeesAQEMULogsSwitchesInsideCalls(t *testing.T) {
	log, library := storedLog(t)
	log = regexp.MustCompile(`(?m)^(Trace|--- |\d+ \w+\().*\n`).ReplaceAllString(log, "")
	log += blocksOfFib.Replace("0: fib, 1: fib, 1: base, 0: base") + "\n9 exit_group(0)\n"
	stacktest.CheckTurns(t, 0, "222222"+"111111"+"1111"+"2222", func(table *event.Table, sink event.Sink) error {
		return stacktest.Rebuild(&input.Input{Library: library.Copy(), Table: table}, log, parseUser, sink)
	})
}
