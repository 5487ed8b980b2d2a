package pipeline_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"net"
	"slices"
	"strings"
	"testing"

	"emutrace/pipeline"
)

// twoThreads has, at 10 cycles a sample, 6 samples in a and 3 in a>b on thread 7,
// and 1 in c on thread 8.
const twoThreads = "cycle pid event name\n0 7 enter a\n60 7 enter b\n90 7 exit a\n90 8 enter c\n100 8 exit c\n"

func command(tag byte, body ...byte) []byte {
	return append([]byte{tag, 0, 0, 0, 1, 0, 0, 0, byte(len(body))}, body...)
}

func withCutoff(tag, flags byte, cutoff float32) []byte {
	return command(tag, binary.BigEndian.AppendUint32([]byte{0, flags}, math.Float32bits(cutoff))...)
}

var samples = withCutoff(7, 0, 0)

func control(sub byte, argument ...byte) []byte {
	return command(8, append([]byte{0, sub}, argument...)...)
}

// drive is a front end on loopback. It sends its commands, and returns all that
// the agent has sent by the time that it leaves.
func drive(t *testing.T, input []byte, commands ...[]byte) ([]byte, error) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	ended := make(chan error, 1)
	go func() {
		o := pipeline.Options{Stdin: bytes.NewReader(input), SampleInterval: 10}
		ended <- pipeline.HprofAgent(t.Context(), "-", listener.Addr().String(), pipeline.AgentOptions{Options: o})
		_ = listener.Close()
	}()
	conn, err := listener.Accept()
	if err != nil {
		t.Fatal(<-ended)
	}
	defer conn.Close()
	_, err = conn.Write(slices.Concat(commands...))
	check(t, err)
	check(t, conn.(*net.TCPConn).CloseWrite())
	sent, _ := io.ReadAll(conn) // commands that were left unread reset the connection
	return sent, <-ended
}

// replies spells the records that are not definitions of strings, classes or frames.
func replies(sent []byte) string {
	var spelled []string
	u4 := binary.BigEndian.Uint32
	for rest := sent[31:]; len(rest) > 0; rest = rest[9+u4(rest[5:]):] {
		switch body := rest[9:][:u4(rest[5:])]; rest[0] {
		case 0x05:
			spelled = append(spelled, fmt.Sprintf("trace(%d deep)", u4(body[8:])))
		case 0x06:
			spelled = append(spelled, fmt.Sprintf("sites(%d)", u4(body[30:])))
		case 0x07:
			spelled = append(spelled, fmt.Sprintf("summary(%d)", u4(body)))
		case 0x0a, 0x0b:
			spelled = append(spelled, fmt.Sprintf("%c%d", "+-"[rest[0]-0x0a], u4(body)))
		case 0x0c, 0x1c:
			spelled = append(spelled, fmt.Sprintf("heap(%d)", len(body)))
		case 0x2c:
			spelled = append(spelled, "end")
		case 0x0d:
			var counts []uint32
			for pair := range slices.Chunk(body[8:], 8) {
				counts = append(counts, u4(pair))
			}
			spelled = append(spelled, fmt.Sprintf("%v/%d", counts, u4(body)))
		}
	}
	return strings.Join(spelled, " ")
}

func TestAgentAnswersEachCommand(t *testing.T) {
	const played = "-7 -8 trace(1 deep) trace(2 deep) trace(1 deep)"
	for name, c := range map[string]struct {
		commands [][]byte
		want     string
	}{
		"a closed connection":    {nil, ""},
		"samples are cumulative": {[][]byte{samples, samples}, played + " [6 3 1]/10 [6 3 1]/10"},
		"a cutoff":               {[][]byte{withCutoff(7, 0, 0.3)}, "-7 -8 trace(1 deep) trace(2 deep) [6 3]/10"},
		"traces are sent once":   {[][]byte{command(6), command(6)}, played},
		"clear":                  {[][]byte{control(5), samples}, "-7 -8 []/0"},
		"depth":                  {[][]byte{control(7, 0, 0), samples}, "-7 -8 trace(0 deep) trace(0 deep) [9 1]/10"},
		"one thread off":         {[][]byte{control(4, 0, 0, 0, 7), samples}, "-7 -8 trace(1 deep) [1]/1"},
		"all off and one on": {
			[][]byte{control(4, 0, 0, 0, 0), control(3, 8, 0, 0, 0), samples}, "-7 -8 trace(1 deep) [1]/1",
		},
		"what is only accepted": {
			[][]byte{command(1), control(1), control(2), control(6), control(99), command(4)}, "summary(0)",
		},
		"a trace has no heap": {[][]byte{command(2), withCutoff(3, 0, 0)}, "heap(0) end sites(0)"},
		"exit":                {[][]byte{command(5), samples}, ""},
		"the end of commands": {[][]byte{{0xff}}, played + " [6 3 1]/10"},
	} {
		sent, err := drive(t, []byte(twoThreads), c.commands...)
		if got, want := replies(sent), strings.TrimSpace("+7 +8 "+c.want); err != nil || got != want {
			t.Errorf("%s: %v\ngot  %s\nwant %s", name, err, got, want)
		}
	}
}

func TestAgentRefusesWhatIsNoCommand(t *testing.T) {
	for want, sent := range map[string][]byte{
		"unknown command 0x09": {9}, "only a part of command 0x07": samples[:11],
	} {
		if _, err := drive(t, []byte(twoThreads), sent); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAgentPassesOnTheHeapOfAnHprof(t *testing.T) {
	record := command // they are laid out alike
	site := func(liveBytes byte) []byte { return append(append(make([]byte, 12), liveBytes), make([]byte, 12)...) }
	totals := append([]byte{0, 0, 0, 100}, make([]byte, 20)...)
	dump := slices.Concat(convertText(t, twoThreads, pipeline.Options{Format: pipeline.Hprof, SampleInterval: 10}),
		record(0x0c, 0x05, 0, 0, 0, 1), record(0x07, totals...),
		record(0x06, slices.Concat(make([]byte, 6), totals, []byte{0, 0, 0, 2}, site(10), site(90))...))
	sent, err := drive(t, dump, command(4), command(2), withCutoff(3, 2, 0), withCutoff(3, 0, 0.5),
		withCutoff(7, 0, 0.5))
	want := "+7 +8 summary(100) trace(1 deep) trace(2 deep) trace(1 deep) heap(5) sites(2) sites(1) " +
		"-7 -8 trace(1 deep) [6]/10"
	if got := replies(sent); err != nil || got != want {
		t.Errorf("%v\ngot  %s\nwant %s", err, got, want)
	}
}
