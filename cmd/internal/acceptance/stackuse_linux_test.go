package acceptance

import (
	"path/filepath"
	"slices"
	"testing"
)

func TestProgramsThreadsHaveTheirStackUse(t *testing.T) {
	for _, triplet := range triplets {
		t.Run(triplet, func(t *testing.T) {
			t.Parallel()
			program := compile(t, triplet, "testdata/stackuse.c")
			byPlugin(t, triplet, func(t *testing.T, r recorder) {
				file := filepath.Join(t.TempDir(), "out.trace")
				run(t, "emutrace", r.arguments(file, program)...)
				threads := info(t, file).Processes[0].Threads
				for i, want := range []uint64{100_000, 30_000} {
					got := threads[i]
					if got.StackBytes < want-1000 || got.StackBytes > want*11/10 ||
						!slices.Contains(*got.StackPath, "descend") {
						t.Errorf("want about %d bytes, got %+v", want, got)
					}
				}
				run(t, "emutrace", r.arguments(file, program, "signal")...)
				if got := info(t, file).Processes[0].Threads[0]; got.StackBytes > 110_000 {
					t.Errorf("the gap between two stacks counts as used: %+v", got)
				}
			})
		})
	}
}
