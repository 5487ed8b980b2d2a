package symbolize

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"emutrace/pipeline/option"
)

// Untemplated returns the symbols that all traces share: those whose paths hold no "{dir}" or "{name}".
func Untemplated(s option.Symbols) option.Symbols { return withPaths(s, untemplated) }

// HasTemplates reports whether any path holds "{dir}" or "{name}".
func HasTemplates(s option.Symbols) bool { return !slices.Equal(Paths(s), Paths(Untemplated(s))) }

// Paths lists the files and directories that names come from.
func Paths(s option.Symbols) []string {
	paths := slices.Concat(s.Roots, ELFFiles(s), []string{s.Kernel, s.Dexlist, s.Mapping, s.SymbolMap})
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

func untemplated(path string) string {
	if strings.Contains(path, "{dir}") || strings.Contains(path, "{name}") {
		return ""
	}
	return path
}

// FilledIn returns the symbols of one trace. Not every build on a shelf has all
// of them, so it leaves out and lists the filled-in paths that do not exist.
func FilledIn(s option.Symbols, dir, name string) (filled option.Symbols, absent []string) {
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
func withPaths(s option.Symbols, change func(string) string) option.Symbols {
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
