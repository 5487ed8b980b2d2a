package eventlog

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestTheShortWaysEqualThePlainOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	draw := func(pieces ...string) (line []byte) {
		for range random.IntN(24) {
			line = append(line, pieces[random.IntN(len(pieces))]...)
		}
		return line
	}
	var plainLines int
	for range 20_000 {
		line := draw("ab", "1", "cd", "f(x y)", ",", ",", ",", "\t", " ", `"`, "\u00a0")
		short, plain := table{delimiter: ",\t"[random.IntN(2)]}, table{}
		plain.delimiter = short.delimiter
		if short.splitPlain(line) {
			plainLines++
			err := plain.splitAny(line)
			if err != nil || fmt.Sprint(short.fields, short.starts) != fmt.Sprint(plain.fields, plain.starts) {
				t.Fatalf("%q has the fields %q, want %q and %v", line, short.fields, plain.fields, err)
			}
		}
		digits := draw("0", "1", "9", "9", "9", "9", "9", "9", "9", "9", ":")
		want, err := strconv.ParseUint(string(digits), 10, 64)
		if got, isPlain := plainNumber(digits); isPlain && (err != nil || got != want) {
			t.Fatalf("%s is read as %d", digits, got)
		}
	}
	if plainLines < 1000 {
		t.Errorf("only %d lines were plain", plainLines)
	}
}
