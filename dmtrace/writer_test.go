package dmtrace

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func write(t *testing.T, layout Layout, key Key, records []Record, revise func(Record) Record) []byte {
	t.Helper()
	spool, err := os.Create(filepath.Join(t.TempDir(), "spool"))
	if err != nil {
		t.Fatal(err)
	}
	defer spool.Close()
	var out bytes.Buffer
	w := NewWriter(spool, layout)
	if err := errors.Join(w.Write(records), w.Revise(revise), w.Finish(&out, key, time.Unix(7, 9000))); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func unchanged(r Record) Record { return r }

func readAll(file []byte) (r *Reader, records []Record, err error) {
	r, err = NewReader(bytes.NewReader(file))
	for err == nil {
		var record Record
		if record, err = r.Read(); err == nil {
			records = append(records, record)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return r, records, err
}

func TestVersion3Bytes(t *testing.T) {
	key := Key{
		Options: []Option{{"clock", "dual"}},
		Threads: []Thread{{258, "main"}},
		Methods: []Method{{4, "libc", "memcpy", "()", "memcpy.c", "-1"}},
	}
	got := write(t, Version3, key, []Record{{Thread: 258, Method: 4, Action: Unwind, Time: 5, Wall: 0x01020304}},
		unchanged)
	want := "*version\n3\nclock=dual\n*threads\n258\tmain\n*methods\n0x4\tlibc\tmemcpy\t()\tmemcpy.c\t-1\n*end\n" +
		"SLOW\x03\x00\x20\x00" + "\xc9\xcf\x6a\x00\x00\x00\x00\x00" + "\x0e\x00" + string(make([]byte, 14)) +
		"\x02\x01" + "\x06\x00\x00\x00" + "\x05\x00\x00\x00" + "\x04\x03\x02\x01"
	if string(got) != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestReviseReachesEveryRecordOfALongSpool(t *testing.T) {
	var records, want []Record
	for i := range uint32(40_000) {
		records = append(records, Record{Thread: 1, Method: 4, Action: Action(i % 2), Time: 10 * i})
		want = append(want, Record{Thread: 1, Method: 4, Action: Action(i % 2), Time: i})
	}
	_, got, err := readAll(write(t, Version2, Key{}, records, func(r Record) Record { r.Time /= 10; return r }))
	if err != nil || !cmp.Equal(want, got) {
		t.Errorf("error %v; records equal: %v", err, cmp.Equal(want, got))
	}
}

func TestNamesCannotBreakTheKey(t *testing.T) {
	key := Key{Threads: []Thread{{1, "a\tb\r\n*end\n"}}, Methods: []Method{{ID: 4, Name: "größe\xff\x1b[2J\u2028"}}}
	r, _, err := readAll(write(t, Version2, key, nil, unchanged))
	if err != nil {
		t.Fatal(err)
	}
	want := Key{
		Version: 2, Threads: []Thread{{1, `a\tb\r\n*end\n`}},
		Methods: []Method{{ID: 4, Name: `größe\xff\x1b[2J\u2028`}},
	}
	if diff := cmp.Diff(want, r.Key); diff != "" {
		t.Error(diff)
	}
}
