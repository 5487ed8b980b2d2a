package execution

import (
	"bufio"
	"fmt"
	"io"
)

// This file and scan.go are the text form, which docs/formats.md describes.

// TextHeading is the first line of the text form.
const TextHeading = "emutrace execution 1"

// Printer is a sink that writes the text form.
type Printer struct {
	out *bufio.Writer
	// addresses has that of each block, which a comment beside a step gives for the reader's sake.
	addresses map[uint32]uint64
}

// NewPrinter returns a Printer, which must be flushed.
func NewPrinter(out io.Writer) *Printer {
	p := &Printer{out: bufio.NewWriterSize(out, 1<<16), addresses: map[uint32]uint64{}}
	fmt.Fprintln(p.out, TextHeading)
	return p
}

// Flush writes what is left.
func (p *Printer) Flush() error { return p.out.Flush() }

func (p *Printer) Write(r Record) error {
	word := Kinds[KindOf(r)]
	switch r := r.(type) {
	case *Note:
		word = noteNames[r.Kind]
	case *Block:
		p.addresses[r.ID] = r.Address
	}
	fmt.Fprint(p.out, word)
	r.Fields(fieldPrinter{p.out})
	if steps, hasSteps := r.(*Steps); hasSteps {
		p.printSteps(steps)
	}
	return p.out.WriteByte('\n') // which also reports any earlier error
}

func (p *Printer) printSteps(s *Steps) {
	for i, block := range s.Blocks {
		fmt.Fprintf(p.out, "\n  %d", block)
		if s.SPs != nil {
			fmt.Fprintf(p.out, " sp=%#x", s.SPs[i])
		}
		if s.Delays != nil {
			fmt.Fprintf(p.out, " time=%d", s.Start+uint64(s.Delays[i]))
		}
		if s.IsOpen && i == len(s.Blocks)-1 {
			fmt.Fprint(p.out, " open")
		}
		fmt.Fprintf(p.out, " # %#x", p.addresses[block])
	}
}

// fieldPrinter leaves out each field that has its usual value.
type fieldPrinter struct{ out io.Writer }

func (p fieldPrinter) Number(name string, value uint64) uint64 {
	if value != 0 {
		fmt.Fprintf(p.out, " %s=%d", name, value)
	}
	return value
}

func (p fieldPrinter) Signed(name string, value int64) int64 {
	if value != 0 {
		fmt.Fprintf(p.out, " %s=%d", name, value)
	}
	return value
}

func (p fieldPrinter) Address(name string, value, none uint64) uint64 {
	if value != none {
		fmt.Fprintf(p.out, " %s=%#x", name, value)
	}
	return value
}

func (p fieldPrinter) Time(name string, value uint64) uint64 { return p.Number(name, value) }

func (p fieldPrinter) Text(name, value string) string {
	if value != "" {
		fmt.Fprintf(p.out, " %s=%q", name, value)
	}
	return value
}

func (p fieldPrinter) Bytes(name string, value []byte) []byte {
	if len(value) > 0 {
		fmt.Fprintf(p.out, " %s=%x", name, value)
	}
	return value
}

func (p fieldPrinter) Choice(name string, value uint8, names []string) uint8 {
	switch {
	case name == "kind": // it is the line's first word
	case names[value] == "yes":
		fmt.Fprintf(p.out, " %s", name)
	case names[value] != "no":
		fmt.Fprintf(p.out, " %s=%s", name, names[value])
	}
	return value
}

func (fieldPrinter) Refuse(error) {}
