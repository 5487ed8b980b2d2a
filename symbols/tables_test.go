package symbols

import (
	"bytes"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"emutrace/testdata/elftest"
)

const (
	aarch64 = "aarch64-linux-gnu"
	arm     = "arm-linux-gnueabi"
)

const librarySource = `
#define ALIAS(name, ...) int name(int) __attribute__((alias("api"), ##__VA_ARGS__));
volatile int sink;
static __attribute__((noipa)) int hidden(int x) { return sink += x; }
static __attribute__((noipa)) int other(int x) { return hidden(x) * hidden(3); }
int api(int x) { return other(x) + 1; }
ALIAS(__api) ALIAS(a_weak, weak) ALIAS(_old)
__asm__(".symver _old, a_old@V1");
int _versioned(int x) { return x - 1; }
__asm__(".symver _versioned, current@@V2");
int $dollar(int x) { return x * 5; }
static void *choose(void) { return hidden; }
int plain(int) __attribute__((ifunc("choose")));
`

// workshop is a directory in which tools make ELF files.
type workshop struct {
	*testing.T
	dir string
}

func (w workshop) run(command string) {
	w.Helper()
	words := strings.Fields(command)
	if _, err := exec.LookPath(words[0]); err != nil && os.Getenv("CI") != "true" {
		w.Skip(err)
	}
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir = w.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		w.Fatalf("%s: %v\n%s", command, err, out)
	}
}

func (w workshop) bytes(name string) []byte {
	w.Helper()
	content, err := os.ReadFile(filepath.Join(w.dir, name))
	if err != nil {
		w.Fatal(err)
	}
	return content
}

func (w workshop) parse(content []byte) *Object {
	w.Helper()
	o, err := ReadELF(bytes.NewReader(content))
	if err != nil {
		w.Fatal(err)
	}
	return o
}

// buildLibrary makes full.so and stripped.so, and returns where their functions start.
func buildLibrary(t *testing.T, target, flags string) (workshop, map[string]uint64) {
	w := workshop{t, t.TempDir()}
	writeFile(t, filepath.Join(w.dir, "l.c"), []byte(librarySource))
	writeFile(t, filepath.Join(w.dir, "v.map"), []byte("V1 {}; V2 {} V1;"))
	w.run(target + "-gcc -O1 -shared -fPIC -funwind-tables -Wl,--version-script=v.map l.c -o full.so " + flags)
	w.run(target + "-strip full.so -o stripped.so")
	return w, starts(w.parse(w.bytes("full.so")))
}

func starts(o *Object) map[string]uint64 {
	at := map[string]uint64{}
	for _, s := range o.symbols {
		at[s.name] = s.start
	}
	return at
}

func wantNames(t *testing.T, o *Object, at map[string]uint64, names ...string) {
	t.Helper()
	for _, name := range names {
		if got := o.FunctionAt(at[name]).Name; got != name {
			t.Errorf("%s is named %q", name, got)
		}
	}
}

func TestAliasesAreRankedAndKept(t *testing.T) {
	w, at := buildLibrary(t, aarch64, "")
	full, stripped := w.parse(w.bytes("full.so")), w.parse(w.bytes("stripped.so"))
	for _, o := range []*Object{full, stripped} {
		wantNames(t, o, at, "api", "current", "$dollar")
		if got := o.Aliases(at["api"]); !slices.Equal(got, []string{"a_weak", "_old", "__api", "a_old"}) {
			t.Errorf("the aliases are %q", got)
		}
	}
	wantNames(t, full, at, "choose")
	wantFunctions(t, stripped, nil, map[uint64]string{at["choose"]: "plain (resolver)"})
	if local, global := full.SourceOf(at["hidden"]), full.SourceOf(at["api"]); local != "l.c" || global != "" {
		t.Errorf("the sources are %q and %q", local, global)
	}
}

func TestMiniDebugInfoAddsToExportedNames(t *testing.T) {
	w, at := buildLibrary(t, aarch64, "")
	w.run(aarch64 + "-objcopy --only-keep-debug full.so mini")
	w.run(aarch64 + "-strip -s -K hidden mini")
	w.run("xz mini")
	w.run(aarch64 + "-objcopy --add-section .gnu_debugdata=mini.xz stripped.so")
	wantNames(t, w.parse(w.bytes("stripped.so")), at, "api", "hidden")
}

