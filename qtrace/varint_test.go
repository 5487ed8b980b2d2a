package qtrace

import (
	"bytes"
	"flag"
	"io"
	"os"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still choose another
	os.Exit(m.Run())
}

func decoderOf(b []byte) *decoder { return newDecoder("test", io.NopCloser(bytes.NewReader(b))) }

func TestUnsignedVarintBytes(t *testing.T) {
	for value, encoded := range map[uint64]string{
		0:         "\x00",
		127:       "\x7f",
		128:       "\x80\x80",
		1 << 14:   "\xc0\x40\x00",
		1 << 21:   "\xe0\x20\x00\x00",
		1 << 28:   "\xf0\x10\x00\x00\x00",
		1<<42 - 1: "\xfb\xff\xff\xff\xff\xff",
		1 << 42:   "\xfc\x00\x00\x04\x00\x00\x00\x00\x00",
	} {
		if got := appendUnsigned(nil, value); string(got) != encoded {
			t.Errorf("%d is written as % x, want % x", value, got, encoded)
		}
		if got := decoderOf([]byte(encoded)).unsigned(); got != value {
			t.Errorf("% x is read as %d, want %d", encoded, got, value)
		}
	}
}

func TestSignedVarintBytes(t *testing.T) {
	for value, encoded := range map[int32]string{
		63:       "\x3f",
		-64:      "\x40",
		-1:       "\x7f",
		64:       "\x80\x40",
		-65:      "\xbf\xbf",
		-1 << 31: "\xf0\x80\x00\x00\x00", // the three top bits stay zero
	} {
		if got := appendSigned(nil, value); string(got) != encoded {
			t.Errorf("%d is written as % x, want % x", value, got, encoded)
		}
		if got := decoderOf([]byte(encoded)).signed(); got != value {
			t.Errorf("% x is read as %d, want %d", encoded, got, value)
		}
	}
}

func TestVarintsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		u, s := rapid.Uint64().Draw(t, "unsigned"), rapid.Int32().Draw(t, "signed")
		d := decoderOf(appendSigned(appendUnsigned(nil, u), s))
		if gotU, gotS := d.unsigned(), d.signed(); gotU != u || gotS != s || d.err != nil || d.has(1) {
			t.Fatalf("read %d, %d, error %v", gotU, gotS, d.err)
		}
	})
}
