package hprof

import (
	"io"
	"testing"

	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/profile/profiletest"
)

var writers = map[string]profiletest.Writer{
	"binary": func(w io.Writer, p *profile.Profile) error { return Write(w, p, MaxDepth) },
	"text":   func(w io.Writer, p *profile.Profile) error { return WriteText(w, p, MaxDepth) },
}

func TestMemoryIsLinearInDepth(t *testing.T) {
	for name, write := range writers {
		t.Run(name, func(t *testing.T) { profiletest.CheckMemoryIsLinearInDepth(t, write) })
	}
}

func BenchmarkDeepRecursion(b *testing.B) {
	for name, write := range writers {
		b.Run(name, func(b *testing.B) { profiletest.BenchmarkRecursion(b, write) })
	}
}
