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
	withExponents = regexp.MustCompile(`^[\d.,]+[eE]\+?\d+$`)
)

// wholeNumber reads decimal or hex, also as spreadsheets dress them up. commas
// says that a comma cannot begin a fraction.
func wholeNumber(field []byte, what string, commas bool) (value uint64, err error) {
	const safeDigits = 19
	isPlain := len(field) > 0 && len(field) <= safeDigits
	for _, c := range field {
		value, isPlain = 10*value+uint64(c-'0'), isPlain && c-'0' <= 9
	}
	if isPlain {
		return value, nil
	}
	digits, base := trim(field), 10
	switch {
	case len(digits) == 0:
		return 0, fmt.Errorf("its %s is missing", what)
	case len(digits) > 2 && digits[0] == '0' && digits[1]|0x20 == 'x':
		digits, base = digits[2:], 16
	case grouped.Match(digits) || commas && groupedOnce.Match(digits):
		digits = bytes.Map(func(r rune) rune {
			if r < '0' || r > '9' {
				return -1
			}
			return r
		}, digits)
	case withExponents.Match(digits):
		return 0, fmt.Errorf("the %s %.40q may have lost digits in a spreadsheet; save it as a whole number", what, field)
	default:
		digits = zeroFraction.ReplaceAll(digits, []byte("$1"))
	}
	if value, err = strconv.ParseUint(string(digits), base, 64); err != nil {
		return 0, fmt.Errorf("the %s %.40q is not a 64-bit whole number, in decimal or after 0x", what, field)
	}
	return value, nil
}

// formulaStarts make a spreadsheet run a cell. An apostrophe before them keeps it text.
const formulaStarts = "=+-@'"

func unguarded(name []byte) string {
	if len(name) > 1 && name[0] == '\'' && strings.IndexByte(formulaStarts, name[1]) >= 0 {
		name = name[1:]
	}
	return string(name)
}

var (
	inFile   = regexp.MustCompile(`(?s)^(.+) \[([^][ ]+)\]$`)
	atOffset = regexp.MustCompile(`^([^()]+)\+(0x[0-9a-f]+)$`)
)

// partsOf spares the slow pattern for a name that lacks its mark.
func partsOf(name, mark string, pattern *regexp.Regexp) []string {
	if !strings.Contains(name, mark) {
		return nil
	}
	return pattern.FindStringSubmatch(name)
}

// methodNamed undoes QualifiedName, and splits any other name.
func methodNamed(name string) event.Method {
	m := event.Method{Kind: event.Native}
	if parts := partsOf(name, " [", inFile); parts != nil {
		if m.Class, name = parts[2], parts[1]; m.Class == "kernel" {
			m.Class = event.KernelFile
		}
		m.Name, m.Signature = symbols.SplitFunction(name)
	} else if parts := partsOf(name, "+0x", atOffset); parts != nil {
		m.Class, m.Name, m.Unnamed = parts[1], parts[2], true
	} else if split := symbols.SplitName(name); split.Class != "" {
		m.Class, m.Name, m.Signature, m.Kind = split.Class, split.Method, split.Signature, event.Java
	} else {
		m.Name, m.Signature = symbols.SplitFunction(name)
	}
	if m.Class == event.KernelFile {
		m.Kind = event.Kernel
	}
	return m
}
