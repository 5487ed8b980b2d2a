package symbols

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/klauspost/compress/zip"
)

func sampleFile(t testing.TB, name string) []byte {
	t.Helper()
	content, err := os.ReadFile("../testdata/symbols/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func sampleDex(t testing.TB) []byte {
	t.Helper()
	jar := sampleFile(t, "data/app/shop.jar")
	members, err := zip.NewReader(bytes.NewReader(jar), int64(len(jar)))
	if err != nil {
		t.Fatal(err)
	}
	file, err := members.Open("classes.dex")
	if err != nil {
		t.Fatal(err)
	}
	dex, _ := io.ReadAll(file)
	return dex
}

func TestDexIsReadAloneOptimizedAndAmongOthers(t *testing.T) {
	dex := sampleDex(t)
	var apk bytes.Buffer
	members := zip.NewWriter(&apk)
	second, _ := members.Create("classes2.dex")
	if _, err := second.Write(dex); err != nil || members.Close() != nil {
		t.Fatal(err)
	}
	odex := slices.Concat([]byte("dey\n036\x00\x28\x00\x00\x00"), make([]byte, 28), dex)
	for form, content := range map[string][]byte{"dex": dex, "odex": odex, "multidex": apk.Bytes()} {
		methods, err := ReadDex(bytes.NewReader(content), int64(len(content)), "classes2.dex")
		if fib, _ := methods.At(0x810); err != nil ||
			fib.String() != "0x00000810 38 demo.shop.Shop fib (I)I Shop.java 40" {
			t.Errorf("%s: got %v and %v", form, fib, err)
		}
	}
}

func FuzzDex(f *testing.F) {
	f.Add(sampleDex(f))
	f.Fuzz(func(t *testing.T, content []byte) {
		dex, _ := ReadDex(bytes.NewReader(content), int64(len(content)), "")
		for _, m := range dex {
			if _, found := dex.At(uint64(m.Offset)); !found {
				t.Errorf("%v cannot be found", m)
			}
		}
	})
}

func checkSpans(t *testing.T, o *Object) {
	if o == nil {
		return
	}
	for _, table := range []functionTable{o.functions, o.bounds} {
		for i, s := range table {
			if s.start >= s.end || i > 0 && s.start < table[i-1].end {
				t.Errorf("%+v is empty or overlaps the span before", s)
			}
			if f := o.FunctionAt(s.start); f.Start > s.start {
				t.Errorf("%#x is in %+v, which starts later", s.start, f)
			}
		}
	}
}

func FuzzELF(f *testing.F) {
	f.Add(sampleFile(f, "system/bin/calls-arm"))
	f.Add(sampleFile(f, "../qemu/fib"))
	f.Fuzz(func(t *testing.T, content []byte) {
		_, _ = ReadImage(bytes.NewReader(content))
		for _, r := range []io.ReaderAt{bytes.NewReader(content), withoutSections(bytes.NewReader(content))} {
			o, _ := ReadELF(r)
			checkSpans(t, o)
		}
	})
}

// FuzzFrames calls the parser directly, as ReadELF would hide its panics.
func FuzzFrames(f *testing.F) {
	f.Add([]byte("\x01zPLR\x00\x01\x78\x10\x07\x9b\x00\x00\x00\x00\x1b\x1b\x10\x00\x00\x00\x20\x00\x00\x00\x00\x0e\x10"))
	f.Fuzz(func(_ *testing.T, data []byte) {
		file := &elf.File{FileHeader: elf.FileHeader{Class: elf.ELFCLASS64, ByteOrder: binary.LittleEndian}}
		entry := fields{file: file, data: data}
		entry.fde(entry.cie())
	})
}

func FuzzSymbolText(f *testing.F) {
	f.Add("c0008000 T _text\nc0008100 00000040 t _ZN1a1bEv\t[module]\n         U puts\nc0009000 D data\n")
	f.Add("#out/data/app/shop.jar\r\n0x00000810 38 demo.Shop fib (I)I Shop.java 40\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		listing, _ := ReadListing(bytes.NewReader([]byte(text)))
		listing.Find(DexFile(text))
		name := Demangle(text)
		if function, signature := SplitFunction(name); function+signature != name {
			t.Errorf("%q splits into %q and %q", name, function, signature)
		}
		o, _ := ReadSymbolMap(bytes.NewReader([]byte(text)))
		checkSpans(t, o)
	})
}
