package qemu

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/stack/stacktest"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/pipeline/option"
)

// sample is a small AArch64 program, whose blocks serve as firmware.
type sample struct {
	userLog, descriptions string
	library               *symbolize.Library
}

func openSample(t testing.TB) sample {
	t.Helper()
	log, err := os.ReadFile("../../../../testdata/qemu/fib.log")
	if err != nil {
		t.Fatal(err)
	}
	library, err := symbolize.Open(t.Context(), option.Symbols{ELF: "../../../../testdata/qemu/fib"}, symbolize.Sharing{})
	if err != nil {
		t.Fatal(err)
	}
	groups := regexp.MustCompile(`(?m)^IN:.*\n(0x.*\n)+\n`).FindAllString(string(log), -1)
	return sample{userLog: string(log), descriptions: strings.Join(groups, "") + emptyHandler, library: library}
}

func (s sample) read(log string, stopAfter uint64) (*eventtest.Validator, error) {
	v := &eventtest.Validator{Table: new(event.Table)}
	in := &input.Input{Library: s.library.Copy(), Table: v.Table, StopAfter: stopAfter}
	return v, stacktest.Rebuild(in, log, parseBoard, v)
}

const emptyHandler = "IN:\n0x800:  d69f03e0  eret\n\n"

var records = strings.NewReplacer(
	"start", "0x1 [0/400158/0/ff000200]", // 4 instructions, which call fib
	"fib", "0x2 [0/4000b0/0/ff000200]", // 6, which go on to base
	"base", "0x3 [0/4000e0/0/ff000200]", // 4, which return
	"back", "0x4 [0/400168/0/ff000200]", // 3, in _start
	"handler", "0x5 [0/800/0/ff000200]",
	"stopped", "Stopped execution of TB chain before 0x2 [4000b0]",
	"rewound", "cpu_io_recompile: rewound execution of TB to",
	"irq", "Taking exception 5 [IRQ] on CPU 0\n...to EL1 PC 0x800 PSTATE 0x3c5",
	"abort", "Taking exception 4 [Data Abort] on CPU 0\n...with ELR 0x400160\n...to EL1 PC 0x800 PSTATE 0x3c5",
	"0:", "Trace 0:", "1:", "Trace 1:", ", ", "\n",
)

func TestOnlyWhatRanIsCounted(t *testing.T) {
	s := openSample(t)
	const want = "1 0 0 +_start; 1 4 4 +fib; 1 14 14 -fib; 1 17 17 -_start"
	call := "IN:\n0x400164:  97ffffd3  bl\n\nTrace 0: 0x9 [0/400164/0/ff000201]\n" + records.Replace("0: fib, ")
	for name, log := range map[string]string{
		"a plain run":                           records.Replace("0: start, 0: fib, "),
		"a stopped block":                       records.Replace("0: start, 0: fib, stopped, 0: fib, "),
		"a block rewound to its start":          records.Replace("0: start, 0: fib, rewound 4000b0, 0: fib, "),
		"a rewind that gives the block's start": records.Replace("0: start, rewound 400158, ") + call,
		"a block rewound to its call":           records.Replace("0: start, rewound 400164, ") + call,
	} {
		v, err := s.read(s.descriptions+log+records.Replace("0: base, 0: back, "), 0)
		if err != nil || v.Text() != want || len(v.Table.Warnings()) > 0 {
			t.Errorf("%s: %v, %q\ngot  %s\nwant %s", name, err, v.Table.Warnings(), v.Text(), want)
		}
	}
}

func TestFaultedInstructionsAreCountedOnce(t *testing.T) {
	s := openSample(t)
	const rest = "IN:\n0x400160:  528000c0  mov\n0x400164:  97ffffd3  bl\n\nTrace 0: 0x9 [0/400160/0/ff000200]\n"
	fault := records.Replace("0: start, abort, 0: handler, ")
	v, err := s.read(s.descriptions+fault+rest+records.Replace("0: fib, "), 0)
	if err != nil || !strings.HasSuffix(v.Text(), "1 5 5 +fib; 1 11 11 -fib; 1 11 11 -_start") {
		t.Errorf("got %s, %v", v.Text(), err)
	}
}

func TestAnInterruptIsTheSameWithoutItsLines(t *testing.T) {
	s := openSample(t)
	told, _ := s.read(s.descriptions+records.Replace("0: start, irq, 0: handler, 0: fib, "), 0)
	untold, err := s.read(s.descriptions+records.Replace("0: start, 0: handler, 0: fib, "), 0)
	if err != nil || told.Text() != untold.Text() || !strings.Contains(told.Text(), "1 5 5 +fib") {
		t.Errorf("got %s and %s, %v", told.Text(), untold.Text(), err)
	}
}

