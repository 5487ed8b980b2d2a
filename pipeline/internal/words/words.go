// Package words formats what people read: numbers, lists, tables and suggestions. It also reads hexadecimal.
// Tables and JSON escape control characters, so they are safe to fill from a trace.
package words

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Integer is any of the types that things are counted in.
type Integer interface{ ~int | ~int64 | ~uint64 }

// Number writes n with its thousands apart: "1,048,576".
func Number[N Integer](n N) string {
	if n < 0 {
		return "-" + Number(-n)
	}
	digits := strconv.FormatUint(uint64(n), 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Count writes "1 file" or "2 files".
func Count[N Integer](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// List joins the first few items and counts the rest, to fit on one line.
func List(items []string) string { return ListUpTo(6, items) }

// ListUpTo is List with a choice of how many are shown.
func ListUpTo(shown int, items []string) string {
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}

// Percent returns part as a percentage of whole, to two decimals; 0 if whole is.
func Percent(part, whole uint64) float64 {
	return math.Round(1e4*float64(part)/float64(max(whole, 1))) / 100
}

// Capital returns a word of ASCII as it begins a sentence.
func Capital(word string) string {
	first := min(len(word), 1)
	return strings.ToUpper(word[:first]) + word[first:]
}
