package symbols

import (
	"bytes"
	"testing"

	"emutrace/testdata/elftest"
)

func TestCortexMIsKnownByItsProfile(t *testing.T) {
	const header = "A\x20\x00\x00\x00aeabi\x00\x01\x16\x00\x00\x00"
	for attributes, want := range map[string]bool{
		header + "\x057-M\x00\x06\x0a\x07M":         true,
		header + "C2.09\x00\x05m0\x00\x06\x0c\x07M": true,
		header + "\x057-A\x00\x06\x0a\x07A":         false,
		header + "\x05\x07M\x00\x06\x04\x08\x01":    false,
		header + "\x057-M":                          false,
		"":                                          false,
	} {
		image, err := ReadImage(bytes.NewReader(elftest.ELF{Size: 4, Attributes: attributes}.Bytes()))
		if err != nil || image.IsMicrocontroller != want {
			t.Errorf("%q: got %+v, %v", attributes, image, err)
		}
	}
}
