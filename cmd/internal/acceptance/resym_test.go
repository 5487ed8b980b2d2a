package acceptance

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"emutrace/dmtrace"
	"emutrace/symbols"
	"emutrace/symbols/proguard"
)

func resym(t *testing.T, input string, flags ...string) (output, said string) {
	t.Helper()
	output = filepath.Join(t.TempDir(), "renamed")
	return output, run(t, "emutrace", append([]string{"resym", input, "-o", output}, flags...)...).stderr
}

func dataSection(t *testing.T, file string) []byte {
	t.Helper()
	_, data, found := bytes.Cut(read(t, file), []byte("\n*end\n"))
	if !found {
		t.Fatal(file, "has no key")
	}
	return data
}

func TestTraceWithNoSymbolsIsNamedLater(t *testing.T) {
	shop := recording(t, "shop")
	bare := convert(t, shop, "--dexlist", os.DevNull)
	listing := []string{"--dexlist", filepath.Join(shop, "qtrace.dexlist")}
	for _, flags := range [][]string{listing, append(symbolsOf(t, "shop"), listing...)} {
		named, _ := resym(t, bare, flags...)
		judge(t, named, "shop")
		if !bytes.Equal(dataSection(t, named), dataSection(t, bare)) {
			t.Error("the data section has changed")
		}
		if again, said := resym(t, named, flags...); !bytes.Equal(read(t, again), read(t, named)) {
			t.Errorf("naming it again changed it: %s", said)
		}
	}
}

func TestMappingIsAppliedOnceByResymAndByConvert(t *testing.T) {
	trace := recording(t, "shop-obfuscated")
	mapping := []string{"--mapping", shared(t, "recordings/shop-obfuscated/mapping.txt")}
	for _, layout := range layouts {
		renamed, _ := resym(t, convert(t, trace, "--format", layout), mapping...)
		converted := convert(t, trace, append(mapping, "--format", layout)...)
		judge(t, converted, "shop-obfuscated")
		again, _ := resym(t, renamed, append(mapping, "--dexlist", filepath.Join(trace, "qtrace.dexlist"))...)
		if !bytes.Equal(read(t, renamed), read(t, converted)) || !bytes.Equal(read(t, again), read(t, converted)) {
			t.Errorf("%s: convert, resym and a second resym do not agree", layout)
		}
	}
}

func TestResymNamesEveryFunctionThatWasCalled(t *testing.T) {
	for _, name := range []string{"calls-arm", "calls-thumb", "calls-thumb2", "system", "shapes"} {
		file, said := resym(t, convert(t, recording(t, name)), symbolsOf(t, name)...)
		if strings.Contains(said, "another build") || !strings.Contains(said, "tail calls") {
			t.Errorf("%s: %s", name, said)
		}
		named := map[string]bool{}
		for _, m := range readTrace(t, read(t, file), nil).Key.Methods {
			named[m.Name] = true
			if m.Class == name && strings.HasPrefix(m.Name, "0x") && name == "calls-arm" {
				t.Errorf("%+v is still unnamed", m)
			}
		}
		if !named["main"] && name == "calls-arm" || !named["schedule"] && !named["do_page_fault"] {
			t.Errorf("%s: main or the kernel is unnamed", name)
		}
	}
}

func TestSymbolsOfAnotherBuildAreLeftOutUnlessForced(t *testing.T) {
	root := t.TempDir()
	shell(t, root, fmt.Sprintf(`mkdir -p system/bin data/app
		cp %[1]s/system/bin/calls-thumb system/bin/calls-arm
		cp %[1]s/data/app/work.jar data/app/shop.jar`, shared(t, "recordings/symbols")))
	otherKernel := kernelOf(t, "calls-thumb2")
	for file, flags := range map[string][]string{
		convert(t, recording(t, "calls-arm")):                                         {"-r", root},
		convert(t, recording(t, "calls-arm"), symbolsOf(t, "calls-arm")...):           {"-r", root},
		convert(t, recording(t, "deep")):                                              {"-k", otherKernel},
		convert(t, recording(t, "shop"), "--dexlist", os.DevNull, "--frames", "java"): {"-r", root},
	} {
		same, said := resym(t, file, flags...)
		if !strings.Contains(said, "--force") || !bytes.Equal(read(t, same), read(t, file)) {
			t.Errorf("%v was applied: %s", flags, said)
		}
		_, said = resym(t, file, append(flags, "--force")...)
		if !strings.Contains(said, "applied symbols that look like another build's") {
			t.Errorf("%v was not forced: %s", flags, said)
		}
	}
}

