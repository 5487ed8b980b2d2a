package isa

import (
	"encoding/hex"
	"slices"
	"testing"
)

func fromHex(t *testing.T, text string) []byte {
	t.Helper()
	code, err := hex.DecodeString(text)
	if err != nil {
		t.Fatal(err)
	}
	return code
}

func TestX86Sizes(t *testing.T) {
	for name, text := range map[string]string{
		"endbr64":               "f30f1efa",
		"padded nop":            "66662e0f1f840000000000",
		"mov $1, %ax":           "66b80100",
		"movabs $1, %rax":       "48b80100000000000000",
		"movabs 1, %eax":        "a10100000000000000",
		"mov %fs:0x28, %rax":    "64488b042528000000",
		"movl $1, 0(%rip)":      "c7050000000001000000",
		"testb $1, 8(%rsp)":     "f644240801",
		"test $1, %ecx":         "f7c101000000",
		"neg %eax":              "f7d8",
		"enter":                 "c8100000",
		"pshufb":                "660f3800c1",
		"palignr":               "660f3a0fc108",
		"vzeroupper":            "c5f877",
		"vinserti128":           "c4e37d38c101",
		"vmovdqu64 64(%rsi), …": "62e1fe486f4601",
	} {
		code := fromHex(t, text+"90")
		if got := slices.Collect(Sizes(X86, code)); !slices.Equal(got, []int{len(code) - 1, 1}) {
			t.Errorf("%s and a nop have sizes %v", name, got)
		}
	}
}

func TestX86Endings(t *testing.T) {
	for name, c := range map[string]struct {
		text        string
		ending      Ending
		target      uint64
		conditional bool
	}{
		"call":                       {"e8f6ffffff", Call, 0xffb, false},
		"call *%r11":                 {"41ffd3", Call, NoAddress, false},
		"repz ret":                   {"f3c3", Return, NoAddress, false},
		"ret $8":                     {"c20800", Return, NoAddress, false},
		"jmp":                        {"ebfe", Branch, 0x1000, false},
		"notrack jmp *%rax":          {"3effe0", Jump, NoAddress, false},
		"je":                         {"0f8400010000", Branch, 0x1106, true},
		"jrcxz":                      {"e302", Branch, 0x1004, true},
		"nop; rep movsq":             {"90f348a5", Branch, 0x1001, true},
		"movsq":                      {"48a5", FallThrough, NoAddress, false},
		"push (%rax)":                {"ff30", FallThrough, NoAddress, false},
		"an operand that spells ret": {"b0c3", FallThrough, NoAddress, false},
		"a call cut short":           {"e8f6ff", FallThrough, NoAddress, false},
	} {
		got := new(Decoder).Decode(X86, 0x1000, fromHex(t, c.text))
		if got.Ending != c.ending || got.Target != c.target || got.Conditional != c.conditional {
			t.Errorf("%s: got %+v, want %+v", name, got, c)
		}
	}
}

func TestX86SystemCallNumbers(t *testing.T) {
	for text, want := range map[string]int{
		"b83c000000":     60, // mov $60, %eax
		"48c7c00f000000": 15, // mov $15, %rax
		"31c0":           0,  // xor %eax, %eax
		"41b83c000000":   -1, // mov $60, %r8d
		"b83c00000089c7": 60, // mov $60, %eax; mov %eax, %edi
		"b83c00000089d0": -1, // mov $60, %eax; mov %edx, %eax
	} {
		if got := new(Decoder).Decode(X86, 0x1000, fromHex(t, text+"0f05")); !got.Traps || got.Number != want {
			t.Errorf("%s and a syscall: got %+v, want number %d", text, got, want)
		}
	}
}

func TestAnInstructionThatCrossesAPageIsNoPartOfTheBlockBefore(t *testing.T) {
	const nop, startOfMove = "\x90", "\x48\x8b"
	if got := WholeInstructions(X86, []byte(nop+startOfMove)); string(got) != nop {
		t.Errorf("got % x", got)
	}
}
