package tracefile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"emutrace/dmtrace"
	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
)

const (
	addressA    = 0x7b_1234_5000
	addressB    = addressA - 0x40
	nanoseconds = "clock=dual\nelapsed-time-nsec=9000\n"
)

func withText(packet []byte, text string) []byte {
	return append(le.AppendUint16(packet, uint16(len(text))), text...)
}

// compactFile has the methods a and b, and a thread whose id needs over 16 bits. Its start is at 1,000 ticks.
func compactFile(version byte, rate uint64, summary string, blocks ...[]byte) []byte {
	file := le.AppendUint64([]byte{'S', 'L', 'O', 'W', version, 0}, 5e9)
	file = append(le.AppendUint64(le.AppendUint64(file, min(rate, 1)*1000), rate), 0, 0)
	file = withText(le.AppendUint32(append(file, threadPacket), 70000), "main")
	file = withText(le.AppendUint64(append(file, methodPacket), addressA), "app.A\ta\t()V\tA.java\n")
	file = withText(le.AppendUint64(append(file, methodPacket), addressB), "app.A\tb\t()V\t\t7\n")
	for _, events := range blocks {
		file = append(le.AppendUint32(append(file, blockPacket), 70000), 1, 0, 0)
		file = append(le.AppendUint32(file, uint32(len(events))), events...)
	}
	if summary == "" {
		return file
	}
	return withText(append(file, summaryPacket), "*version\n5\n"+summary+"*end\n")
}

// encode writes signed numbers. Those that are not negative also read as unsigned ones.
func encode(values ...int64) (b []byte) {
	for _, v := range values {
		for ; v < -64 || v > 63; v >>= 7 {
			b = append(b, byte(v)|0x80)
		}
		b = append(b, byte(v)&0x7f)
	}
	return b
}

var (
	nestedB = encode(addressA, 1000, 0, -0x40, 2000, 1000, 2, 1000, 1000, 0x3f, 4000, 1000)
	// At two million ticks a second.
	nestedC = encode(4*1002, 0, addressA, 4*4, 1000, -0x40, 4*2+2, 1000, 4*8-1, 1000)
)

func TestCompactFilesAreRead(t *testing.T) {
	const nested = "1 0 +a; 3 1 +b; 4 2 !b; 8 3 -a"
	for situation, c := range map[string]struct {
		file          []byte
		want, warning string
	}{
		"layout B": {compactFile(0xf5, 0, nanoseconds, nil, nestedB), nested, ""},
		"layout C": {compactFile(5, 2e6, nanoseconds, nestedC), nested, ""},
		"microseconds": {
			compactFile(5, 0, "elapsed-time-usec=9\n", encode(addressA, 1, 0, 1, 7, 3)), "1 0 +a; 8 3 -a", "",
		},
		"microseconds labelled as nanoseconds": {
			compactFile(5, 0, nanoseconds, encode(addressA, 1, 0, 1, 7, 3000)), "1 0 +a; 8 3 -a", "far above",
		},
		"a call across blocks, on the wall clock": {
			compactFile(4, 0, "clock=wall\nelapsed-time-nsec=1\n", encode(addressA, 2000), encode(addressA+1, 5000)),
			"2 0 +a; 5 3 -a", "",
		},
		"thread time in the place of ticks": {
			compactFile(4, 2e6, "clock=thread-cpu\n", encode(4*2000, addressA, 4*3000+1)), "0 2 +a; 3 5 -a", "",
		},
		"ticks whose product passes 64 bits": {
			compactFile(4, 3e9, "clock=wall\n", encode(4*1000, addressA, 4*3e14+1)),
			"0 0 +a; 100000000000 100000000000 -a", "",
		},
		"only an exit in layout B": {
			compactFile(5, 0, nanoseconds, encode(addressA, 1000, 0, 1, 0, 0, -0x40, 2000, 1000)),
			"1 0 +b; 1 0 +a; 1 0 -a; 3 1 -b", "",
		},
		"only an exit in layout C": {
			compactFile(5, 2e6, nanoseconds, encode(4*1002+1, 0)), "1 0 +(unknown); 1 0 -(unknown)", "",
		},
		"an undeclared method": {compactFile(5, 0, nanoseconds, encode(64, 0, 0)), "0 0 +0x40; 9 0 -0x40", "lacks 1 function"},
		"no summary":           {compactFile(5, 0, "", nestedB), nested, "nanoseconds are assumed"},
	} {
		got, err := readFile(c.file)
		said := strings.Join(got.Table.Warnings(), "\n")
		if err != nil || strings.ReplaceAll(got.Text(), "70000 ", "") != c.want {
			t.Errorf("%s: got %q and %v, want %q", situation, got.Text(), err, c.want)
		}
		if !strings.Contains(said, c.warning) || (said == "") != (c.warning == "") {
			t.Errorf("%s: warned %q", situation, said)
		}
	}
}

