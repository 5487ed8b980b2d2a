package debuginfo

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"emutrace/pipeline/internal/event"
)

func output(t testing.TB, stdin, tool string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath(tool); err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	cmd := exec.Command(tool, args...)
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	must(t, err)
	return string(out)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func build(t testing.TB, compiler, args string) (program string, content []byte) {
	t.Helper()
	program = filepath.Join(t.TempDir(), "program")
	output(t, "", compiler, append(strings.Fields(args), "-o", program)...)
	content, err := os.ReadFile(program)
	must(t, err)
	return program, content
}

func open(t testing.TB, content []byte) *File {
	t.Helper()
	f, err := Open(bytes.NewReader(content), "")
	must(t, err)
	return f
}

func chainAt(f *File, address uint64) []string {
	place := f.At(address)
	text := func(l event.Line) string { return fmt.Sprint(filepath.Base(l.File), ":", l.Number) }
	chain := []string{text(place.Line)}
	for c := place.In; c != nil && c.Caller != nil; c = c.Caller {
		chain = append(chain, text(c.From))
	}
	return chain
}

func TestEveryInstructionHasTheChainOfAddr2line(t *testing.T) {
	for _, options := range []string{"-gdwarf-2 -gz=zlib-gnu", "-gdwarf-4 -flto", "-gdwarf-5 -gz"} {
		t.Run(options, func(t *testing.T) {
			t.Parallel()
			program, content := build(t, "aarch64-linux-gnu-g++", "-O2 testdata/shapes.cpp "+options)
			if strings.Contains(options, "dwarf-5") {
				// addr2line 2.40 mistakes the first file of a version 5 sequence. The code is the same in version 4.
				program, _ = build(t, "aarch64-linux-gnu-g++", "-O2 testdata/shapes.cpp -gdwarf-4")
			}
			f := open(t, content)
			var addresses []uint64
			var asked strings.Builder
			for _, code := range f.code {
				for address := code.Start; address < code.End; address += 4 {
					addresses = append(addresses, address)
					fmt.Fprintf(&asked, "%#x\n", address)
				}
			}
			answers := output(t, asked.String(), "aarch64-linux-gnu-addr2line", "-a", "-i", "-s", "-e", program)
			known := regexp.MustCompile(`(?m)^\S+:[1-9]\d*`)
			deepest := 0
			for i, answer := range strings.Split(answers, "0x0000")[1:] {
				want := known.FindAllString(answer, -1)
				if want == nil {
					want = []string{".:0"}
				}
				if got := chainAt(f, addresses[i]); !slices.Equal(got, want) {
					t.Fatalf("%#x is at %v, want %v", addresses[i], got, want)
				}
				deepest = max(deepest, len(want))
			}
			if deepest < 5 || f.Damage() != nil {
				t.Errorf("the deepest chain has %d lines, and the damage is %v", deepest, f.Damage())
			}
			names := map[string]bool{}
			for c := range f.Copies() {
				names[c.Function.Name] = true
			}
			if !names["_ZNK3geo3Box4areaEv"] || !names["geo::checked"] {
				t.Error("an inlined function lacks its linkage name, or its namespace")
			}
		})
	}
}

const atZero = "-g -nostdlib -ffunction-sections -Wl,--gc-sections,-Ttext=0,-e,start,-n testdata/zero.c"

func TestDiscardedFunctionsDoNotShadowCodeAtZero(t *testing.T) {
	for _, options := range []string{" -gdwarf-4 -mthumb", " -gdwarf-5"} {
		_, content := build(t, "arm-none-eabi-gcc", atZero+options)
		f := open(t, content)
		var lines []int
		for address := range f.code[0].End {
			lines = append(lines, f.At(address).Line.Number)
		}
		var names []string
		for c := range f.Copies() {
			if len(c.Ranges) > 0 {
				names = append(names, c.Function.Name)
			}
		}
		lines = slices.Compact(lines)
		if !slices.Equal(lines, []int{5, 6}) || fmt.Sprint(names) != "[start kept]" {
			t.Errorf("%s: the code has the lines %v and the functions %v", options, lines, names)
		}
	}
}

func TestDamageCostsOnlyItsUnit(t *testing.T) {
	other := filepath.Join(t.TempDir(), "other.c")
	must(t, os.WriteFile(other, []byte("int main(void) { return 0; }\n"), 0o600))
	for _, section := range []string{".debug_info", ".debug_line"} {
		_, content := build(t, "aarch64-linux-gnu-gcc", "-g testdata/zero.c "+other)
		file, err := elf.NewFile(bytes.NewReader(content))
		must(t, err)
		content[file.Section(section).Offset+4] = 99 // the first unit's version
		f := open(t, content)
		var files []string
		for code := range f.Lines() {
			files = append(files, code.Line.File)
		}
		if !slices.Equal(slices.Compact(files), []string{other}) || len(f.Damage()) != 1 {
			t.Errorf("%s: lines are in %v, and the damage is %v", section, files, f.Damage())
		}
	}
}

func FuzzOpen(f *testing.F) {
	for _, options := range []string{" -gdwarf-3 -O2", " -gdwarf-5 -O2", " -gz"} {
		_, content := build(f, "arm-none-eabi-gcc", atZero+options)
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		file, err := Open(bytes.NewReader(content), "")
		if err != nil {
			return
		}
		for code := range file.Lines() {
			if code.Start > code.End || code.Line.Number <= 0 {
				t.Errorf("got %v", code)
			}
			file.Declared(code.Start)
			for c := file.At(code.Start).In; c != nil; c = c.Caller {
				if c.Function == nil {
					t.Errorf("a copy at %#x has no function", code.Start)
				}
			}
		}
		for c := range file.Copies() {
			if c.Function == nil {
				t.Errorf("the copy at %#x has no function", c.Entry)
			}
		}
	})
}