func TestOneOfTwoCoresInABlockIsStopped(t *testing.T) {
	s := openSample(t)
	v, err := s.read(s.descriptions+records.Replace("0: fib, 1: fib, stopped, 1: base, 0: fib, "), 0)
	if err != nil || !strings.Contains(v.Text(), "1 16 6 -fib") || !strings.Contains(v.Text(), "2 16 10 -fib") {
		t.Errorf("got %s, %v", v.Text(), err)
	}
}

func TestStopAfterEndsWithTheBlockThatReachesIt(t *testing.T) {
	s := openSample(t)
	v, err := s.read(s.descriptions+records.Replace("0: start, 0: fib, 0: base, 0: back, ")+"Trace ?\n", 5)
	if err != nil || !strings.HasSuffix(v.Text(), "1 10 10 -_start") || len(v.Table.Warnings()) > 0 {
		t.Errorf("got %s, %q, %v", v.Text(), v.Table.Warnings(), err)
	}
}

func TestWhatIsSaidOfABadLog(t *testing.T) {
	s := openSample(t)
	running := records.Replace("0: start, 0: fib, ")
	whole := s.descriptions + running
	for want, log := range map[string]string{
		"without in_asm":            running,
		"without exec":              s.descriptions,
		"without nochain":           whole + "Linking TBs 0x1 index 0 -> 0x2\n",
		"never described":           whole + "Trace 0: 0x9 [0/1234/0/0]\n",
		"not in the last block":     whole + records.Replace("rewound 10, "),
		"too many cores":            whole + "Trace 2000: 0x1 [0/400158/0/0]\n",
		"partial: the log ends":     whole + "Trace 0: 0x7f",
		"SIGABRT in fib":            whole + "qemu: fatal: Lockup: can't escalate\n",
		"another build":             strings.Replace(whole, "528000c0", "528000e0", 1),
		"another kind of processor": "IN:\nPriv: 3; Virt: 0\n",
	} {
		v, err := s.read(log, 0)
		said := strings.Join(v.Table.Warnings(), "\n")
		if err != nil {
			said = err.Error()
		}
		if !strings.Contains(said, want) {
			t.Errorf("got %q, want %q", said, want)
		}
	}
}

func TestUserModeLogsAreLeftToTheirOwnKind(t *testing.T) {
	s := openSample(t)
	for head, want := range map[string]bool{
		s.userLog: false,
		"Trace 0: 0x1 [00000000/00400158/00000001/00000200]\n": false,
		"Trace 0: 0x1 [00000000/00400158/00000001/ff000200]\n": true,
		"Loaded reset SP 0x0 PC 0x0 from vector table\n":       true,
	} {
		if BoardLog.Recognize([]byte(head)) != want {
			t.Errorf("%.60q: want %v", head, want)
		}
	}
}

func FuzzQEMUSystemLog(f *testing.F) {
	s := openSample(f)
	f.Add(records.Replace("0: start, abort, 0: handler, 0: fib, stopped, 1: fib, rewound 4000b8, irq, 1: handler, "))
	f.Add(records.Replace("0: start,  PC=400158, X29=0 SP=8000, 0: fib,  pc 4000b0,  mhartid 0,  x0/zero 0 x2/sp 70, ") +
		"riscv_cpu_do_interrupt: hart:0, async:0, cause:2, epc:0x4000b4\nIN:\n0x7000:  \nOBJD-T: c0035fd6\n\n")
	f.Fuzz(func(t *testing.T, log string) {
		if v, err := s.read(s.descriptions+log, 0); v.Broken {
			t.Error(err)
		}
	})
}

func TestSeveralCoresAreRewoundAtOnce(t *testing.T) {
	s := openSample(t)
	const call = "IN:\n0x400164:  97ffffd3  bl\n\n"
	const retry = "0x9 [0/400164/0/ff000201]"
	log := call + records.Replace("0: start, 1: start, rewound 400164, rewound 400164, 0: "+retry+", 1: "+retry+
		", 0: fib, 1: fib, 0: base, 1: base, ")
	v, err := s.read(s.descriptions+log, 0)
	if err != nil || !strings.Contains(v.Text(), "1 28 14 -fib") || !strings.Contains(v.Text(), "2 28 14 -fib") {
		t.Errorf("got %s, %v", v.Text(), err)
	}
}
