package batch

import (
	"os"
	"path/filepath"
	"strings"

	"emutrace/pipeline/internal/naming"
)

func untemplated(path string) string {
	if strings.Contains(path, "{dir}") || strings.Contains(path, "{name}") {
		return ""
	}
	return path
}

// filledIn returns the symbols of one trace. Not every build on a shelf has all
// of them, so it leaves out and lists the filled-in paths that do not exist.
func filledIn(s naming.Sources, dir, name string) (filled naming.Sources, absent []string) {
	filled = withPaths(s, func(template string) string {
		path := strings.NewReplacer("{dir}", dir, "{name}", name).Replace(template)
		if path == template {
			return path
		}
		if _, err := os.Stat(path); err != nil {
			absent = append(absent, path)
			return ""
		}
		return filepath.Clean(path)
	})
	return filled, absent
}

// withPaths returns the symbols with each path changed, or left out if it becomes "".
func withPaths(s naming.Sources, change func(string) string) naming.Sources {
	for _, list := range []*[]string{&s.Roots, &s.MoreELF} {
		paths := *list
		*list = nil
		for _, path := range paths {
			if changed := change(path); changed != "" {
				*list = append(*list, changed)
			}
		}
	}
	for _, file := range []*string{&s.Kernel, &s.Dexlist, &s.Mapping, &s.ELF, &s.SymbolMap} {
		*file = change(*file)
	}
	return s
}