func TestACutCompactFileIsReadUpToTheCut(t *testing.T) {
	for _, file := range [][]byte{compactFile(0xf5, 0, nanoseconds, nestedB), compactFile(5, 2e6, nanoseconds, nestedC)} {
		var counts []int
		for size := compactHeaderBytes; size < len(file); size++ {
			got, err := readFile(file[:size])
			if err != nil || got.Table.Outcome.Ending().Partial() == "" {
				t.Fatalf("%d bytes: got %v, and partial %q", size, err, got.Table.Outcome.Ending().Partial())
			}
			counts = append(counts, len(got.Events))
		}
		counts = slices.Compact(counts)
		if !slices.Equal(counts, []int{0, 2, 4}) {
			t.Errorf("the numbers of events grow as %v", counts)
		}
	}
}

func TestRunningValuesCarryOnOnlyAfterAFullBatch(t *testing.T) {
	full := encode(addressA, 0, 1, 0)
	for len(full)+blockHeaderBytes+20 <= batchBytes {
		full = append(full, 0x7f, 0, 1, 0)
	}
	file := compactFile(0xf4, 0, "elapsed-time-usec=1\n", full, encode(-1, 0, 1, 5), encode(addressB, 6))
	table, err := readToNothing(file)
	if err != nil || len(table.Methods()) != 2 || table.End != 6 || len(table.Warnings()) > 0 {
		t.Errorf("got %d functions, the end %d, %q and %v", len(table.Methods()), table.End, table.Warnings(), err)
	}
}

func TestLayoutAIsRefusedByName(t *testing.T) {
	streamed := le.AppendUint64(le.AppendUint32(append(compactFile(0xf5, 0, ""), blockPacket), 70000), addressA|1)
	for _, file := range [][]byte{append(streamed, make([]byte, 12)...), []byte("*version\n4\nclock=wall\n")} {
		if _, err := readFile(file); !errors.Is(err, ErrLayoutA) {
			t.Errorf("got %v", err)
		}
	}
}

func TestFaultsOfACompactFileAreDamage(t *testing.T) {
	for situation, file := range map[string][]byte{
		"an event beyond its block": compactFile(5, 0, nanoseconds, nestedB[:len(nestedB)-1]),
		"action 3":                  compactFile(5, 0, nanoseconds, encode(addressA+3, 0, 0)),
		"an unknown packet":         append(compactFile(5, 0, ""), 9),
	} {
		if _, err := readFile(file); !diag.IsDamage(err) {
			t.Errorf("%s: got %v", situation, err)
		}
	}
}

func TestACompactFileConvertsToVersion3(t *testing.T) {
	file := convert(t, compactFile(5, 2e6, nanoseconds, nestedC), dmtrace.Version3)
	got, err := readFile(file)
	const want = "70000 1 0 +a; 70000 3 1 +b; 70000 4 2 !b; 70000 8 3 -a"
	if err != nil || got.Text() != want || !bytes.HasPrefix(file, []byte("*version\n3\n")) {
		t.Errorf("got %q and %v", got.Text(), err)
	}
}

func FuzzCompact(f *testing.F) {
	f.Add(compactFile(0xf5, 0, nanoseconds, nestedB, nestedB))
	f.Add(compactFile(5, 2e6, nanoseconds, nestedC, nestedC))
	f.Add(compactFile(4, 1, "clock=thread-cpu\n", encode(4, addressA, 5, 4)))
	f.Fuzz(func(t *testing.T, file []byte) {
		if got, err := readFile(file); got.Broken {
			t.Error(err)
		}
	})
}

func readToNothing(file []byte) (*event.Table, error) {
	table := new(event.Table)
	source, err := ReadSource(bytes.NewReader(file))
	if err != nil {
		return table, err
	}
	return table, source.Read(bytes.NewReader(file), table, event.Discard{})
}

// BenchmarkRead has the same calls in each layout. The compact ones should reach half the rate of version 3.
func BenchmarkRead(b *testing.B) {
	const calls = 1 << 19
	plain := []byte("*version\n3\nclock=dual\n*threads\n7\tmain\n*methods\n0x4\tapp.A\ta\t()V\n*end\n" +
		"SLOW\x03\x00\x20\x00\x00\x00\x00\x00\x00\x00\x00\x00\x0e" + strings.Repeat("\x00", 15))
	for i := range uint32(2 * calls) {
		plain, _ = binary.Append(le.AppendUint16(plain, 7), le, []uint32{4 + i%2, i, i})
	}
	laterB := bytes.Repeat(encode(-1, 1000, 1000, 1, 1000, 1000), calls-1)
	laterC := bytes.Repeat(encode(7, 1000, 0, 9, 1000), calls-1)
	for name, file := range map[string][]byte{
		"version3": plain,
		"layoutB":  compactFile(5, 0, nanoseconds, append(encode(addressA, 0, 0, 1, 0, 0), laterB...)),
		"layoutC":  compactFile(5, 2e6, nanoseconds, append(encode(4000, 0, addressA, 1, 0), laterC...)),
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := readToNothing(file); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(2*calls*float64(b.N)/b.Elapsed().Seconds(), "events/s")
		})
	}
}
