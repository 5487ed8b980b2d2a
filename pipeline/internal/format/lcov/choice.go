package lcov

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"emutrace/pipeline/internal/filter"
)

// Choice says which source files are covered. Each pattern is a glob, a folder or a file. With none to include,
// those are all but the toolchain's.
type Choice struct{ Include, Exclude []string }

var (
	toolchain = regexp.MustCompile(
		`^/usr/(local/)?(include|lib|lib64|share|\w+-[\w-]+/(include|lib))/|^/rustc/|^/rust/deps/|` +
			`/(lib/(gcc|clang|rustlib)|include/c\+\+|\.cargo/(registry|git)|pkg/mod|sysroot/usr|[\w-]+-(eabi|elf)/include)/|` +
			`(^|/)(libgcc|libgloss|newlib/lib[cm]|libstdc\+\+-v3|compiler-rt|sysdeps)/|` +
			`(^|/)(<[\w -]+>|_testmain\.go|_cgo_\w+\.go)$`,
	)
	// trimmedGo matches Go's own packages, and modules of others, in a build with -trimpath.
	trimmedGo = regexp.MustCompile(
		`@v\d|^(archive|bufio|bytes|cmp|compress|container|context|crypto|database|debug|embed|` +
			`encoding|errors|expvar|flag|fmt|go|hash|html|image|index|internal|io|iter|log|maps|math|mime|net|os|path|plugin|` +
			`reflect|regexp|runtime|slices|sort|strconv|strings|structs|sync|syscall|` +
			`testing|text|time|unicode|unique|vendor|weak)/`,
	)
)

func (c Choice) of(paths []string) ([]string, error) {
	isWanted := usersOwn(paths)
	if len(c.Include) > 0 {
		isWanted = matcher(c.Include...)
	}
	for _, pattern := range c.Include {
		if !slices.ContainsFunc(paths, matcher(pattern)) {
			return nil, fmt.Errorf("no source file matches --include-source %q; one is %s", pattern, paths[0])
		}
	}
	isExcluded := matcher(c.Exclude...)
	paths = slices.DeleteFunc(paths, func(path string) bool { return !isWanted(path) || isExcluded(path) })
	switch {
	case len(paths) > 0:
		return paths, nil
	case len(c.Exclude) > 0:
		return nil, errors.New("--exclude-source leaves no source file")
	}
	return nil, errors.New("only the toolchain's sources have lines; build the program with -g, " +
		"or name your sources with --include-source")
}

// usersOwn finds Go's root by a file that every Go program has.
func usersOwn(paths []string) func(string) bool {
	const ofGo = "runtime/proc.go"
	i := slices.IndexFunc(paths, func(path string) bool { return path == ofGo || strings.HasSuffix(path, "/src/"+ofGo) })
	isOfGo := func(string) bool { return false }
	if i >= 0 && paths[i] == ofGo {
		isOfGo = trimmedGo.MatchString
	} else if i >= 0 {
		root := strings.TrimSuffix(paths[i], ofGo)
		isOfGo = func(path string) bool { return strings.HasPrefix(path, root) }
	}
	return func(path string) bool { return !toolchain.MatchString(path) && !isOfGo(path) }
}

// matcher lets a pattern stand for the end of a path or for a folder on it, also as seen from the working directory.
func matcher(patterns ...string) func(string) bool {
	var globs []func(string) bool
	for _, pattern := range patterns {
		clean := filepath.ToSlash(filepath.Clean(pattern))
		absolute, _ := filepath.Abs(pattern) // without a working directory, the others will do
		for _, spelling := range []string{clean, "*/" + clean, filepath.ToSlash(absolute)} {
			globs = append(globs, filter.Glob(spelling), filter.Glob(strings.TrimSuffix(spelling, "/")+"/*"))
		}
	}
	return func(path string) bool {
		return slices.ContainsFunc(globs, func(matches func(string) bool) bool { return matches(path) })
	}
}
