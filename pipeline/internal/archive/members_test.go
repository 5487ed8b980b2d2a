package archive

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"emutrace/pipeline/internal/diag"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func testConfig(t *testing.T) Config {
	return Config{
		IsTrace:    func(head []byte) bool { return bytes.HasPrefix(head, []byte("trace")) },
		ComesClose: func(_ string, head []byte) bool { return bytes.HasPrefix(head, []byte("trac")) },
		NewSpool:   func() (*os.File, error) { return os.CreateTemp(t.TempDir(), "") },
	}
}

// made runs a script that makes the file x with the real tools.
func made(t *testing.T, script string) string {
	t.Helper()
	for _, tool := range []string{"sh", "tar", "zip", "gzip", "xz", "zstd", "pzstd"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skip(err)
		}
	}
	cmd := exec.Command("sh", "-ec", "printf trace >a; printf blocks >blob; mkdir run; "+script)
	cmd.Dir = t.TempDir()
	if said, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	return cmd.Dir + "/x"
}

// found opens a file, directly or as a pipe, and describes all that is in it.
func found(t *testing.T, name string, piped bool) string {
	t.Helper()
	file, err := os.Open(name)
	must(t, err)
	defer file.Close()
	var in *Input
	if piped {
		in, err = OpenPipe(t.Context(), file, testConfig(t))
	} else {
		in, err = Open(t.Context(), name, testConfig(t))
	}
	if err != nil {
		return describe(err)
	}
	defer in.Close()
	var lines []string
	for _, trace := range in.Traces {
		if trace.File != nil {
			lines = append(lines, trace.Member+"="+contentOf(trace.File))
		}
		for _, stream := range slices.Sorted(maps.Keys(trace.Streams)) {
			lines = append(lines, trace.Member+":"+stream+"="+contentOf(trace.Streams[stream]))
		}
	}
	for _, u := range in.Unread {
		lines = append(lines, fmt.Sprintf("unread %s %s%s", u.Member, u.Head, describe(u.Err)))
	}
	if in.Damage != nil {
		lines = append(lines, describe(in.Damage))
	}
	return strings.Join(lines, " ")
}

func describe(err error) string {
	switch {
	case err == nil:
		return ""
	case diag.IsDamage(err):
		return "(damaged)"
	}
	cause, _, _ := strings.Cut(err.Error(), ";")
	return "(" + cause + ")"
}

func contentOf(f *File) string {
	r, err := f.Open()
	if err != nil {
		return describe(err)
	}
	defer r.Close()
	content, err := io.ReadAll(r)
	return fmt.Sprintf("%.6s%s", content, describe(err))
}

