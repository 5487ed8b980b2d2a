package acceptance

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"emutrace/pipeline"
)

// namesakes builds a program with a helper in each of two source files, two in files of one name, and a
// work in each of two libraries of one name. The second build has every offset moved.
const namesakes = `
mkdir x y; gcc=aarch64-linux-gnu-gcc
unit() { echo "static int $2(void) { return 1; } int $3(void) { for (int i = 0; i < $4; i++) $2(); }" >$1; }
unit a.c helper a 1; unit b.c helper b 2; unit x/c.c twin c 3; unit y/c.c twin d 4
unit x/l.c work e 5; unit y/l.c work f 6
for dir in x y; do $gcc -shared -fPIC $dir/l.c -o $dir/libl.so; done
echo 'int a(), b(), c(), d(), e(), f(), hot() __asm__("\"main.(*T).Hot\"");
  int hot() { return 0; } int main() { a(); b(); c(); d(); e(); f(); return hot(); }' >m.c
unit pad.c unused pad 1
$gcc a.c b.c x/c.c y/c.c m.c $PWD/x/libl.so $PWD/y/libl.so -o app
$gcc pad.c a.c b.c x/c.c y/c.c m.c $PWD/x/libl.so $PWD/y/libl.so -o app2
emutrace record -q -o app.trace -- ./app
`

func callsOf(p pipeline.Profile, name string) (calls []uint64) {
	for _, f := range p.Functions {
		if f.Name == name {
			calls = append(calls, f.Calls)
		}
	}
	slices.Sort(calls)
	return calls
}

func TestNamesakesStayApartInEveryOutput(t *testing.T) {
	w := newWorkshop(t)
	w.expect(namesakes, 0)
	for _, format := range []string{"dmtrace", "dmtrace-v2", "events", "hprof", "hprof-text"} {
		flags := " --format " + format
		if strings.HasPrefix(format, "hprof") {
			flags += " --sample-interval 1"
		}
		w.expect("emutrace convert -q app.trace -o "+format+flags, 0)
		p := report(t, filepath.Join(w.dir, format))
		for name, want := range map[string]int{"helper": 2, "twin": 2, "work": 2, "main.(*T).Hot": 1} {
			if got := len(callsOf(p, name)); got != want {
				t.Errorf("%s has %d rows of %s, want %d", format, got, name, want)
			}
		}
	}
	for _, format := range []string{"folded", "speedscope", "perfetto", "html", "events"} {
		w.expect("emutrace convert -q app.trace -o out."+format+" --format "+format, 0)
		text := string(read(t, filepath.Join(w.dir, "out."+format)))
		text = strings.NewReplacer(`","rest":"`, "", `","place":"`, "").Replace(text) // the page keeps a name in parts
		for _, want := range []string{"helper [app:a.c]", "helper [app:b.c]", "twin [app+0x", "y/libl.so]"} {
			if !strings.Contains(text, want) {
				t.Errorf("%s lacks %q", format, want)
			}
		}
	}
	rest := report(t, filepath.Join(w.dir, "app.trace"), "-e", "helper [app:a.c]")
	if got := callsOf(rest, "helper"); !slices.Equal(got, []uint64{2}) {
		t.Errorf("without one helper, the calls of helpers are %v", got)
	}
}

func TestDiffPairsNamesakesWhoseOffsetsMoved(t *testing.T) {
	w := newWorkshop(t)
	w.expect(namesakes+"emutrace record -q -o app2.trace -- ./app2", 0)
	p := report(t, filepath.Join(w.dir, "app2.trace"), "--diff", filepath.Join(w.dir, "app.trace"))
	for _, name := range []string{"helper", "twin", "work"} {
		if got := callsOf(p, name); got != nil {
			t.Errorf("%s has changed, to %v calls", name, got)
		}
	}
}

func TestDebugFileNamesAStrippedProgram(t *testing.T) {
	w := newWorkshop(t)
	w.expect(namesakes+`
mkdir symbols; aarch64-linux-gnu-objcopy --only-keep-debug app symbols/app.debug; aarch64-linux-gnu-strip app
emutrace record -q -o recorded.trace --elf symbols/app.debug -- ./app
emutrace record -q -o stripped.trace -- ./app
emutrace resym -q stripped.trace --elf symbols/app.debug -o renamed.trace
qemu-aarch64 -L /usr/aarch64-linux-gnu -d in_asm,exec,nochain,page,strace -D log ./app
emutrace convert -q log --elf symbols/app.debug -r /usr/aarch64-linux-gnu -o converted.trace`, 0)
	for _, file := range []string{"recorded.trace", "renamed.trace", "converted.trace"} {
		p := report(t, filepath.Join(w.dir, file))
		if got := callsOf(p, "helper"); !slices.Equal(got, []uint64{1, 2}) {
			t.Errorf("%s: the helpers have %v calls", file, got)
		}
		inLoader := func(f pipeline.Function) bool { return strings.HasPrefix(f.Class, "ld-") }
		if !slices.ContainsFunc(p.Functions, inLoader) {
			t.Errorf("%s: no code is the loader's", file)
		}
	}
	w.expect("emutrace record -o other.trace --elf symbols/app.debug -- ./app2", 1, "another build")
}
