package speedscope

import (
	"testing"

	"emutrace/pipeline/internal/profile/profiletest"
)

func TestMemoryIsLinearInDepth(t *testing.T) { profiletest.CheckMemoryIsLinearInDepth(t, WriteSampled) }

func BenchmarkDeepRecursion(b *testing.B) { profiletest.BenchmarkRecursion(b, WriteSampled) }
