package naming

import (
	"os"
	"path/filepath"
	"strings"
)

// Untemplated returns the symbols that all traces share: those whose paths hold no "{dir}" or "{name}".
func (s Sources) Untemplated() Sources { return withPaths(s, untemplated) }

func untemplated(path string) string {
	if strings.Contains(path, "{dir}") || strings.Contains(path, "{name}") {
		return ""
	}
	return path
}

// FilledIn returns the symbols of one trace. Not every build on a shelf has all
// of them, so it leaves out and lists the filled-in paths that do not exist.
func (s Sources) FilledIn(dir, name string) (filled Sources, absent []string) {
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
func withPaths(s Sources, change func(string) string) Sources {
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
