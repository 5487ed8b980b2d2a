package symbolize

import (
	"fmt"
	"strings"

	"emutrace/pipeline/internal/spool"
	"emutrace/symbols"
)

// loadFile reads a file that the user named, if path is not "". read closes it.
func loadFile[T parsed](l *Library, kind, path string, read func(File) (T, error)) (content T, err error) {
	if path == "" {
		return content, nil
	}
	return load(l, cacheKey{kind: kind, file: path}, func(consult func(string)) (T, error) {
		consult(path)
		file, err := l.sharing.Unpacker.Open(path)
		if err == nil {
			content, err = read(namedFile{file, path})
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", path, spool.Cause(err))
		}
		return content, err
	})
}

// namedFile has the name that the user gave, even if its content is a temporary copy.
type namedFile struct {
	File
	path string
}

func (f namedFile) Name() string { return f.path }

// loadGuest reads a file from the roots.
func loadGuest[T parsed](l *Library, kind, file string, read func(*symbols.Roots, string) (T, error)) (T, error) {
	key := cacheKey{kind, strings.Join(l.sources.Roots, "\x00"), file}
	return load(l, key, func(consult func(string)) (T, error) {
		return read(&symbols.Roots{Dirs: l.sources.Roots, Consulted: consult}, file)
	})
}
