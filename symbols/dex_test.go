package symbols

import (
	"bytes"
	"testing"
)

// appendDex adds a dex file of version 041 with one method to a container. Offsets count from the container.
func appendDex(container []byte, name byte, containerSize uint32) []byte {
	const size = 256
	base := uint32(len(container))
	dex := make([]byte, size)
	copy(dex, "dex\n041\x00")
	for at, word := range map[int]uint32{
		32: size, 36: 120, 112: containerSize, 116: base,
		56: 3, 60: base + 120, 64: 2, 68: base + 132, 72: 1, 76: base + 140, 88: 1, 92: base + 152, 96: 1, 100: base + 160,
		120: base + 224, 124: base + 232, 128: base + 236, // strings
		136: 1, 144: 1, 156: 2, // the type V, as a result, and the method's name
		176: 1<<32 - 1, 184: base + 212, 204: 1, // no source file, the members, and the length of the code
	} {
		le.PutUint32(dex[at:], word)
	}
	code := base + 192
	copy(dex[212:], []byte{0, 0, 1, 0, 0, 1, byte(code) | 0x80, byte(code >> 7)})
	copy(dex[224:], "\x03LA;")
	copy(dex[232:], "\x01V")
	copy(dex[236:], []byte{1, name})
	return append(container, dex...)
}

func TestEveryDexOfAContainerIsRead(t *testing.T) {
	file := appendDex(appendDex(nil, 'a', 512), 'b', 512)
	dex, err := ReadDex(bytes.NewReader(file), 512, "")
	if err != nil || len(dex) != 2 {
		t.Fatalf("got %v and %v", dex, err)
	}
	if dex[0].Name != (Name{"A", "a", "()V"}) || dex[1].Name != (Name{"A", "b", "()V"}) || dex[1].Offset != 256+208 {
		t.Errorf("got %+v", dex)
	}
	if _, err := ReadDex(bytes.NewReader(file), 256, ""); err == nil {
		t.Error("half a container was read without an error")
	}
	le.PutUint32(file[32:], 0)
	if _, err := ReadDex(bytes.NewReader(file), 512, ""); err == nil {
		t.Error("a dex of no size was read without an error")
	}
}

func TestModifiedUTF8HasATwoByteNUL(t *testing.T) {
	if got := DecodeJavaText([]byte("a\xc0\x80é\xed\xa0\xbd\xed\xb8\x80\xc0")); got != "a\x00é\U0001f600\xc0" {
		t.Errorf("got %q", got)
	}
}