func TestPartialTableStillFindsItsDebugFile(t *testing.T) {
	w, at := buildLibrary(t, aarch64, "")
	w.run(aarch64 + "-objcopy --only-keep-debug full.so l.debug")
	w.run(aarch64 + "-strip -s -K other l.debug")
	w.run(aarch64 + "-objcopy -S -K hidden --add-gnu-debuglink=l.debug full.so l.so")
	o, err := (&Roots{Dirs: []string{w.dir}}).Object("/l.so")
	if err != nil {
		t.Fatal(err)
	}
	wantNames(t, o, at, "api", "hidden", "other")
}

func TestStrippedCodeWithAndWithoutSectionHeaders(t *testing.T) {
	for target, hash := range map[string]string{aarch64: "gnu", arm: "sysv"} {
		w, at := buildLibrary(t, target, "-Wl,--build-id,--hash-style="+hash)
		content := w.bytes("stripped.so")
		whole, cut := w.parse(content), w.parse(content[:len(content)-8])
		if whole.Damage() != nil || cut.Damage() == nil || cut.BuildID != whole.BuildID {
			t.Errorf("%s: damage is %v and %v, and the build id %q", target, whole.Damage(), cut.Damage(), cut.BuildID)
		}
		for _, o := range []*Object{whole, cut} {
			wantNames(t, o, at, "api", "current")
			want := Function{Start: at["other"], Bounded: true, Sized: target == aarch64}
			if got := o.FunctionAt(at["other"] + 4); got != want {
				t.Errorf("%s: got %+v, want %+v", target, got, want)
			}
		}
	}
}

func TestColdPartAndSecondPLT(t *testing.T) {
	w := workshop{t, t.TempDir()}
	writeFile(t, filepath.Join(w.dir, "l.c"), []byte(`int f(int); __attribute__((cold)) void rare(void);
		int hot(int x) { if (f(x)) { rare(); x = f(x) + 1; rare(); } return f(x) + x; }`))
	w.run("x86_64-linux-gnu-gcc -O2 -shared -fPIC -fcf-protection -Wl,-z,ibtplt l.c -o full.so")
	w.run("x86_64-linux-gnu-strip full.so -o stripped.so")
	content := w.bytes("stripped.so")
	o := w.parse(content)
	if f := o.FunctionAt(starts(w.parse(w.bytes("full.so")))["hot.cold"]); !f.Cold {
		t.Errorf("the cold part is %+v", f)
	}
	file, _ := elf.NewFile(bytes.NewReader(content))
	for _, name := range []string{".plt", ".plt.sec", ".plt.got"} {
		if f := o.FunctionAt(file.Section(name).Offset); !f.Stub {
			t.Errorf("%s is %+v", name, f)
		}
	}
}

func TestDamagedTableCostsOnlyItsOwnNames(t *testing.T) {
	w, at := buildLibrary(t, aarch64, "")
	w.run(aarch64 + "-objcopy --add-section .gnu_debugdata=l.c stripped.so bad-xz.so")
	w.run(aarch64 + "-objcopy --add-section .gopclntab=l.c stripped.so bad-go.so")
	badFrames := w.bytes("stripped.so")
	file, _ := elf.NewFile(bytes.NewReader(badFrames))
	copy(badFrames[file.Section(".eh_frame").Offset:], "garbage")
	for table, content := range map[string][]byte{
		".gnu_debugdata": w.bytes("bad-xz.so"), ".gopclntab": w.bytes("bad-go.so"), ".eh_frame": badFrames,
	} {
		o := w.parse(content)
		wantNames(t, o, at, "api")
		if o.Damage() == nil || !strings.HasPrefix(o.Damage().Error(), table) {
			t.Errorf("%s: the damage is %v", table, o.Damage())
		}
	}
}

func TestStrippedGoProgramKeepsItsNames(t *testing.T) {
	w := workshop{t, t.TempDir()}
	writeFile(t, filepath.Join(w.dir, "main.go"), []byte("package main\nfunc main() {}\n"))
	t.Setenv("GOOS", "linux")
	w.run("go build -o full main.go")
	w.run("go build -ldflags=-s -o stripped main.go")
	wantNames(t, w.parse(w.bytes("stripped")), starts(w.parse(w.bytes("full"))), "main.main", "runtime.goexit0")
}

func TestOnlyMappingSymbolsAreDropped(t *testing.T) {
	o, err := ReadELF(bytes.NewReader(elftest.ELF{Size: 0x100, Symbols: []elftest.Symbol{
		sym("$s4main", 0, 0), sym("$t.1", 4, 0), sym("$xrv64i2p1_m2p0", 8, 0), sym("$tail", 12, 0),
	}}.Bytes()))
	wantFunctions(t, o, err, map[uint64]string{8: "$s4main", 12: "$tail"})
}
