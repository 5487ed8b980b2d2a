package eventlog

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"emutrace/pipeline/internal/event"
)

var (
	// A single group after a dot or a comma could be a fraction.
	grouped       = regexp.MustCompile(`^[1-9]\d{0,2}((,\d{3}){2,}|(\.\d{3}){2,}|([ _'\x{a0}\x{202f}]\d{3})+)$`)
	groupedOnce   = regexp.MustCompile(`^[1-9]\d{0,2},\d{3}$`)
	zeroFraction  = regexp.MustCompile(`^(\d+)[.,]0{1,2}$`)
	nonDigit      = regexp.MustCompile(`\D`)
	withExponents = regexp.MustCompile(`^[\d.,]+[eE]\+?\d+$`)
)

// wholeNumber reads decimal or hex, also as spreadsheets dress them up. commas
// says that a comma cannot begin a fraction.
func wholeNumber(field []byte, what string, commas bool) (uint64, error) {
	if value, isPlain := plainNumber(field); isPlain {
		return value, nil
	}
	digits, base := bytes.TrimSpace(field), 10
	switch {
	case len(digits) == 0:
		return 0, fmt.Errorf("its %s is missing", what)
	case len(digits) > 2 && bytes.EqualFold(digits[:2], []byte("0x")):
		digits, base = digits[2:], 16
	case grouped.Match(digits) || commas && groupedOnce.Match(digits):
		digits = nonDigit.ReplaceAll(digits, nil)
	case withExponents.Match(digits):
		return 0, fmt.Errorf("the %s %.40q may have lost digits in a spreadsheet; save it as a whole number", what,
			field)
	default:
		digits = zeroFraction.ReplaceAll(digits, []byte("$1"))
	}
	value, err := strconv.ParseUint(string(digits), base, 64)
	if err != nil {
		return 0, fmt.Errorf("the %s %.40q is not a 64-bit whole number, in decimal or after 0x", what, field)
	}
	return value, nil
}

// plainNumber is the short way for a few decimal digits.
func plainNumber(field []byte) (value uint64, isPlain bool) {
	const mostDigits = 19
	for _, c := range field {
		if c-'0' > 9 {
			return 0, false
		}
		value = 10*value + uint64(c-'0')
	}
	return value, len(field) > 0 && len(field) <= mostDigits
}

// nameThread is the action of an event that gives its thread a name.
const nameThread = event.Unwind + 1

func parseAction(word []byte) (event.Action, error) {
	switch plain(word) {
	case "enter", "entry", "call", "begin", "start", "in", "push", ">":
		return event.Enter, nil
	case "exit", "return", "ret", "leave", "end", "out", "pop", "<":
		return event.Exit, nil
	case "unwind", "unroll", "throw", "exception":
		return event.Unwind, nil
	case "thread", "threadname":
		return nameThread, nil
	}
	return 0, fmt.Errorf("unknown event %.40q; want enter, exit, unwind or thread", word)
}

// isGiven is false for a cell that is empty, or has a dash in place of a value.
func isGiven(cell []byte) bool { return len(cell) > 0 && string(cell) != "-" }

// unguarded drops the apostrophe that keeps a spreadsheet from taking a name for a formula.
func unguarded(name []byte) string {
	if len(name) > 1 && name[0] == '\'' && strings.IndexByte("=+-@'", name[1]) >= 0 {
		name = name[1:]
	}
	return string(name)
}

// cache remembers what the spellings in a log mean, within a budget of memory.
type cache[T any] struct {
	values map[string]cached[T]
	bytes  int
	// recent has the last spelling of each length, as most columns have few.
	recent [8]cached[T]
}

type cached[T any] struct {
	spelling string
	value    T
	isSet    bool
}

func (c *cache[T]) get(spelling []byte, parse func([]byte) (T, error)) (T, error) {
	const budget, entryBytes = 1 << 26, 64
	recent := &c.recent[len(spelling)%len(c.recent)]
	if recent.isSet && recent.spelling == string(spelling) {
		return recent.value, nil
	}
	*recent = c.values[string(spelling)]
	if recent.isSet {
		return recent.value, nil
	}
	if c.values == nil {
		c.values = map[string]cached[T]{}
	}
	value, err := parse(spelling)
	if err == nil && c.bytes < budget {
		*recent = cached[T]{string(spelling), value, true}
		c.values[recent.spelling] = *recent
		c.bytes += len(spelling) + entryBytes
	}
	return value, err
}
