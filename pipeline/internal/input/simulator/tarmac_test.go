package simulator

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
)

var bankNames = []string{"", "msp", "psp", "usr", "svc", "irq", "fiq", "abt", "und", "hyp", "mon",
	"el0", "el1", "el2", "el3"}

// describeTarmac spells records as "A PC ENCODING @TIME BANK", "sp VALUE BANK" and so on, with commas between them.
func describeTarmac(records []Record) string {
	var all []string
	for _, r := range records {
		text := fmt.Sprintf("%x", r.Address)
		switch r.Kind {
		case Instruction:
			text = fmt.Sprintf("%c %s %0*x @%d", "?ATO"[r.Set], text, 2*int(r.Size), r.Value, r.Time)
		case StackPointer:
			text = "sp " + text
		case SelectStack:
			text = "select"
		case Exception:
			text = strings.TrimSuffix("exception "+text, " ffffffffffffffff")
		case Vector:
			text = "vector " + text
		}
		text = strings.TrimSpace(text + " " + bankNames[r.Bank])
		if r.Core != 0 {
			text += fmt.Sprint(" cpu", r.Core)
		}
		all = append(all, text)
	}
	return strings.Join(all, ", ")
}

func parse(text string) (records []Record, facts Facts, err error) {
	p := new(tarmacParser)
	for line := range strings.SplitSeq(text, "\n") {
		records, err = p.Parse([]byte(line), records)
		if err != nil {
			break
		}
	}
	return records, p.Facts(), err
}

var dialects = []struct {
	name, text, want string
	processor        isa.Set
	unit             event.Unit
}{
	{"Fast Models", `7 clk IS (7) 00001000 d1fb T irq_s : BNE 0xffa
7 clk R r13_irq 00007ff0
7 clk R SPSR_irq 000001d3
8 clk IF (8) 00001002:000080001002_NS,000080001004_NS f000f802 T sys_n : BL 0x100a`,
		"T 1000 d1fb @7 irq, sp 7ff0 irq, T 1002 f000f802 @8 usr", isa.ARM, event.Cycles},
	{"Fast Models of a Cortex-M", `0 ps E 00000040 00000001 CoreEvent_RESET
0 ps R CONTROL 00000000
2500 ps IT (1) 00000040 df00 T thread : SVC #0
2500 ps E 00000000 handler 00000019 CoreEvent_ModeChange
2500 ps E 00000042 0000000b CoreEvent_SVCALL
2500 ps R r13_process_s 20000fe0
2500 ps R MSPLIM 20000000
2500 ps R CONTROL 00000000
5000 ps IT (2) 00000080 f3828814 T handler : MSR CONTROL,r2
5000 ps R CONTROL 00000001
5000 ps R CONTROL_S 00000002`,
		"select msp, T 40 df00 @2, exception 42, sp 20000fe0 psp, T 80 f3828814 @5, select msp, select psp",
		isa.CortexM, event.Nanoseconds},
	{"gem5", `250 clk cpu1 IT (1) 00400000 d503201f O EL1t_ns :   NOP
500 clk cpu0 IT (2) 00400000 d503201f O EL2h_ns :   NOP`,
		"O 400000 d503201f @250 el0 cpu1, O 400000 d503201f @500 el2", isa.AArch64, event.Cycles},
	{"ES", `  90 tic ES  (ffff000000001000:54000040) O el1h_ns:  CCFAIL B.EQ 0x1008
         R ELR_EL1 0000000000000500
         LD 00004020  ........ 00000001
            00004010  00000002 ........
         EXC [0x280] IRQ
         R ELR_EL1 ffff0000_00001004
         R SP_EL1 ffff0000 00008000
         ES  (ffff000000002280:d69f03e0) O el1h_ns: ERET
  92 tic ES  (0000000000003000:--------) O el0t_ns:`,
		"O ffff000000001000 54000040 @90 el1, exception, exception ffff000000001004, sp ffff000000008000 el1, " +
			"O ffff000000002280 d69f03e0 @90 el1, exception 3000", isa.AArch64, event.Cycles},
	{"ES of A32", "5 ns ES (00000100:e24dd008) A und: SUB sp,sp,#8\n  R R13 (UND) 00000ff8\n  R VBAR 00008000",
		"A 100 e24dd008 @5 und, sp ff8 und, vector 8004, vector 8008, vector 800c, vector 8010, vector 8014, " +
			"vector 8018, vector 801c", isa.ARM, event.Nanoseconds},
	{"Cortex-M4", `  30 cyc IT (00000200:00000009) 00000200     b082 T16 SUB sp,sp,#8
  30 cyc R r13 200000f8 (PSP)
  31 cyc R r13 2000xxXx (MSP)
  31 cyc IT (00000202:0000000a) 00000202 fb00f001 T32 MUL r0,r0,r1`,
		"T 200 b082 @30, sp 200000f8 psp, T 202 fb00f001 @31", isa.CortexM, event.Cycles},
	{"Cortex-R5", `10 ns IT (00000020:00000001) 00000020 e1a00000 A :  NOP
20 ns R r13 00000ff8
20 ns IT (00000024:00000002) 00000024 e24dd008 A :  SUB sp,sp,#8
30 ns IT (00000028:00000003) 00000028 e1a00000 A :  NOP`,
		"A 20 e1a00000 @10, A 24 e24dd008 @20, sp ff8, A 28 e1a00000 @30", isa.ARM, event.Nanoseconds},
	{"Cortex-M0", "40ns IT 00000100 e7fe        B 0x100", "T 100 e7fe @40", isa.CortexM, event.Nanoseconds},
	{"Cortex-M0+", "1.5us E LOCKUP 0\n2.034900us IT 00000100 f000f802 BL 0x108",
		"T 100 f000f802 @2034", isa.CortexM, event.Nanoseconds},
	{"pc in brackets", "60 cs IT (0000000000401000) e1a00000 A  ---_- :  nop",
		"A 401000 e1a00000 @60", isa.ARM, event.Cycles},
	{"no times", "IT (1) 00001000 d503201f O EL3h_s : NOP", "O 1000 d503201f @0 el3", isa.AArch64, ""},
	{"the program's output", `1 clk IT (1) 00000100 beab T thread : BKPT #0xab
7 IS prime
IT works
E 12 apples

R is a letter
Sum: 2 clk IT (2) 00000102 bf00 T thread : NOP`, "T 100 beab @1, T 102 bf00 @2", isa.CortexM, event.Cycles},
}

