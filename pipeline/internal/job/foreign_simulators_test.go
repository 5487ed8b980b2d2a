package job

import (
	"strings"
	"testing"
)

func TestOtherSimulatorsAreRefusedByName(t *testing.T) {
	for head, name := range map[string]string{
		"  77000: system.cpu: T0 : 0x102a4 @_start    : jal ra, 46   : IntAlu :  D=0x102a8\n":      "gem5",
		"gem5 banner\r\n500: board.cores0.core: A0 T0 : @_start+4    : mov x0, #1 : IntAlu : \r\n": "gem5",
		"core   0: 0x0000000080000000 (0x00000093) DASM(00000093)\n":                               "CVA6",
		"       268 0x10000 M (0x00100413) DASM(00100413)\n":                                       "CVA6",
		"    5390ns      268 M 0000000000010000 0 00100413 li  s0, 1\n":                            "CVA6",
		"pc,instr,gpr,csr,binary,mode,instr_str,operand,pad\n":                                     "riscv-dv",
		"gem5 Simulator System.  https://www.gem5.org\n":                                           "gem5",
		"   1000: system.cpu.fetch: Fetching cache line 0x400\n":                                   "gem5",
		"\x1b[1m[7] [M]: 0x800032F8 (0x0AC0A423) sw a2, 168(ra)\n":                                 "Sail",
	} {
		if err := errForeign([]byte(head)); !strings.HasPrefix(err.Error(), "it is a "+name) {
			t.Errorf("%q: %v", head, err)
		}
		if !looksLikeTrace("run.log", []byte(head)) {
			t.Errorf("%q would be passed over in silence", head)
		}
	}
}
