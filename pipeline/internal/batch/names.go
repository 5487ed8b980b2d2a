package batch

import (
	"path"
	"strings"

	"golang.org/x/text/unicode/norm"

	"emutrace/pipeline/internal/archive"
)

// name is the relative path of a trace or an archive.
type name struct {
	path  string
	isDir bool
}

func (n name) short() string { return archive.Stem(n.path, n.isDir) }

// fold makes names equal that some file system takes to be.
func fold(path string) string { return strings.ToLower(norm.NFC.String(path)) }

// stems gives each name the start of an output path that no other has: its short
// form if it can, else all of it, else that with a hash. An archive's stem may
// become a directory, so it must not be another's directory either.
func stems(names []name) []string {
	wanted := map[string]int{}
	dirs := map[string]bool{}
	for _, n := range names {
		wanted[fold(n.path)]++
		if n.short() != n.path {
			wanted[fold(n.short())]++
		}
		for dir := path.Dir(n.path); dir != "."; dir = path.Dir(dir) {
			dirs[fold(dir)] = true
		}
	}
	free := func(n name, stem string) bool {
		return wanted[fold(stem)] == 1 && (n.isDir || !dirs[fold(stem)]) && stem != stateDir
	}
	exact := map[string]int{}
	for _, n := range names {
		exact[fold(n.path)]++
	}
	stems := make([]string, len(names))
	for i, n := range names {
		switch {
		case free(n, n.short()):
			stems[i] = n.short()
		case exact[fold(n.path)] == 1 && (n.isDir || !dirs[fold(n.path)]) && n.path != stateDir:
			stems[i] = n.path
		default:
			stems[i] = archive.WithHash(n.path, n.path)
		}
	}
	return stems
}

// Stems returns where the outputs of an item's traces go, less their extension.
// Several go into a directory, under sanitized forms of their members' paths.
func (item *Item) Stems(traces []archive.Trace) []string {
	if len(traces) == 1 {
		return []string{item.Stem}
	}
	names := make([]name, len(traces))
	for i, t := range traces {
		names[i] = name{archive.Sanitize(t.Member), t.File == nil}
	}
	inside := stems(names)
	for i := range inside {
		inside[i] = path.Join(item.Stem, inside[i])
	}
	return inside
}
