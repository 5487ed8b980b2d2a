package acceptance

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestNamelessRecordingsMatchTheTruth(t *testing.T) {
	for _, name := range []string{"shop-nameless", "calls-nameless"} {
		judge(t, convert(t, recording(t, name), symbolsOf(t, name)...), name)
	}
	judge(t, convert(t, recording(t, "shop-nameless"), "--frames", "java"), "shop-nameless")
}

func TestTwoIdenticalCandidatesYieldNoGuess(t *testing.T) {
	dir := t.TempDir()
	shell(t, dir, fmt.Sprintf(`cp -r %s root; chmod -R u+w root; cp root/system/lib/libc.so root/system/lib/twin.so
		mv root/system/bin/calls-thumb root/one; cp root/one root/two`, shared(t, "recordings/symbols")))
	output := filepath.Join(dir, "out.trace")
	said := run(t, "emutrace", "convert", recording(t, "calls-nameless"), "-r", filepath.Join(dir, "root"), "-o",
		output).stderr
	for _, guess := range []string{"libc.so", "twin.so", "/one", "/two", "long_jumps"} {
		if strings.Contains(string(read(t, output)), guess) {
			t.Errorf("it guessed %s", guess)
		}
	}
	if !strings.Contains(said, "no one file under -r clearly fits") || !strings.Contains(said, "/system/bin/linker") {
		t.Errorf("it did not say what was inferred and what not: %s", said)
	}
}

func TestKilledRecordingIsRefusedOrSalvaged(t *testing.T) {
	killed := shared(t, "recordings/killed/trace.tar.zst")
	r := attempt(t, "emutrace", "convert", killed)
	if r.code != 1 || r.stdout != "" || !strings.Contains(r.stderr, "cut short at byte") ||
		!strings.Contains(r.stderr, "--salvage") {
		t.Errorf("exit %d: %s", r.code, r.stderr)
	}
	file := convert(t, killed, append(symbolsOf(t, "killed"), "--salvage")...)
	judge(t, file, "")
	if !strings.Contains(string(read(t, file)), "java.lang.String\t") {
		t.Error("the salvaged methods have no names")
	}
}

func TestCutArchiveIsRefusedOrSalvaged(t *testing.T) {
	need(t, "tar", "gzip")
	dir := t.TempDir()
	shell(t, dir,
		"tar -C $SAMPLES/shop -czf whole qtrace.{dexlist,pid,method,static,exc,bb}; head -c -40000 whole >cut")
	r := attempt(t, "emutrace", "convert", filepath.Join(dir, "cut"))
	if r.code != 1 || !strings.Contains(r.stderr, "of qtrace.bb; --salvage") {
		t.Errorf("exit %d: %s", r.code, r.stderr)
	}
	judge(t, convert(t, filepath.Join(dir, "cut"), "--salvage"), "")
}