func TestDexReaderAgreesWithDexlist(t *testing.T) {
	jars, _ := filepath.Glob(shared(t, "recordings/symbols") + "/*/*/*.jar")
	if len(jars) < 3 {
		t.Fatal("the jars are missing")
	}
	for _, jar := range jars {
		content := read(t, jar)
		dex, err := symbols.ReadDex(bytes.NewReader(content), int64(len(content)), "")
		must(t, err)
		var got []string
		for _, m := range dex {
			got = append(got, m.String())
		}
		want := strings.Split(strings.TrimSpace(run(t, "dexlist", jar).stdout), "\n")[1:]
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Errorf("%s:\ngot  %q\nwant %q", jar, got, want)
		}
	}
}

// publicRows returns the rows of the public files' README that start with a name of some kind.
func publicRows(t *testing.T, heading string) (rows [][]string) {
	t.Helper()
	_, section, _ := strings.Cut(string(read(t, shared(t, "public/README.md"))), "## "+heading)
	section, _, _ = strings.Cut(section, "\n## ")
	for line := range strings.Lines(section) {
		cells := strings.Split(strings.Trim(line, "| \n"), " | ")
		if strings.HasPrefix(line, "| ") && cells[0] != "File" {
			rows = append(rows, cells)
		}
	}
	if len(rows) == 0 {
		t.Fatal("the README has no table of", heading)
	}
	return rows
}

func TestPublicTracesAreReadAndMadeWhole(t *testing.T) {
	for _, row := range publicRows(t, "Method traces") {
		t.Run(row[0], func(t *testing.T) {
			file := shared(t, "public/"+row[0])
			var actions [3]int
			threads := map[uint16]int{} // the depth of each
			begunEarlier := 0           // calls that have only an exit
			key := readTrace(t, read(t, file), func(r dmtrace.Record) {
				actions[r.Action]++
				switch {
				case r.Action == dmtrace.Enter:
					threads[r.Thread]++
				case threads[r.Thread] > 0:
					threads[r.Thread]--
				default:
					threads[r.Thread] = 0
					begunEarlier++
				}
			}).Key
			got := fmt.Sprintf("%d / %d %d %d", len(key.Threads), len(threads), len(key.Methods), actions)
			if want := fmt.Sprintf("%s %s %s", row[2], row[3], row[6:9]); got != want {
				t.Errorf("read %s, want %s", got, want)
			}
			converted, entries := convert(t, file), 0
			readTrace(t, read(t, converted), func(r dmtrace.Record) {
				if r.Action == dmtrace.Enter {
					entries++
				}
			})
			if want := actions[dmtrace.Enter] + begunEarlier; entries != want {
				t.Errorf("%d of %d calls are left", entries, want)
			}
			judge(t, converted, "")
			run(t, "dmtracedump", converted)
		})
	}
}

func TestPublicMappingsLoad(t *testing.T) {
	for _, row := range publicRows(t, "Mappings") {
		m, err := proguard.Open(bytes.NewReader(read(t, shared(t, "public/"+row[0]))))
		must(t, err)
		if strconv.Itoa(m.Len()) != row[1] {
			t.Errorf("%s: got %d classes, want %s", row[0], m.Len(), row[1])
		}
	}
}

func TestOurOwnFilesConvertToThemselves(t *testing.T) {
	for _, name := range []string{"shop", "calls"} {
		file := convert(t, sample(name), "-r", sample("symbols"))
		if !bytes.Equal(read(t, convert(t, file)), read(t, file)) {
			t.Errorf("%s has changed", name)
		}
	}
}
