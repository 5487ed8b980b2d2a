package eventlog

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

// rowForms have a format whose verbs are the time, pid, event, function, thread time, and a number that means nothing.
var rowForms = []struct{ header, format string }{
	{"cycle,pid,event,name", "%[1]d,%[2]d,%[3]s,%[4]s"},
	{"cycle,pid,event,address", "%[1]d,%[2]d,%[3]s,%[4]s"},
	{"cycle,pid,event,name", "%[1]d,%[2]d,%[3]s,\"\n%[4]s\""},
	{"cycle;pid;event;name", "%[1]d.%[6]d00.000;%[2]d;%[3]s;%[4]s"},
	{"pid,cycle,event,name", "%[2]d,%[1]d,%[3]s,%[4]s"},
	{"cycle,pid,event,name,thread_time\n# emutrace-clock=both", "%[1]d,%[2]d,%[3]s,%[4]s,%[5]d"},
	{"cycle,pid,event,name,thread_time,n\n# emutrace-clock=both", "%[1]d,%[2]d,%[3]s,%[4]s,%[5]d,%[6]d"},
	{"cycle pid event name thread_time\n# emutrace-clock=both", "%[1]d %[2]d %[3]s %[4]s %[5]d # %[6]d"},
}

// drawLog has few values in each column, so that rows repeat and numbers agree by chance.
func drawLog(t *rapid.T, header, format string) string {
	rows := []string{header}
	time := 1
	for range rapid.IntRange(20, 60).Draw(t, "rows") {
		time += rapid.SampledFrom([]int{0, 0, 0, 1}).Draw(t, "duration")
		pid := rapid.IntRange(1, 2).Draw(t, "pid")
		action := rapid.SampledFrom([]string{"enter", "exit", "thread"}).Draw(t, "event")
		function := rapid.SampledFrom([]string{"0x1000", "0x2000"}).Draw(t, "function")
		other := rapid.IntRange(0, 2).Draw(t, "other")
		rows = append(rows, fmt.Sprintf(format, time, pid, action, function, time/2, other))
	}
	return strings.Join(rows, "\n")
}

// readWithRoom spells what a log amounts to, with so much room for known rows.
func readWithRoom(log string, room int) string {
	v := &eventtest.Validator{Table: new(event.Table)}
	r := logOf(log).newReader(v.Table)
	r.known.room = room
	err := r.readTwice(v)
	return fmt.Sprint(describe(v), v.Events, err)
}

func TestKnownRowsMeanWhatTheyWouldInFull(t *testing.T) {
	for _, form := range rowForms {
		t.Run(form.format, rapid.MakeCheck(func(t *rapid.T) {
			log := drawLog(t, form.header, form.format)
			if got, want := readWithRoom(log, 1<<20), readWithRoom(log, 0); got != want {
				t.Fatalf("%s\ngot  %s\nwant %s", log, got, want)
			}
		}))
	}
}
