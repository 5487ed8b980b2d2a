package folded

import (
	"testing"

	"emutrace/pipeline/internal/profile/profiletest"
)

func TestMemoryIsLinearInDepth(t *testing.T) { profiletest.CheckMemoryIsLinearInDepth(t, Write) }

func BenchmarkDeepRecursion(b *testing.B) { profiletest.BenchmarkRecursion(b, Write) }
