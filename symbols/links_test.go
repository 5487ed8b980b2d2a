package symbols

import (
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"emutrace/testdata/elftest"
)

func rootWithLinks(t *testing.T, links map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, target := range links {
		if err := os.Symlink(target, filepath.Join(root, name)); err != nil {
			t.Skip(err)
		}
	}
	return root
}

func TestLinksMeanWhatTheyDoInTheGuest(t *testing.T) {
	onHost := filepath.Join(t.TempDir(), "x.so")
	writeFile(t, onHost, elftest.ELF{Size: 8}.Bytes())
	root := rootWithLinks(t, map[string]string{
		"absolute": "/opt/lib/x.so", "lib": "/opt/lib", "chain": "absolute", "above": "../../opt/lib/x.so",
		"loop": "/loop", "host": onHost,
	})
	writeFile(t, filepath.Join(root, "opt/lib/x.so"),
		elftest.ELF{Size: 8, Symbols: []elftest.Symbol{sym("f", 0, 8)}}.Bytes())
	roots := Roots{Dirs: []string{root}}
	for _, path := range []string{"/absolute", "/lib/x.so", "/chain", "/above", "/lib/../lib/x.so", "/bin/../chain"} {
		o, err := roots.Object(path)
		wantFunctions(t, o, err, map[uint64]string{4: "f"})
	}
	if _, err := roots.Object("/loop"); err == nil || !strings.Contains(err.Error(), "form a loop") {
		t.Errorf("a loop gives %v", err)
	}
	if _, err := roots.Object("/host"); err == nil {
		t.Error("an absolute link led to the host")
	}
}

func TestDebugLinkIsFollowedFromTheRealDirectory(t *testing.T) {
	root := rootWithLinks(t, map[string]string{"lib": "/usr/lib"})
	debug := elftest.ELF{Size: 8, Symbols: []elftest.Symbol{sym("private", 0, 8)}}.Bytes()
	stripped := elftest.ELF{Size: 8, DebugLink: "x.dbg", DebugCRC: crc32.ChecksumIEEE(debug)}
	writeFile(t, filepath.Join(root, "usr/lib/x.so"), stripped.Bytes())
	writeFile(t, filepath.Join(root, "usr/lib/debug/usr/lib/x.dbg"), debug)
	o, err := (&Roots{Dirs: []string{root}}).Object("/lib/x.so")
	wantFunctions(t, o, err, map[uint64]string{4: "private"})
}
