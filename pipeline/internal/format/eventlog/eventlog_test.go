package eventlog

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
	"emutrace/pipeline/internal/spool"
)

// logOf has the functions f and g, at 0x1000 and 0x1100.
func logOf(content string) log {
	return log{
		open:     func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil },
		newSpool: func() (*os.File, error) { return spool.New(os.TempDir()) },
		atAddress: func(address uint64) event.Method {
			if name := map[uint64]string{0x10: "f", 0x11: "g"}[address>>8]; name != "" {
				return event.Method{Label: event.Label{Name: name}, Origin: event.Origin{Offset: address &^ 0xff}}
			}
			return event.ByOrigin(event.Native, event.Origin{Offset: address})
		},
	}
}

func read(log string) (*eventtest.Validator, error) {
	v := &eventtest.Validator{Table: new(event.Table)}
	return v, logOf(log).newReader(v.Table).readTwice(v)
}

// describe spells all that a log amounts to.
func describe(v *eventtest.Validator) string {
	text := v.Text() + fmt.Sprint(" ", v.Table.Threads())
	for _, m := range v.Table.Methods() {
		text += fmt.Sprintf(" %q", m.Label)
	}
	return text
}

const (
	java = "a.B.m(Ljava/lang/String;I)Lé;"
	cpp  = "f(int, char)"
)

var plainLog = `cycle,pid,event,name
100,7,thread,main
100,7,enter,` + java + `
110,8,enter,"` + cpp + `"
1130,8,exit,
1200,7,exit,` + java + "\n"

// saved writes the rows of plainLog by a format, whose verbs are time, pid, event and name.
func saved(header, format string) string {
	for _, row := range [][4]string{
		{"100", "7", "thread", "main"}, {"100", "7", "enter", java}, {"110", "8", "enter", cpp},
		{"1130", "8", "exit", ""}, {"1200", "7", "exit", java},
	} {
		header += fmt.Sprintf(format, row[0], row[1], row[2], row[3]) + "\n"
	}
	return header
}

func inUTF16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func with(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(plainLog) }

var ordinaryForms = map[string]string{
	"tabs":                     saved("cycle\tpid\tevent\tname\n", "%s\t%s\t%s\t%s"),
	"semicolons":               saved("cycle;pid;event;name\n", "%s;%s;%s;%q"),
	"semicolons, unquoted":     saved("cycle;pid;event;name\n", "%s;%s;%s;%s"),
	"commas, unquoted":         saved("cycle,pid,event,name\n", "%s,%s,%s,%s"),
	"aligned with blanks":      saved("  cycle  pid  event   name\n", "%7s %4s  %-7s %s"),
	"blanks, name first":       saved("name cycle pid event\n", "%[4]s %[1]s %[2]s %[3]s"),
	"header in a comment":      saved("# cycle pid event name\n", "%s %s %s %s"),
	"blanks after commas":      saved("cycle, pid, event, name\n", "%s, %s, %s, %q"),
	"all quoted":               saved(`"cycle","pid","event","name"`+"\n", "%q,%q,%q,%q"),
	"another order":            saved("name,event,cycle,pid\n", "%[4]q,%[3]s,%[1]s,%[2]s"),
	"extra columns":            saved(",cycle,cpu,pid,event,name,note\n", "1,%s,0,%s,%s,%q,\"two\nlines\""),
	"empty columns at the end": saved("cycle;pid;event;name\n", "%s;%s;%s;%q;;"),
	"JSON Lines":               saved("", `{"cycle":%s,"pid":%s,"event":%q,"name":%q}`),
	"JSON with more in it":     saved("", `{ "Time": %q, "args": {"name": [1]}, "tid": %s, "event": %q, "name": %+q }`),
	"JSON in an array":         saved("[\n", `{"cycle": %s, "pid": %s, "event": %q, "name": %q},`) + "]",
	"upper case":               with("cycle,pid,event,name", "CYCLE,PID,Event,Name", "enter", "ENTER", "exit", "Exit"),
	"synonyms": with("cycle,pid,event,name", "time,Thread ID,type,function", "7,enter", "7,entry",
		"8,enter", "8,call", "exit", "return"),
	"hex":                       with("100,", "0x64,", "1130", "0X46A"),
	"dressed-up numbers":        with("100,", "100.0,", "1130", `"1,130"`, "1200", "1 200"),
	"a byte order mark":         "\ufeff" + plainLog,
	"UTF-16, little-endian":     inUTF16(unicode.LittleEndian, with("\n", "\r\n")),
	"UTF-16, big-endian":        inUTF16(unicode.BigEndian, plainLog),
	"CRLF":                      with("\n", "\r\n"),
	"CR":                        with("\n", "\r"),
	"no last line end":          strings.TrimSpace(plainLog),
	"blank and comment lines":   "# made by sim\n\n" + with("110,", "\n  \n,,,\n# a, \"comment\n// another\n110,"),
	"a long comment":            strings.Repeat("# licence\n", 300) + plainLog,
	"a header like prose":       saved("cycle pid event name from\n", "%s %s %s %q x"),
	"a title":                   "Run 7,,,\nEvent name and time, by pid\nsep=,\n\n" + plainLog,
	"two logs joined with cat":  with("1130", "\ufeffcycle,pid,event,name\n1130"),
	"a time column beside ours": saved("time,cycle,pid,event,name\n", "0.5,%s,%s,%s,%q"),
}

