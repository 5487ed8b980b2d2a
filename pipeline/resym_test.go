package pipeline

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestFileThatChangesDuringResymIsLeftAlone(t *testing.T) {
	unnamed, _ := convertToMemory(t, "../testdata/calls", Options{})
	dir := writeFiles(t, t.TempDir(), map[string][]byte{"a.trace": unnamed})
	newer := slices.Concat(unnamed, []byte("more"))
	// Symbols are looked up after the key is read, and before the file is replaced.
	run := ResymOptions{Symbols: Symbols{Roots: []string{"../testdata/symbols"}}}.run()
	run.Sharing.Consulted = func(string) { writeFiles(t, dir, map[string][]byte{"a.trace": newer}) }
	results, err := run.InPlace(t.Context(), []string{dir})
	if err == nil {
		err = results[0].Err
	}
	content, _ := os.ReadFile(filepath.Join(dir, "a.trace"))
	if err == nil || !strings.Contains(err.Error(), "changed while") || len(content) != len(newer) {
		t.Errorf("got %v, and %d bytes of %d", err, len(content), len(newer))
	}
}
