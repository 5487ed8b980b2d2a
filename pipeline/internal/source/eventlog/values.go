package eventlog

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/symbols"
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
	if value, err := strconv.ParseUint(string(field), 10, 64); err == nil {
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

// unguarded drops the apostrophe that keeps a spreadsheet from taking a name for a formula.
func unguarded(name []byte) string {
	if len(name) > 1 && name[0] == '\'' && strings.IndexByte("=+-@'", name[1]) >= 0 {
		name = name[1:]
	}
	return string(name)
}

// methodNamed undoes QualifiedName, and splits any other name.
func methodNamed(name string) event.Method {
	m, hasFile := event.ParseNative(name)
	if java := symbols.SplitName(name); !hasFile && java.Class != "" {
		m.Class, m.Name, m.Signature = java.Class, java.Method, java.Signature
		m.Kind = event.Java
	} else {
		m.Name, m.Signature = symbols.SplitFunction(m.Name)
	}
	if m.Class == event.KernelFile {
		m.Kind = event.Kernel
	}
	return m
}

// cache remembers what the spellings in a log mean, within a budget of memory.
type cache[T any] struct {
	values map[string]T
	bytes  int
}

func (c *cache[T]) get(spelling []byte, parse func([]byte) (T, error)) (T, error) {
	const budget, entryBytes = 1 << 26, 64
	if value, known := c.values[string(spelling)]; known {
		return value, nil
	}
	if c.values == nil {
		c.values = map[string]T{}
	}
	value, err := parse(spelling)
	if err == nil && c.bytes < budget {
		c.values[string(spelling)] = value
		c.bytes += len(spelling) + entryBytes
	}
	return value, err
}
