package eventlog

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
)

func callsAt(addresses string) string {
	log := "cycle event address\n"
	for address := range strings.FieldsSeq(addresses) {
		log += fmt.Sprintf("1 enter %s\n1 exit %[1]s\n", address)
	}
	return log
}

// everyPage has a function at each 0x100 bytes from 0x400 to 0x2000.
func everyPage(address uint64) event.Method {
	if address < 0x400 || address >= 0x2000 {
		return event.ByOrigin(event.Native, event.Origin{Offset: address})
	}
	start := address &^ 0xff
	return event.Method{Label: event.Label{Name: fmt.Sprintf("f%x", start)}, Origin: event.Origin{Offset: start}}
}

func TestAllAddressesDecideTheirBase(t *testing.T) {
	for name, c := range map[string]struct {
		addresses, want, message string
		readings                 int
	}{
		"0x":                           {"0x1000 0x20 7", "f1000 0x20 0x7", "", 1},
		"letters first":                {"10ab 4096", "f1000 0x4096", "", 1},
		"letters later":                {"4096 10ab", "0x4096 f1000", "", 2},
		"a leading zero later":         {"4096 0400", "0x4096 f400", "", 2},
		"the first fits no function":   {"100 400 500", "0x100 f400 f500", "", 2},
		"the first fits the wrong way": {"900 4096 4352 4608", "0x384 f1000 f1100 f1200", "", 2},
		"starts in hex":                {"1100 1200", "f1100 f1200", "", 2},
		"Thumb starts in decimal":      {"1025 1281", "f400 f500", "", 2},
		"too long for hex":             {"16 18446744073709551615", "0x10 0xffffffffffffffff", "", 2},
		"no symbol fits":               {"16 32", "0x10 0x20", "taken as decimal", 2},
		"both fit": {
			"1110 1210", "", "2 of them as hex and 2 as decimal; write each in hex after 0x", 2,
		},
		"both are proven": {"ab 18446744073709551615", "", "not in base 16", 1},
	} {
		log := callsAt(c.addresses)
		readings := 0
		s := logOf(log)
		s.atAddress = everyPage
		s.open = func() (io.ReadCloser, error) {
			readings++
			return io.NopCloser(strings.NewReader(log)), nil
		}
		v := &eventtest.Validator{Table: new(event.Table)}
		err := s.newReader(v.Table).readTwice(v)
		said := strings.Join(v.Table.Warnings(), "\n")
		if err != nil {
			said = err.Error()
		}
		var entered []string
		for _, e := range v.Events {
			if e.Action == event.Enter {
				entered = append(entered, v.Table.Method(e.Method).Name)
			}
		}
		if strings.Join(entered, " ") != c.want || !strings.Contains(said, c.message) ||
			(said == "") != (c.message == "") {
			t.Errorf("%s: got %v, and %q", name, entered, said)
		}
		if err == nil && readings != c.readings {
			t.Errorf("%s: read %d times", name, readings)
		}
	}
}

func TestOpenCallsAtTheEndAreCounted(t *testing.T) {
	v, err := read("cycle pid event name\n1 7 enter a\n2 7 enter b\n3 8 enter c\n4 8 exit c\n5 8 enter pars")
	if said := v.Table.Warnings(); err != nil || len(said) != 1 || !strings.Contains(said[0], "3 calls still open") {
		t.Errorf("got %q, %v", said, err)
	}
	if v, err := read(plainLog); err != nil || len(v.Table.Warnings()) > 0 {
		t.Errorf("a whole log got %q, %v", v.Table.Warnings(), err)
	}
}
