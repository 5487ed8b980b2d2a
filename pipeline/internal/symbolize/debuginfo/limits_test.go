package debuginfo

import (
	"debug/elf"
	"testing"

	"emutrace/pipeline/internal/diag"
)

func TestACompressedSectionIsRefusedByTheSizeThatItClaims(t *testing.T) {
	header := elf.SectionHeader{Name: ".debug_info", Flags: elf.SHF_COMPRESSED, Size: uint64(maxSectionBytes) + 1}
	if _, err := content(&elf.Section{SectionHeader: header}, nil); diag.AsLimit(err) == nil {
		t.Errorf("got %v", err)
	}
}
