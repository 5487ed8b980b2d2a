package agent

import (
	"bytes"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
	"emutrace/pipeline/internal/format/hprof"
)

// The whole protocol is driven over a socket in package pipeline. Here are the
// cases that need a clock of their own.

const (
	askForSamples = "\x07\x00\x00\x00\x01\x00\x00\x00\x06\x00\x00\x00\x00\x00\x00"
	controlHeader = "\x08\x00\x00\x00\x01\x00\x00\x00\x06\x00"
)

// converse plays 1000 samples at 100 a second, and returns what the agent has sent.
func converse(t *testing.T, speak func(say func(string))) (sent []byte, err error) {
	t.Helper()
	scratch, err := os.Create(filepath.Join(t.TempDir(), "spool"))
	if err != nil {
		t.Fatal(err)
	}
	defer scratch.Close()
	table := new(event.Table)
	a := Agent{Tape: NewTape(table, scratch), Depth: 4, Speed: 100}
	eventtest.Feed(t, table, a.Tape, "7 1 0 +f; 7 1001 1000 -f")
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := net.Pipe()
		go func() { sent, _ = io.ReadAll(theirs) }()
		go func() {
			speak(func(command string) { _, _ = io.WriteString(theirs, command) })
			time.Sleep(time.Minute)
			_ = theirs.Close()
		}()
		err = a.Serve(t.Context(), ours)
		time.Sleep(time.Hour)
		synctest.Wait()
	})
	return sent, err
}

func latest(t *testing.T, sent []byte) (samples, endedThreads uint64) {
	t.Helper()
	f, err := hprof.Read(bytes.NewReader(sent))
	if err != nil || f.Samples == nil {
		t.Fatal("no samples were sent: ", err)
	}
	return f.Samples.Total, f.Records[hprof.EndThread]
}

func TestSamplesComeAtTheirTimeAndOnlyWhileSamplingIsOn(t *testing.T) {
	sent, err := converse(t, func(say func(string)) {
		time.Sleep(2 * time.Second)
		say(controlHeader + "\x04\x00\x00\x00\x07")
		time.Sleep(3 * time.Second)
		say(controlHeader + "\x03\x07\x00\x00\x00")
		time.Sleep(time.Second)
		say(askForSamples)
	})
	if samples, ended := latest(t, sent); err != nil || samples != 300 || ended != 1 {
		t.Errorf("got %d samples and %d ends, %v", samples, ended, err)
	}
}

func TestAfterTheLastCommandTheTraceRunsOnToItsEnd(t *testing.T) {
	sent, err := converse(t, func(say func(string)) { say("\xff") })
	if samples, _ := latest(t, sent); err != nil || samples != 1000 {
		t.Errorf("got %d samples, %v", samples, err)
	}
}

func TestACommandThatStallsHalfwayEndsIt(t *testing.T) {
	_, err := converse(t, func(say func(string)) {
		say(askForSamples[:7])
		time.Sleep(commandTimeout + time.Millisecond)
		say(askForSamples[7:])
	})
	if err == nil {
		t.Error("it has waited")
	}
}

func FuzzCommands(f *testing.F) {
	f.Add(askForSamples + controlHeader + "\x07\x00\x01" + "\x02\x00\x00\x00\x00\x00\x00\x00\x00\xff")
	f.Fuzz(func(t *testing.T, commands string) {
		sent, _ := converse(t, func(say func(string)) { say(commands) })
		if _, err := hprof.Read(bytes.NewReader(sent)); err != nil {
			t.Error(err)
		}
	})
}
