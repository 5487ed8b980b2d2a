package pipeline

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"emutrace/qtrace"
)

func writeFiles(t testing.TB, dir string, files map[string][]byte) string {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, content, 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func convertToMemory(t testing.TB, input string, o Options) ([]byte, Summary) {
	t.Helper()
	var out bytes.Buffer
	o.Stdout = &out
	summary, err := Convert(t.Context(), input, Stdio, o)
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes(), summary
}

// Both the streams and the expected file are spelled out from the formats' descriptions.
func TestEveryByteOfAVersion2File(t *testing.T) {
	const dex = "/data/dalvik-cache/data@app@shop.jar@classes.dex"
	trace := writeFiles(t, t.TempDir(), map[string][]byte{
		"qtrace.static": qtrace.EncodeStatic(qtrace.Header{Version: 1, Start: time.Unix(0x4d000001, 0x0302*1000)}, nil),
		"qtrace.pid": []byte("\x01\x03\x23" + // at cycle 1, switch to pid 35
			"\x00\x0c\x23\x04main" +
			"\x00\x05\x90\x00\xa0\x00\x00\x30" + dex + // mmap 0x1000 to 0x2000
			"\x00\x00"),
		"qtrace.method": []byte("\x0b\x98\x10\x23\x00" + // at 11, enter 0x1810
			"\x81\x00\x10\x00\x00" + // at 267, enter 0x1820, which is not listed
			"\x01\x00\x00\x02" + // at 268, it throws
			"\x02\x70\x00\x01" + // at 270, exit 0x1810
			"\x00\x00"),
		"qtrace.dexlist": []byte("#out/data/app/shop.jar\n0x00000810 38 demo.Shop fib (I)I Shop.java 40\n"),
	})
	const want = "*version\n2\nclock=thread-cpu\n" +
		"*threads\n35\tmain\n" +
		"*methods\n0x4\tdemo.Shop\tfib\t(I)I\n0x8\tshop.jar+0x820\n" +
		"*end\n" +
		"SLOW" + "\x02\x00" + "\x10\x00" + "\x02\x03\x00\x00\x01\x00\x00\x4d" +
		"\x23\x00" + "\x04\x00\x00\x00" + "\x0a\x00\x00\x00" +
		"\x23\x00" + "\x08\x00\x00\x00" + "\x0a\x01\x00\x00" +
		"\x23\x00" + "\x09\x00\x00\x00" + "\x0b\x01\x00\x00" +
		"\x23\x00" + "\x05\x00\x00\x00" + "\x0d\x01\x00\x00"
	got, summary := convertToMemory(t, trace, Options{Format: DmtraceV2})
	if string(got) != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	if len(summary.Warnings) != 2 {
		t.Errorf("want a note of the missing block stream and of the missing name, got %q", summary.Warnings)
	}
}

func TestCancelledJobLeavesTheOldOutputAndNothingElse(t *testing.T) {
	dir := writeFiles(t, t.TempDir(), map[string][]byte{"out.trace": []byte("old")})
	ctx, cancel := context.WithCancel(t.Context())
	_, err := Convert(ctx, "../testdata/shop", filepath.Join(dir, "out.trace"), Options{Progress: func(float64) {
		cancel()
	}})
	entries, _ := os.ReadDir(dir)
	content, _ := os.ReadFile(filepath.Join(dir, "out.trace"))
	if !errors.Is(err, context.Canceled) || len(entries) != 1 || string(content) != "old" {
		t.Errorf("error %v, files %v, output %.10q", err, entries, content)
	}
}