func TestThreadClocksRunToTheNextEventOfAnyThread(t *testing.T) {
	v, err := read(plainLog)
	want := `7 100 0 +m; 8 110 0 +f; 8 1130 1020 -f; 7 1200 10 -m [{7 7 main 0 } {8 8  0 }] ` +
		`{"a.B" "m" "(Ljava/lang/String;I)Lé;" ""} {"" "f" "(int, char)" ""}`
	if err != nil || describe(v) != want {
		t.Errorf("got %s, %v\nwant %s", describe(v), err, want)
	}
}

func TestEveryOrdinaryFormGivesTheSameResult(t *testing.T) {
	want, _ := read(plainLog)
	for name, log := range ordinaryForms {
		got, err := read(log)
		if err != nil || describe(got) != describe(want) || !recognize([]byte(log)) {
			t.Errorf("%s: recognized %v, got %s, %v", name, recognize([]byte(log)), describe(got), err)
		}
	}
}

func TestCalls(t *testing.T) {
	for name, c := range map[string]struct{ log, want string }{
		"no pid column": {"cycle event name\n1 enter a\n3 exit", "1 1 0 +a; 1 3 2 -a"},
		"an unwind to a deeper call": {
			"cycle event name\n1 enter a\n2 enter b\n3 unwind a", "1 1 0 +a; 1 2 1 +b; 1 3 2 !b; 1 3 2 !a",
		},
		"open calls close at the end": {
			"cycle pid event name\n1 7 enter a\n5 8 enter b\n9 8 exit", "7 1 0 +a; 8 5 0 +b; 8 9 4 -b; 7 9 4 -a",
		},
		"both pid and tid": {"cycle pid tid event name\n1 7 9 enter a\n2 7 9 exit", "9 1 0 +a; 9 2 1 -a"},
		"threads by name": {
			"cycle,thread_name,event,name\n1,x,enter,a\n2,y,enter,b\n5,x,exit\n9,y,exit",
			"-1 1 0 +a; -1 2 0 +b; -1 5 1 -a; -1 9 3 -b",
		},
		"64-bit cycles": {
			"cycle event name\n0xfffffffffffffff0 enter a\n18446744073709551615 exit",
			"1 18446744073709551600 0 +a; 1 18446744073709551615 15 -a",
		},
		"addresses inside functions": {
			"cycle event address\n1 enter 0x1000\n2 enter 0x1100\n3 exit 0x1040",
			"1 1 0 +f; 1 2 1 +g; 1 3 2 !g; 1 3 2 -f",
		},
		"addresses with no symbols": {
			"cycle event address\n1 enter 0x2000\n2 exit 0x2040", "1 1 0 +0x2000; 1 2 1 -0x2000",
		},
		"hex with no prefix": {"cycle event address\n1 enter 1100\n2 exit 110c", "1 1 0 +g; 1 2 1 -g"},
		"decimal addresses":  {`{"cycle":1,"event":"enter","address":4096}`, "1 1 0 +f; 1 1 0 -f"},
	} {
		if v, err := read(c.log); err != nil || v.Text() != c.want {
			t.Errorf("%s: got %s, %v", name, v.Text(), err)
		}
	}
}

