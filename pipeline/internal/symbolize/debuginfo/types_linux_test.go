package debuginfo

import (
	"bytes"
	"debug/elf"
	"testing"
)

func TestAVariableHasItsStructThoughAnEarlierFileDeclaresItVoid(t *testing.T) {
	_, content := build(t, "gcc", "-g testdata/opaque.c testdata/record.c")
	file, err := elf.NewFile(bytes.NewReader(content))
	must(t, err)
	types := ReadTypes(file)
	name, isFound := types.Member(types.PointedAt(types.OfVariable("running"), ""), "name")
	if !isFound || name.Offset != 4 || name.Count != 16 {
		t.Errorf("got %+v, %v", name, isFound)
	}
}
