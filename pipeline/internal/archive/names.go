package archive

import (
	"crypto/sha256"
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"unicode"
)

var traceExtensions = []string{".trace", ".emurun", ".key", ".hprof", ".log", ".csv", ".tsv", ".jsonl", ".txt"}

// Stem returns a path with slashes, without a file's extensions.
func Stem(name string, isDir bool) string {
	if isDir {
		return name
	}
	stem := TrimExtensions(name)
	if hasExtension(stem, traceExtensions...) {
		stem = strings.TrimSuffix(stem, path.Ext(stem))
	}
	if _, base := path.Split(stem); strings.Trim(base, ".") == "" {
		return name
	}
	return stem
}

// NameOf returns a trace's own name, without its directory or extensions. An input's only trace has the input's.
func (in *Input) NameOf(t Trace, inputPath string) string {
	if len(in.Traces) > 1 {
		return path.Base(Stem(Sanitize(t.Member), t.File == nil))
	}
	absolute, _ := filepath.Abs(inputPath) // without a working directory, it could not have been opened
	return Stem(filepath.Base(absolute), !in.IsArchive && t.File == nil)
}

// WithHash returns a stem that is told from its namesakes by a hash of its origin.
func WithHash(stem, of string) string {
	sum := sha256.Sum256([]byte(of))
	return fmt.Sprintf("%s~%x", stem, sum[:4])
}

// Sanitize leaves a member's path nothing that a file system or a shell could take
// for more than a name. A path that it changes gets a hash, to stay unique.
func Sanitize(member string) string {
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
		return WithHash(sanitized, member)
	}
	return member
}
