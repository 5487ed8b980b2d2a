package shelf

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"emutrace/pipeline/internal/archive"
)

// name is the relative path of a trace or an archive.
type name struct {
	path  string
	isDir bool
}

// short returns the path without a file's extensions.
func (n name) short() string {
	if n.isDir {
		return n.path
	}
	short := archive.TrimExtensions(n.path)
	if extension := path.Ext(short); slices.Contains(traceExtensions, strings.ToLower(extension)) {
		short = strings.TrimSuffix(short, extension)
	}
	if _, base := path.Split(short); strings.Trim(base, ".") == "" {
		return n.path
	}
	return short
}

var traceExtensions = []string{".trace", ".key", ".hprof", ".log", ".csv", ".tsv", ".jsonl", ".txt"}

// Name returns the item's own name, without its directory or extensions.
func (item *Item) Name() string { return path.Base(name{item.Relative, item.IsDir}.short()) }

// MemberName is [Item.Name] for one of the traces in an archive.
func MemberName(t archive.Trace) string {
	return path.Base(name{sanitize(t.Member), t.File == nil}.short())
}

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
			stems[i] = withHash(n.path, n.path)
		}
	}
	return stems
}

func withHash(stem, of string) string {
	sum := sha256.Sum256([]byte(of))
	return fmt.Sprintf("%s~%x", stem, sum[:4])
}

// Stems returns where the outputs of an item's traces go, less their extension.
// Several go into a directory, under sanitized forms of their members' paths.
func (item *Item) Stems(traces []archive.Trace) []string {
	if len(traces) == 1 {
		return []string{item.Stem}
	}
	names := make([]name, len(traces))
	for i, t := range traces {
		names[i] = name{sanitize(t.Member), t.File == nil}
	}
	inside := stems(names)
	for i := range inside {
		inside[i] = path.Join(item.Stem, inside[i])
	}
	return inside
}

// sanitize leaves a member's path nothing that a file system or a shell could take
// for more than a name. A path that it changes gets a hash, to stay unique.
func sanitize(member string) string {
	const longest, deepest = 100, 16
	parts := strings.SplitN(member, "/", deepest)
	for i, part := range parts {
		part = strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("._-+=@, ", r) {
				return r
			}
			return '_'
		}, part)
		parts[i] = strings.ToValidUTF8(part[:min(len(part), longest)], "")
		if strings.IndexAny(part, ".- ") == 0 {
			parts[i] = "_" + parts[i][1:]
		}
	}
	if sanitized := path.Join(parts...); sanitized != member {
		return withHash(sanitized, member)
	}
	return member
}
