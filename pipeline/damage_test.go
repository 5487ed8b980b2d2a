package pipeline

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"emutrace/dmtrace"
	"emutrace/qtrace"
)

func readSample(t testing.TB, dir string) map[string][]byte {
	t.Helper()
	files := map[string][]byte{}
	entries, err := os.ReadDir(dir)
	for i := 0; err == nil && i < len(entries); i++ {
		files[entries[i].Name()], err = os.ReadFile(filepath.Join(dir, entries[i].Name()))
	}
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// call is an entry in a file, with its caller.
type call struct {
	wall           uint32
	caller, callee string
}

// callsIn fails unless a file is balanced, ordered and fully declared.
func callsIn(t testing.TB, file []byte) (calls []call) {
	t.Helper()
	r, err := dmtrace.NewReader(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	names, stacks, last := map[uint32]string{}, map[uint16][]uint32{}, map[uint16]dmtrace.Record{}
	for _, m := range r.Key.Methods {
		names[m.ID] = m.Class + "." + m.Name
	}
	for {
		record, err := r.Read()
		stack := stacks[record.Thread]
		if stack == nil {
			stack = []uint32{0}
		}
		switch top := stack[len(stack)-1]; {
		case errors.Is(err, io.EOF) && !slices.ContainsFunc(r.Key.Threads, func(t dmtrace.Thread) bool {
			return len(stacks[uint16(t.ID)]) > 1
		}):
			return calls
		case err != nil, names[record.Method] == "", record.Time < last[record.Thread].Time,
			record.Wall < last[record.Thread].Wall,
			record.Action != dmtrace.Enter && top != record.Method:
			t.Fatalf("the file is invalid at %+v: %v", record, err)
		case record.Action == dmtrace.Enter:
			calls, stack = append(calls, call{record.Wall, names[top], names[record.Method]}),
				append(stack, record.Method)
		default:
			stack = stack[:len(stack)-1]
		}
		stacks[record.Thread], last[record.Thread] = stack, record
	}
}

var clearError = regexp.MustCompile(`qtrace\.\w+: .* at byte \d+|qtrace.dexlist: line \d+|no calls|never switched on`)

func TestDamagedStreamsGiveAClearErrorOrAValidFile(t *testing.T) {
	for stream, c := range map[string]struct {
		sample  string
		damages int
	}{
		"static": {"calls", 60}, "bb": {"calls", 60}, "exc": {"calls", 60}, "pid": {"calls", 60},
		"method": {"shop", 40}, "dexlist": {"shop", 20},
	} {
		t.Run(stream, func(t *testing.T) {
			t.Parallel()
			if os.Getenv("CI") != "true" {
				c.damages /= 5 // all of them take as long as every other test together
			}
			intact := readSample(t, "../testdata/"+c.sample)
			name, dir, random := "qtrace."+stream, writeFiles(t, t.TempDir(), intact),
				rand.New(rand.NewPCG(1, uint64(len(stream))))
			for i := range c.damages {
				content, place := slices.Clone(intact[name]), random.IntN(len(intact[name]))
				if content[place] ^= byte(1 + random.IntN(255)); i%2 == 0 {
					content = content[:place]
				}
				writeFiles(t, dir, map[string][]byte{name: content})
				// The bubble fails on a deadlock, and on a goroutine that is left behind.
				synctest.Test(t, func(t *testing.T) {
					checkDamaged(t, dir, fmt.Sprintf("damage %d at byte %d", i, place))
				})
			}
		})
	}
}

func checkDamaged(t *testing.T, dir, damage string) {
	t.Helper()
	for _, salvage := range []bool{false, true} {
		var out bytes.Buffer
		_, err := Convert(t.Context(), dir, Stdio, Options{Stdout: &out, Salvage: salvage})
		if err == nil {
			callsIn(t, out.Bytes())
			return
		}
		hopeless := strings.Contains(err.Error(), "no calls") || strings.Contains(err.Error(), "unknown version")
		if !clearError.MatchString(err.Error()) || out.Len() > 0 || salvage && !hopeless {
			t.Errorf("%s, salvage %v: %v", damage, salvage, err)
		}
	}
}

func TestSalvageInventsNoCalls(t *testing.T) {
	intact := readSample(t, "../testdata/calls")
	whole, _ := convertToMemory(t, "../testdata/calls", Options{})
	truth := callsIn(t, whole)
	for _, name := range []string{"qtrace.static", "qtrace.bb", "qtrace.exc", "qtrace.pid"} {
		content := intact[name]
		place := len(content) - len(content)/20
		garbage := slices.Clone(content)
		_, _ = rand.NewChaCha8([32]byte{}).Read(garbage[place:])
		for damage, content := range map[string][]byte{"cut": content[:place], "overwritten": garbage} {
			dir := writeFiles(t, writeFiles(t, t.TempDir(), intact), map[string][]byte{name: content})
			if _, err := Convert(t.Context(), dir, Stdio, Options{Stdout: io.Discard}); err == nil ||
				!strings.Contains(err.Error(), "--salvage") {
				t.Errorf("%s %s: got %v", name, damage, err)
			}
			if name == "qtrace.pid" && damage == "overwritten" {
				continue // its last trusted record is from before tracing began
			}
			file, summary := convertToMemory(t, dir, Options{Salvage: true})
			if got := callsIn(t, file); len(got) < len(truth)/4 || !slices.Equal(got, truth[:len(got)]) ||
				!strings.Contains(summary.Warnings[0], name) {
				t.Errorf("%s %s: the %d calls are not the first of the real %d; %q", name, damage, len(got), len(truth),
					summary.Warnings)
			}
		}
	}
}

// FuzzRecording feeds all streams at once, to reach the code that joins them.
func FuzzRecording(f *testing.F) {
	seed := readSample(f, "../testdata/calls")
	f.Add(seed["qtrace.static"][:4096], seed["qtrace.bb"][:512], seed["qtrace.exc"][:64], seed["qtrace.pid"],
		readSample(f, "../testdata/shop")["qtrace.method"][:256])
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, static, bb, exc, pid, method []byte) {
		writeFiles(t, dir, map[string][]byte{
			"qtrace.static": static, "qtrace.bb": bb, "qtrace.exc": exc, "qtrace.pid": pid, "qtrace.method": method,
		})
		// A few bytes can rightly claim billions of calls.
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		var out bytes.Buffer
		if _, err := Convert(ctx, dir, Stdio, Options{Stdout: &out, Salvage: true}); err == nil {
			callsIn(t, out.Bytes())
		}
	})
}

func TestUnusableRecordingsSayWhy(t *testing.T) {
	for want, version := range map[string]int{
		"tracing was never switched on": 2, "unknown version at byte 16 (found 3": 3,
	} {
		dir := writeFiles(t, t.TempDir(), map[string][]byte{
			"qtrace.static": qtrace.EncodeStatic(qtrace.Header{Version: version}, []qtrace.Block{{}}),
			"qtrace.bb":     qtrace.EncodeRuns(nil),
			"qtrace.exc":    qtrace.EncodeExceptions(nil), "qtrace.pid": qtrace.EncodeProcesses(nil),
		})
		for _, salvage := range []bool{false, true} {
			if _, err := Convert(t.Context(), dir, Stdio, Options{Stdout: io.Discard, Salvage: salvage}); err == nil ||
				!strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
}