func TestFaultsAreToldWithTheirLine(t *testing.T) {
	for want, log := range map[string]string{
		"line 5: time goes back from 110 to 90":        with("1130", "90"),
		`line 5: the cycle "1.130" is not a 64-bit`:    with("1130", "1.130"),
		`line 5: the cycle "1.13E+03" may have lost`:   with("1130", "1.13E+03"),
		`line 5: the cycle "#VALUE!" is not`:           with("1130", "#VALUE!"),
		"line 4: each JSON object must be on one line": "[\n {\n  \"cycle\": 1,\n  \"event\": \"exit\"\n }\n]",
		`line 5: the cycle "-1" is not`:                with("1130", "-1"),
		"line 5: its pid is missing":                   with("1130,8", "1130,"),
		`line 4: unknown event "E"`:                    with("8,enter", "8,E"),
		"line 5: an entry needs a name":                with("8,exit", "8,enter"),
		"line 2: it has 5 fields and the header 4":     with("main", "main,more"),
		"line 4: a quote is never closed":              with(`char)"`, "char)"),
		`line 1: both "time" and "ts" could be`:        with("cycle", "time,ts"),
		"line 1: there is no cycle column":             with("cycle", "when"),
		"line 1: there is no name column":              with(",name", ",what"),
		"line 1: an event comes before any header":     with("cycle,pid,event,name\n", ""),
		"line 2: it is not one JSON object":            `{"cycle":1,"event":"exit"}` + "\n" + `{"cycle":2,"ev`,
		`line 2: its time is called "us"`:              `{"cycle":1,"event":"exit"}` + "\n" + `{"us":2,"event":"exit"}`,
		"line 2: it has a pid, and the first event": `{"cycle":1,"event":"exit"}` + "\n" +
			`{"cycle":2,"pid":3,"event":"exit"}`,
		`line 3: the address "10zb" is not a 64-bit`: "cycle event address\n1 enter 4096\n2 enter 10zb",
	} {
		if _, err := read(log); err == nil || !strings.HasPrefix(err.Error(), want) || !recognize([]byte(log)) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestOtherTablesAreNotEventLogs(t *testing.T) {
	for _, text := range []string{
		"", "name,age\nAda,36\n", "The time of the event has no name.\n", `{"name": "package", "version": 1}`,
	} {
		if recognize([]byte(text)) {
			t.Errorf("recognized %q", text)
		}
	}
	if hasEvents([]byte("name,type,time\nboot,cold,31\n")) || !hasEvents([]byte(plainLog)) {
		t.Error("a header alone decides whether a table has events")
	}
}

func FuzzEventLog(f *testing.F) {
	for _, log := range ordinaryForms {
		f.Add(log)
	}
	f.Add("cycle event address\n1 enter 1100\n2 exit 0x110c")
	f.Fuzz(func(t *testing.T, log string) {
		recognize([]byte(log))
		if v, err := read(log); v.Broken {
			t.Error(err)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	for name, form := range map[string][2]string{
		"csv":        {"cycle,pid,event,name\n", "%d,%d,%s,%s\n"},
		"blanks":     {"cycle pid event name\n", "%d %d %s %s\n"},
		"name first": {"name,event,pid,cycle\n", "%[4]s,%[3]s,%[2]d,%[1]d\n"},
		"json":       {"", `{"cycle":%d,"pid":%d,"event":%q,"name":%q}` + "\n"},
	} {
		log := bytes.NewBufferString(form[0])
		for i := range 400_000 {
			method := fmt.Sprintf("java.util.LinkedList.size%d()I", i/2%500)
			fmt.Fprintf(log, form[1], 1_000_000+37*i, 7+i/1000%4, [2]string{"enter", "exit"}[i%2], method)
		}
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(log.Len()))
			b.ReportAllocs()
			for text := log.String(); b.Loop(); {
				if err := logOf(text).newReader(new(event.Table)).openAndRead(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestACallWithOnlyAnExitBeginsAtItsThreadsFirstEvent(t *testing.T) {
	got, err := read("cycle,pid,event,name\n1,7,enter,a\n2,7,exit,a\n3,8,exit,b\n5,7,exit,c\n6,7,exit,d\n")
	const want = "7 1 0 +d; 7 1 0 +c; 7 1 0 +a; 7 2 1 -a; 8 3 0 +b; 8 3 0 -b; 7 5 2 -c; 7 6 3 -d"
	if err != nil || got.Text() != want || len(got.Table.Warnings()) > 0 {
		t.Errorf("got %q, %v and %q", got.Text(), err, got.Table.Warnings())
	}
}
