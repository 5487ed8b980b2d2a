package callstack

import (
	"regexp"
	"strings"
	"testing"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
	"emutrace/pipeline/internal/shape"
)

// checkTurns wants each moment from a start on to be charged to the pid whose digit turns has there.
func checkTurns(t *testing.T, start uint64, turns string, rebuild func(*event.Table, event.Sink) error) {
	t.Helper()
	var got []byte
	for i := range uint64(len(turns)) {
		v := &eventtest.Validator{Table: new(event.Table)}
		if err := rebuild(v.Table, shape.NewWindow(v, v.Table, start+i, start+i+1)); err != nil {
			t.Fatal(err)
		}
		charged := map[event.ThreadID]bool{}
		for _, e := range v.Events {
			if e.CPU > 0 && !charged[e.Thread] {
				charged[e.Thread] = true
				got = append(got, '0'+byte(v.Table.Thread(e.Thread).PID))
			}
		}
	}
	if string(got) != turns {
		t.Errorf("got  %s\nwant %s", got, turns)
	}
}

func TestWindowSeesARecordingsSwitchesInsideCalls(t *testing.T) {
	s, _ := parseScript("clone 8\nenter a\nswitch 8\nenter b\nswitch 7\nswitch 8\nswitch 7\nswitch 8\nexit b")
	recording := s.recording(t, s.files())
	turns := strings.Repeat("8888888888"+"7777777777", 2) + "8888888888"
	checkTurns(t, 31, turns, func(table *event.Table, sink event.Sink) error {
		return recording.Rebuild(t.Context(), table, sink)
	})
}

func TestWindowSeesAQEMULogsSwitchesInsideCalls(t *testing.T) {
	log, library := storedLog(t)
	log = regexp.MustCompile(`(?m)^(Trace|--- |\d+ \w+\().*\n`).ReplaceAllString(log, "")
	log += blocksOfFib.Replace("0: fib, 1: fib, 1: base, 0: base") + "\n9 exit_group(0)\n"
	checkTurns(t, 0, "222222"+"111111"+"1111"+"2222", func(table *event.Table, sink event.Sink) error {
		source := QEMULog{In: strings.NewReader(log), Library: library.Copy(), Forgive: func(err error) error { return err }}
		return source.Rebuild(table, sink)
	})
}
