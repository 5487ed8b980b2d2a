package text

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// readAll returns each line with its end in brackets, and the error that follows.
func readAll(r *Reader) (lines []string, err error) {
	for {
		line, err := r.Next()
		if err != nil {
			return lines, err
		}
		lines = append(lines, string(line)+"["+r.End()+"]")
	}
}

func TestEveryFormOfText(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"empty":                 {"", nil},
		"mixed ends":            {"a\nb\r\nc\rd", []string{"a[\n]", "b[\r\n]", "c[\r]", "d[]"}},
		"blank lines":           {"\r\n\n\r\n", []string{"[\r\n]", "[\n]", "[\r\n]"}},
		"joined with cat":       {"\ufeffa\n\ufeffb\n", []string{"a[\n]", "b[\n]"}},
		"UTF-16, little-endian": {"\xff\xfe\xe9\x00\r\x00\n\x00", []string{"é[\r\n]"}},
		"UTF-16, big-endian":    {"\xfe\xff\x00\xe9\x00\n", []string{"é[\n]"}},
		"not UTF-8":             {"caf\xe9\n", []string{"caf\xe9[\n]"}},
	} {
		whole := NewReader(strings.NewReader(c.text))
		byBytes := NewUTF8Reader(iotest.OneByteReader(Decode(strings.NewReader(c.text))))
		for _, r := range []*Reader{whole, byBytes} {
			if got, err := readAll(r); !errors.Is(err, io.EOF) || !slices.Equal(got, c.want) {
				t.Errorf("%s: got %q, %v", name, got, err)
			}
		}
	}
}

func TestALineMayReachTheLimitButNotPassIt(t *testing.T) {
	longest := strings.Repeat("x", MaxLineBytes)
	r := NewReader(strings.NewReader("a\n" + longest + "\r\n" + longest + "x\n"))
	lines, err := readAll(r)
	var passed interface {
		Limit() (what string, limit int64, unit, wayOut string)
	}
	if len(lines) != 2 || r.Number() != 3 || !errors.As(err, &passed) {
		t.Errorf("got %d lines, and %v at line %d", len(lines), err, r.Number())
	}
}

func TestALineCutByAnErrorIsNotReturned(t *testing.T) {
	lines, err := readAll(NewReader(io.MultiReader(strings.NewReader("one\ntw"),
		iotest.ErrReader(io.ErrUnexpectedEOF))))
	if len(lines) != 1 || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %q, %v", lines, err)
	}
}

func TestWhatFollowsALineIsLeftAsItIs(t *testing.T) {
	binary := strings.Repeat("\xff\r\n\x00", 5000)
	r := NewUTF8Reader(strings.NewReader("\ufeffkey\r\n" + binary))
	line, _ := r.Next()
	rest, err := io.ReadAll(r.Rest())
	if string(line) != "key" || r.Offset() != 8 || err != nil || string(rest) != binary {
		t.Errorf("got %q, offset %d, %d more bytes, %v", line, r.Offset(), len(rest), err)
	}
}

func BenchmarkNext(b *testing.B) {
	for name, end := range map[string]string{"LF": "\n", "CRLF": "\r\n", "CR": "\r"} {
		log := strings.Repeat(strings.Repeat("x", 60)+end, 500_000)
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(log)))
			for b.Loop() {
				r := NewReader(strings.NewReader(log))
				for err := error(nil); err == nil; {
					_, err = r.Next()
				}
			}
		})
	}
}

func TestATerminalsStrayReturnsEndNoLine(t *testing.T) {
	got, _ := readAll(NewReader(strings.NewReader("a\r\r\n\r\r\nb\n\r\x1b[Kc\n")))
	if want := []string{"a[\r]", "[\r\n]", "b[\n]", "c[\n]"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
