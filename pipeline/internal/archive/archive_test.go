package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"emutrace/pipeline/internal/diag"
)

var recording = fstest.MapFS{
	"run/qtrace.static": {Data: []byte("static")},
	"run/qtrace.bb":     {Data: bytes.Repeat([]byte("blocks "), 5000)},
	"run/qtrace.insn":   {Data: make([]byte, 1<<16)},
	"run/dmtrace":       {Data: []byte("trace, made from the recording")},
	"other.key":         {Data: []byte("trace key, ")},
	"other.data":        {Data: []byte("trace data")},
}

func packed(t testing.TB, name string) []byte {
	t.Helper()
	var out bytes.Buffer
	err := Compress(name, &out, func(w io.Writer) error {
		if strings.HasSuffix(name, ".zip") {
			members := zip.NewWriter(w)
			return errors.Join(members.AddFS(recording), members.Close())
		}
		members := tar.NewWriter(w)
		return errors.Join(members.AddFS(recording), members.Close())
	})
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func openBytes(t testing.TB, dir string, content []byte) (*Input, error) {
	return OpenPipe(t.Context(), bytes.NewReader(content), Config{
		IsTrace: func(head []byte) bool { return bytes.HasPrefix(head, []byte("trace")) },
		NewSpool: func() (*os.File, error) {
			return os.OpenFile(dir+"/spool", os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
		},
	})
}

func TestOnlyWhatIsNeededIsKept(t *testing.T) {
	in, err := openBytes(t, t.TempDir(), packed(t, "x.tar.zst"))
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	if len(in.Traces) != 3 || in.Traces[0].Member != "other.key" || len(in.Traces[1].Streams) != 2 ||
		in.spooled >= 1<<16 {
		t.Fatalf("kept %d bytes, of %+v", in.spooled, in.Traces)
	}
	beside := in.Traces[2]
	if beside.Member != "run/dmtrace" || !beside.BesideRecording || in.Traces[0].BesideRecording {
		t.Errorf("only run/dmtrace lies beside the recording, but got %+v", in.Traces)
	}
	r, err := in.Traces[0].File.Open()
	if err != nil || string(r.Head()) != "trace key, trace data" {
		t.Errorf("the split pair is not joined: %v", err)
	}
}

func TestCutArchiveKeepsWhatCameBefore(t *testing.T) {
	in, err := openBytes(t, t.TempDir(), packed(t, "x.tar")[:20000])
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	blocks, err := fs.ReadFile(in.Traces[1].Streams, "qtrace.bb")
	if !diag.IsDamage(err) || !errors.Is(err, io.ErrUnexpectedEOF) || len(blocks) < 10000 ||
		!strings.Contains(in.Damage.Error(), "cut short, at byte 15904 of run/qtrace.bb") {
		t.Errorf("got %d bytes and %v; damage %v", len(blocks), err, in.Damage)
	}
}

func TestWrongChecksumIsDamage(t *testing.T) {
	content := packed(t, "x.tar.gz")
	content[len(content)-6]++
	in, err := openBytes(t, t.TempDir(), content)
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	if !diag.IsDamage(in.Damage) || errors.Is(in.Damage, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", in.Damage)
	}
}

func FuzzOpen(f *testing.F) {
	for _, name := range []string{"x.tar.gz", "x.tar.zst", "x.tar.xz", "x.tar.s2", "x.zip"} {
		f.Add(packed(f, name))
	}
	f.Add(packed(f, "x.tar")[:5000])
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte) {
		in, err := openBytes(t, dir, content)
		if err != nil {
			return
		}
		defer in.Close()
		for _, trace := range in.Traces {
			if in.IsArchive && !fs.ValidPath(strings.ToValidUTF8(trace.Member, "?")) {
				t.Errorf("the member %q could lead anywhere", trace.Member)
			}
			for name := range trace.Streams {
				_, _ = fs.ReadFile(trace.Streams, name)
			}
		}
	})
}
