package simulator

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"math/rand/v2"
	"strconv"
	"testing"
)

// generator writes the run of an A64 program whose loop calls 1,000 functions. Times and
// the values of registers keep changing, so no line of an instruction comes twice.
type generator struct {
	text []byte
	time uint64
	isES bool
}

func (g *generator) round() []byte {
	const (
		functions = 1000
		loop      = 0x10000
		stack     = 0x800000
	)
	g.text = g.text[:0]
	for i := range uint32(functions) {
		site, pc := loop+4*i, 0x20000+0x40*i
		g.instruction(site, 0x94000000|(pc-site)/4, "BL       function")
		g.register("X30", site+4)
		g.instruction(pc, 0xd10043ff, "SUB      sp,sp,#0x10")
		g.register("SP_EL3", stack-16)
		for range 3 + i%8 {
			pc += 4
			g.instruction(pc, 0x0b010000, "ADD      w0,w0,w1")
			g.register("X0", rand.Uint32())
		}
		g.instruction(pc+4, 0x910043ff, "ADD      sp,sp,#0x10")
		g.register("SP_EL3", stack)
		g.instruction(pc+8, 0xd65f03c0, "RET")
	}
	g.instruction(loop+4*functions, 0x18000000-functions, "B        loop")
	return g.text
}

func (g *generator) instruction(pc, encoding uint32, assembly string) {
	g.time++
	g.text = strconv.AppendUint(g.text, g.time, 10)
	if g.isES {
		g.word(" tic ES  (00000000", pc)
		g.word(":", encoding)
		g.add(") O el3h_s:         ")
	} else {
		g.add(" clk IT (")
		g.text = strconv.AppendUint(g.text, g.time, 10)
		g.word(") ", pc)
		g.word(" ", encoding)
		g.add(" O EL3h_s : ")
	}
	g.add(assembly)
	g.add("\n")
}

func (g *generator) register(name string, value uint32) {
	if g.isES {
		g.add("                    R ")
	} else {
		g.text = strconv.AppendUint(g.text, g.time, 10)
		g.add(" clk R ")
	}
	g.add(name)
	g.word(" 00000000", value)
	g.add("\n")
}

func (g *generator) add(text string) { g.text = append(g.text, text...) }

func (g *generator) word(before string, value uint32) {
	g.add(before)
	g.text = hex.AppendEncode(g.text, binary.BigEndian.AppendUint32(make([]byte, 0, 4), value))
}

func BenchmarkRead(b *testing.B) {
	for _, dialect := range []string{"FastModels", "ES"} {
		b.Run(dialect, func(b *testing.B) {
			g := generator{isES: dialect == "ES"}
			var text []byte
			for len(text) < 32<<20 {
				text = append(text, g.round()...)
			}
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			var records []Record
			for b.Loop() {
				p := ReadLines(bytes.NewReader(text), new(tarmacParser))
				var err error
				for err == nil {
					records, err = p.Read(records[:0])
				}
				if !errors.Is(err, io.EOF) {
					b.Fatal(err)
				}
			}
		})
	}
}