func TestWhatRealToolsMake(t *testing.T) {
	const (
		locked = "(the zip archive is encrypted)"
		delta  = "(the xz data uses the delta filter, which cannot be read)"
		blocks = "run:qtrace.bb=blocks"
		large  = "head -c 17000000 /dev/zero >>blob; "
	)
	for _, c := range []struct{ name, script, want string }{
		{"encrypted stranger", "zip -P pw x.zip blob; zip x.zip a; mv x.zip x", "a=trace unread blob " + locked},
		{"encrypted stream", "cp blob run/qtrace.bb; zip -rP pw - run >x", "run:qtrace.bb=" + locked},
		{"unknown method", "seq 999 >n; zip -Z bzip2 x.zip n a; mv x.zip x",
			"a=trace unread n (the zip archive uses compression method 12, which cannot be read)"},
		{"zip from a pipe", "cat a | zip x.zip -; mv x.zip x", "-=trace"},
		{"zip between pipes", "cat a | zip | cat >x", "-=trace"},
		{"zip link", "ln -s ../blob run/qtrace.bb; ln -s a b; zip -y - run/* b blob a >x", "a=trace b=trace " + blocks},
		{"hard link", "ln a b; tar czf x a b", "a=trace b=trace"},
		{"hard link to a replaced member", "ln a b; tar cf x a b; rm a; printf trace2 >a; tar rf x a",
			"a=trace2 b=trace"},
		{"same file twice", "tar cf x a a", "a=trace"},
		{"stream linked to a stranger", "ln blob run/qtrace.bb; tar cf x blob run", blocks},
		{"stranger linked to a stream", "ln blob run/qtrace.bb; tar czf x run blob", blocks},
		{"trace linked to a stream", "ln a run/qtrace.bb; tar czf x run a", "a=trace run:qtrace.bb=trace"},
		{"chain before its target", "ln -s b c; ln -s a b; tar czf x c b a", "a=trace b=trace c=trace"},
		{"chain before a large target", large + "ln -s ../b run/qtrace.bb; ln -s blob b; tar c run b blob | zstd >x",
			blocks},
		{"linked directory", "mkdir d; mv blob d; ln -s d e; ln -s ../e/blob run/qtrace.bb; tar czf x run d e", blocks},
		{"linked inner archive", "tar cf i a; ln i j; tar czf x i j", "i/a=trace j/a=trace"},
		{"loop of links", "ln -s b c; ln -s c b; tar cf x a b c", "a=trace"},
		{"link to nothing", "ln -s ../blob run/qtrace.bb; tar cf x run a",
			"a=trace unread run/qtrace.bb (it is a link to blob, which is no file in the archive)"},
		{"close to a trace", "printf track >b; ln b c; tar czf x a b c blob", "a=trace unread b track unread c track"},
		{"cut stranger", "seq 999 | gzip | head -c 40 >b; tar czf x b a", "a=trace unread b (damaged)"},
		{"cut inner archive", "zip - blob | head -c 60 >b; tar czf x b a", "a=trace unread b (damaged)"},
		{"cut trace", "gzip <a | head -c -3 >b; tar czf x b a", "a=trace b=trace(damaged)"},
		{"cut inside a stranger", "seq 9999 >b; tar c a b | head -c 4000 >x", "a=trace (damaged)"},
		{"stranger with a filter", "xz --delta --lzma2 <blob >b; tar czf x b a", "a=trace unread b " + delta},
		{"delta filter", "xz --delta --lzma2 <a >x", delta},
		{"BCJ filter", "xz -T2 --x86 --lzma2 <a >x", "(the xz data uses the x86 BCJ filter, which cannot be read)"},
		{"filter in a later stream", "xz <a >x; xz --delta --lzma2 <a >>x",
			"=trace(the xz data uses the delta or a BCJ filter, which cannot be read)"},
		{"pzstd", "tar c a | pzstd -p 2 -c >x", "a=trace"},
	} {
		t.Run(c.name, func(t *testing.T) {
			name := made(t, c.script)
			for _, piped := range []bool{false, true} {
				if got := found(t, name, piped); got != c.want {
					t.Errorf("piped %v:\n got %s\nwant %s", piped, got, c.want)
				}
			}
		})
	}
}

func TestLinkAfterALargeTargetNeedsASecondPass(t *testing.T) {
	name := made(t, "head -c 17000000 /dev/zero >>blob; ln blob run/qtrace.bb; tar c blob run | zstd >x")
	if got := found(t, name, false); got != "run:qtrace.bb=blocks" {
		t.Errorf("from a file: %s", got)
	}
	if got := found(t, name, true); !strings.Contains(got, "link to blob, in an archive that can be read only once") {
		t.Errorf("from a pipe: %s", got)
	}
}

func TestSkippableFramesAreSkipped(t *testing.T) {
	for variant := range byte(16) {
		var content bytes.Buffer
		for _, part := range []string{"tr", "ace"} {
			content.Write([]byte{0x50 + variant, 0x2a, 0x4d, 0x18, variant, 0, 0, 0})
			content.Write(make([]byte, variant))
			must(t, Compress("x.zst", &content, func(w io.Writer) error {
				_, err := io.WriteString(w, part)
				return err
			}))
		}
		if got := contentOf(InMemory(t.Context(), content.Bytes())); got != "trace" {
			t.Errorf("variant %d: got %q", variant, got)
		}
	}
}

func TestRefusalsSayWhatToDo(t *testing.T) {
	_, noRoom := new(Input).keep(strings.NewReader("trace"), 5)
	for _, err := range []error{noRoom, errTooDeep, errWindow, errMemberSize, errMemberCount, errNameBytes} {
		parts := strings.Split(err.Error(), "; ")
		if !diag.IsLimit(err) || len(parts) != 3 || !strings.HasSuffix(parts[2], " first") {
			t.Errorf("no way out in %q", err)
		}
	}
}