func TestDialects(t *testing.T) {
	for _, test := range dialects {
		t.Run(test.name, func(t *testing.T) {
			records, facts, err := parse(test.text)
			if got := describeTarmac(records); err != nil || got != test.want {
				t.Errorf("got %s, %v\nwant %s", got, err, test.want)
			}
			if !facts.KnowsProcessor || facts.Processor != test.processor || facts.Unit != test.unit {
				t.Errorf("facts are %+v", facts)
			}
			if !Tarmac.Recognize([]byte("Simulation of 3 May\r\n\r\n" + test.text)) {
				t.Error("it is not recognised after a banner")
			}
		})
	}
}

func TestVectorsOfA64(t *testing.T) {
	records, _, err := parse("R VBAR_EL2 0000000000000000\nR VBAR_EL1 0000000000080000")
	if err != nil || len(records) != 16 || records[0].Address != 0x80000 || records[15].Address != 0x80780 {
		t.Error(describeTarmac(records), err)
	}
}

func TestLinesThatOnlyStartAsRecords(t *testing.T) {
	for line, want := range map[string]error{
		"1 clk IT": errTarmacInstruction,
		"1 clk IT (1) 0000100g e1a00000 A svc_s : NOP": errTarmacInstruction,
		"1 clk IT (1) 00001000 e1a0 A svc_s : NOP":     errTarmacInstruction,
		"1 clk IT (1) 00001000 e1a00000 Q svc_s : NOP": errTarmacInstruction,
		"IT (1) 00001000":                             errTarmacInstruction,
		"1 tic ES (00001000) A svc: NOP":              errTarmacInstruction,
		"1 tic ES (00001000:e1a0":                     errTarmacInstruction,
		"1 clk R MSP":                                 errTarmacRegister,
		"1 clk R SP_EL1 00zz0000":                     errTarmacRegister,
		"1 clk R SP 00000000 00000000 00000000":       errTarmacRegister,
		"1 clk E nowhere 0000000b CoreEvent_SVCALL":   errTarmacException,
		"99999999999999999us IT 00000100 bf00 NOP":    errTime,
		"99999999999999999999ns IT 00000100 bf00 NOP": errTime,
	} {
		if _, _, err := parse(line); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", line, err, want)
		}
	}
}

func TestTooManyCores(t *testing.T) {
	if _, _, err := parse("1 clk cpu1024 IT (1) 00001000 d503201f O EL3h_s : NOP"); !diag.IsLimit(err) {
		t.Error(err)
	}
}

func TestRecognitionWithoutAnInstruction(t *testing.T) {
	for head, want := range map[string]bool{
		"Tarmac Text Rev 3t\n":                      true,
		"0 clk R X0 0000000000000000\n":             true,
		"0 ps cpu0 SIGNAL: SIGNAL=Reset STATE=N\n":  true,
		"0 clk CACHE MAINTENANCE Invalidate\n":      true,
		"10 B main\n12 E main\n":                    false,
		"10 ns R main\n12 ns E main\n":              false,
		"IT IS NOT A TRACE\n":                       false,
		"core   0: 0x80000282 (0x00000073) ecall\n": false,
	} {
		if Tarmac.Recognize([]byte(head)) != want {
			t.Errorf("%q: want %v", head, want)
		}
	}
}

func FuzzTarmac(f *testing.F) {
	for _, test := range dialects {
		f.Add(test.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		records, _, _ := parse(text)
		for _, r := range records {
			isWhole := r.Size == 4 && r.Set != AnySet || r.Size == 2 && r.Set == Thumb
			if r.Core >= MaxCores || r.Bank >= MaxBanks || r.Kind == Instruction && !isWhole {
				t.Fatalf("%+v", r)
			}
		}
	})
}
