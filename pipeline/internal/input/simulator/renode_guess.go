package simulator

import (
	"math"

	"emutrace/pipeline/internal/isa"
)

// guess tells the processor by the first encodings of a trace. Most sets are ruled out by an instruction's size;
// the rest are told by their returns.
type guess struct {
	seen               int
	last               Record
	notRISCV, notThumb bool
	hasShort           bool
	riscvReturns       bool
	thumbReturns       bool
	a32Returns         bool
	a64Returns         bool
	hasWide            bool // what only RV64 has
}

func (g *guess) wantsMore() bool { return g.seen < 1<<16 }

func (g *guess) add(record Record) {
	value := record.Value
	g.seen++
	g.notRISCV = g.notRISCV || RISCVSize(value) != record.Size
	g.hasWide = g.hasWide || record.Address > math.MaxUint32 || isRV64(value)
	if g.last.Size == 2 && g.last.Value&0xe003 == 0x2001 { // c.addiw goes on, where RV32's c.jal does not
		g.hasWide = g.hasWide || record.Address == g.last.Address+2 && g.last.Value != 0x2009
	}
	g.last = record
	const firstLongThumb = 0xe800
	if record.Size == 2 {
		g.hasShort = true
		g.notThumb = g.notThumb || value >= firstLongThumb
		g.riscvReturns = g.riscvReturns || value == 0x8082
		g.thumbReturns = g.thumbReturns || value == 0x4770 || value>>8 == 0xbd // bx lr, pop {pc}
		return
	}
	g.notThumb = g.notThumb || value>>16 < firstLongThumb
	g.riscvReturns = g.riscvReturns || value == 0x8067
	g.a32Returns = g.a32Returns || value == 0xe12fff1e || value&0xffff8000 == 0xe8bd8000
	g.a64Returns = g.a64Returns || value == 0xd65f03c0
}

// isRV64 reports whether an instruction works on words within doublewords, or is ld, sd or "c.sdsp ra".
func isRV64(value uint32) bool {
	return value&0x5f == 0x1b || value&0x705f == 0x3003 || value&0xffffe07f == 0xe006
}

func (g *guess) hasReturns() bool {
	return g.riscvReturns || g.thumbReturns || g.a32Returns || g.a64Returns
}

func (g *guess) processor() (set isa.Set, known bool) {
	const enoughSizes = 32
	isLong := g.seen >= enoughSizes
	switch {
	case !g.notRISCV && (g.riscvReturns || isLong && g.notThumb):
		if g.hasWide {
			return isa.RISCV64, true
		}
		return isa.RISCV32, true
	case !g.notThumb && g.notRISCV && (g.thumbReturns || isLong && g.hasShort):
		return isa.CortexM, true // the other profiles start in A32
	case g.a64Returns && !g.hasShort && !g.a32Returns:
		return isa.AArch64, true
	case !g.a64Returns && (g.a32Returns || g.thumbReturns) && g.notRISCV:
		return isa.ARM, true
	}
	return 0, false
}
