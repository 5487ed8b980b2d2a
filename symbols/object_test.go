package symbols

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"emutrace/testdata/elftest"
)

func sym(name string, address, size uint32) elftest.Symbol {
	return elftest.Symbol{Name: name, Address: address, Size: size}
}

func wantFunctions(t *testing.T, o *Object, err error, want map[uint64]string) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	for place, name := range want {
		if got := o.FunctionAt(place).Name; got != name {
			t.Errorf("%#x is %q, want %q", place, got, name)
		}
	}
}

func TestAFunctionIsNotNamedAfterALinkersMark(t *testing.T) {
	o, err := ReadELF(bytes.NewReader(elftest.ELF{Address: 0xb0001000, Offset: 0x1000, Size: 0x800,
		Symbols: []elftest.Symbol{sym("_stext", 0xb0001000, 0), sym("__divide", 0xb0001000, 0x20)},
	}.Bytes()))
	wantFunctions(t, o, err, map[uint64]string{0x1000: "__divide"})
}

func TestAFunctionIsNotNamedAfterGlibcsInternalAlias(t *testing.T) {
	o, err := ReadELF(bytes.NewReader(elftest.ELF{Address: 0xb0001000, Offset: 0x1000, Size: 0x800,
		Symbols: []elftest.Symbol{sym("__GI___sigsetjmp", 0xb0001000, 0x20), sym("__sigsetjmp", 0xb0001000, 0x20)},
	}.Bytes()))
	wantFunctions(t, o, err, map[uint64]string{0x1000: "__sigsetjmp"})
}

func TestHowFarSymbolsReach(t *testing.T) {
	o, err := ReadELF(bytes.NewReader(elftest.ELF{Address: 0xb0001000, Offset: 0x1000, Size: 0x800,
		Symbols: []elftest.Symbol{
			sym("thumb", 0xb0001001, 0x20), sym("label", 0xb0001010, 0), sym("$d", 0xb0001020, 0),
			sym("unsized", 0xb0001100, 0),
			sym("__alias", 0xb0001200, 0x80), sym("outer", 0xb0001200, 0), sym("zalias", 0xb0001200, 0),
			sym("inner", 0xb0001220, 0x10),
			sym("last", 0xb0001700, 0),
		}}.Bytes()))
	wantFunctions(t, o, err, map[uint64]string{
		0x1000: "thumb", 0x1018: "thumb", 0x1020: "", 0x11ff: "unsized",
		0x1200: "outer", 0x1220: "inner", 0x1230: "outer", 0x1280: "", 0x17ff: "last", 0x1800: "",
	})
}

func TestAnExportWithNoSizeDoesNotNameTheStrippedFunctionsAfterIt(t *testing.T) {
	o, err := ReadELF(bytes.NewReader(elftest.ELF{Address: 0xb0001000, Offset: 0x1000, Size: 0x800,
		Exported: []elftest.Symbol{sym("unsized", 0xb0001100, 0), sym("sized", 0xb0001700, 0x20)},
	}.Bytes()))
	wantFunctions(t, o, err, map[uint64]string{0x1100: "unsized", 0x1104: "", 0x1400: "", 0x1710: "sized"})
	if f := o.FunctionAt(0x1104); f.Start != 0x1100 || !f.Bounded || f.Sized {
		t.Errorf("the code after its start is %+v", f)
	}
}

func TestKernelSymbolMaps(t *testing.T) {
	for _, text := range []string{
		"c0008000 T _text\nc0008100 t schedule\nc0008200 D data\nbf000000 t probe\t[usb]\n",
		"         U missing\r\nc0008100 00000100 T schedule\r\nbf000000 t probe [usb]\r\n",
	} {
		o, err := ReadKernel(strings.NewReader(text))
		wantFunctions(t, o, err, map[uint64]string{0xc00081ff: "schedule", 0xc0008200: "", 0xbf000010: "probe"})
	}
	if _, err := ReadKernel(strings.NewReader("00000000 T a\n00000000 T b\n")); err == nil ||
		!strings.Contains(err.Error(), "as root") {
		t.Errorf("hidden addresses give %v", err)
	}
}

func writeFile(t *testing.T, path string, content []byte) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, content, 0o666)); err != nil {
		t.Fatal(err)
	}
}

func TestStrippedFileFindsItsDebugFile(t *testing.T) {
	id := []byte{0xab, 0xcd, 0xef}
	debug := elftest.ELF{Size: 0x100, Symbols: []elftest.Symbol{sym("private", 8, 8)}, BuildID: id}.Bytes()
	for name, c := range map[string]struct {
		stripped        elftest.ELF
		debugPath, want string
	}{
		"by build id": {elftest.ELF{BuildID: id}, ".build-id/ab/cdef.debug", "private"},
		"by link": {
			elftest.ELF{DebugLink: "x.dbg", DebugCRC: crc32.ChecksumIEEE(debug)}, "lib/.debug/x.dbg", "private",
		},
		"another build": {elftest.ELF{DebugLink: "x.dbg", DebugCRC: 1}, "lib/x.dbg", ""},
	} {
		t.Run(name, func(t *testing.T) {
			roots := Roots{Dirs: []string{t.TempDir(), t.TempDir()}}
			c.stripped.Size, c.stripped.Exported = 0x100, []elftest.Symbol{sym("exported", 0, 8)}
			writeFile(t, filepath.Join(roots.Dirs[1], "lib/x.so"), c.stripped.Bytes())
			writeFile(t, filepath.Join(roots.Dirs[0], c.debugPath), debug)
			o, err := roots.Object("/lib/x.so")
			wantFunctions(t, o, err, map[uint64]string{4: "exported", 12: c.want})
		})
	}
}

func TestGuestPathCannotLeaveTheRoots(t *testing.T) {
	outside := t.TempDir()
	root := filepath.Join(outside, "root")
	writeFile(t, filepath.Join(outside, "secret"), elftest.ELF{Size: 8}.Bytes())
	writeFile(t, filepath.Join(root, "file"), nil)
	roots := Roots{Dirs: []string{root}}
	for _, path := range []string{"../secret", "/../secret", "/a/../../secret", "/file/below", "", "/"} {
		if _, err := roots.Object(path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%q gives %v", path, err)
		}
	}
	if os.Symlink("../secret", filepath.Join(root, "link")) == nil {
		if _, err := roots.Object("/link"); err == nil {
			t.Error("a symbolic link led outside")
		}
	}
}
