package acceptance

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"
)

// shell runs a script in a directory. $SAMPLES is the repository's samples.
func shell(t testing.TB, dir, script string) result {
	t.Helper()
	need(t, "bash")
	cmd := exec.Command("bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "SAMPLES="+sample(""))
	r := outcome(t, cmd)
	if r.code != 0 {
		t.Fatalf("%s: exit %d\n%.2000s%s", script, r.code, r.stdout, r.stderr)
	}
	return r
}

func TestEveryPackagingGivesTheSameBytes(t *testing.T) {
	need(t, "tar", "zip", "gzip", "zstd", "xz", "bzip2")
	want := read(t, convert(t, sample("shop")))
	// Each script turns the directory "run" into "in".
	for name, script := range map[string]string{
		"a stream's name": "mv run in.d",
		"streams one by one": "cd run; gzip qtrace.bb; zstd -q --rm qtrace.static; " +
			"xz qtrace.pid; bzip2 qtrace.dexlist; mv ../run ../in",
		"plain tar":                "tar cf in run",
		"oldest tar":               "tar --format=v7 -cf in run",
		"tar of the files":         "tar -C run -czf in .",
		"deep, in reverse":         "mkdir -p a/b; mv run a/b; tar --format=pax -cJf in $(ls -r ./a/b/run/*)",
		"bzip2":                    "tar cjf in run",
		"zstd with a long window":  "tar c run | zstd -q --long=28 >in",
		"gzip in members, padded":  "tar c run | split -b 100000 --filter=gzip >in; head -c 512 /dev/zero >>in",
		"compressed twice":         "tar cz run | zstd -q >in",
		"compressed in an archive": "gzip run/*; tar cf in run",
		"zip":                      "zip -qr x.zip run; mv x.zip in",
		"zip through a pipe":       "zip -qr - run | cat >in",
		"zip in a tar":             "zip -qr x.zip run; tar czf in x.zip",
		"upper case":               `cd run; for f in *; do mv $f ${f^^}; done; cd ..; zip -qr x.zip run; mv x.zip in`,
		"macOS litter": "mkdir -p __MACOSX/run; echo x | tee run/._qtrace.bb __MACOSX/run/qtrace.pid; " +
			"tar czf in __MACOSX run",
		"sparse, with qtrace.insn": "truncate -s 1M run/qtrace.insn; truncate -s +64K run/qtrace.bb; tar cSf in run",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			shell(t, dir, "cp -r $SAMPLES/shop run; chmod -R u+w run; "+script)
			input := filepath.Join(dir, "in")
			if _, err := os.Stat(input); err != nil {
				input = filepath.Join(dir, "in.d/qtrace.pid")
			}
			if !bytes.Equal(read(t, convert(t, input)), want) {
				t.Error("the output differs from the directory's")
			}
			info, _ := os.Stat(filepath.Join(dir, "in"))
			if info != nil && !info.IsDir() && shell(t, dir, "cat in | emutrace convert -").stdout != string(want) {
				t.Error("through a pipe, the output differs from the directory's")
			}
		})
	}
}

func TestS2AndSnappyStreams(t *testing.T) {
	need(t, "tar")
	want, dir := read(t, convert(t, sample("calls"))), t.TempDir()
	for _, option := range []s2.WriterOption{s2.WriterBetterCompression(), s2.WriterSnappyCompat()} {
		var packed bytes.Buffer
		w := s2.NewWriter(&packed, option)
		must(t, w.EncodeBuffer([]byte(shell(t, sample(""), "tar c calls").stdout)))
		must(t, w.Close())
		must(t, os.WriteFile(filepath.Join(dir, "in"), packed.Bytes(), 0o666))
		if !bytes.Equal(read(t, convert(t, filepath.Join(dir, "in"))), want) {
			t.Error("the output differs from the directory's")
		}
	}
}

func TestOutputsAreCompressedByTheirNames(t *testing.T) {
	need(t, "gzip", "zstd", "xz")
	shell(t, t.TempDir(), `for name in a a.gz a.zst a.xz; do emutrace convert $SAMPLES/calls -o $name; done
		gzip -dc a.gz | cmp - a; zstd -dc a.zst | cmp - a; xz -dc a.xz | cmp - a`)
}

// newShelf makes a directory with shelf/build-N/run-M.tar.gz in it.
func newShelf(t *testing.T, archives int) string {
	t.Helper()
	need(t, "tar", "gzip")
	dir := t.TempDir()
	shell(t, dir, fmt.Sprintf(`tar -C $SAMPLES -czf one calls
		for i in $(seq %d); do
			mkdir -p shelf/build-$((i%%3)); cp one shelf/build-$((i%%3))/run-$i.tar.gz
		done`, archives))
	return dir
}

func filesUnder(t *testing.T, dir, sub string) []string {
	t.Helper()
	return strings.Fields(shell(t, filepath.Join(dir, sub), "find . -type f | LC_ALL=C sort").stdout)
}

func TestKilledBatchResumesAndLeavesNoDebris(t *testing.T) {
	dir := newShelf(t, 40)
	shell(t, dir, "emutrace batch shelf -o whole")
	batch := exec.Command("emutrace", "batch", "shelf", "-o", "out", "-j", "2")
	batch.Dir = dir
	must(t, batch.Start())
	for done := []string{}; len(done) < 3; time.Sleep(time.Millisecond) {
		done, _ = filepath.Glob(filepath.Join(dir, "out/.emutrace/*.json"))
	}
	_ = batch.Process.Kill() // it may have finished
	_ = batch.Wait()
	// Whether the kill leaves a draft is chance, so this leaves one for sure.
	shell(t, dir, "mkdir -p out/build-1; "+
		"touch out/build-1/.emutrace-draft-$(printf run-1.trace | sha256sum | cut -c-16)-ABCDEFGH")
	if said := shell(t, dir, "emutrace batch shelf -o out").stderr; strings.Contains(said, " 0 up to date") {
		t.Errorf("the rerun began again: %s", said)
	}
	if got, want := filesUnder(t, dir, "out"), filesUnder(t, dir, "whole"); !slices.Equal(got, want) {
		t.Errorf("got the files %v, want %v", got, want)
	}
	shell(t, dir, "diff -r -x .emutrace out whole")
}

func TestShardsAreDisjointAndTheirUnionIsTheWhole(t *testing.T) {
	dir := newShelf(t, 12)
	shell(t, dir, `emutrace batch shelf -o whole
		for i in 1 2 3; do emutrace batch shelf -o out --shard $i/3 --report $i.jsonl & done; wait
		diff -r -x .emutrace out whole`)
	got := shell(t, dir,
		`cat ?.jsonl | grep -c '"converted"'; cat ?.jsonl | wc -l; find . -name '?.jsonl' -empty`).stdout
	if !slices.Equal(strings.Fields(got), []string{"12", "12"}) {
		t.Errorf("want 12 results in all and some in each shard, got %q", got)
	}
}
