package naming

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/spool"
	"emutrace/symbols"
)

// loadFile reads a file that the user named, if path is not "". read closes it.
func loadFile[T parsed](l *Library, kind, path string, read func(*os.File) (T, error)) (content T, err error) {
	if path == "" {
		return content, nil
	}
	return load(l, cacheKey{kind: kind, file: path}, func(consult func(string)) (T, error) {
		consult(path)
		file, err := openPlain(path)
		if err == nil {
			content, err = read(file)
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", path, spool.Cause(err))
		}
		return content, err
	})
}

// openPlain opens a file for reading at any offset. One that is compressed, as
// kernels and mappings often are, or in UTF-16, or a pipe, is unpacked first.
func openPlain(path string) (*os.File, error) {
	const largest = 1 << 32
	stored := archive.OnDisk(context.Background(), path)
	r, err := stored.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	var content io.Reader = r
	if head := r.Head(); bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff")) {
		content = transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	} else if r.Compression == "" && stored.Size > 0 {
		return os.Open(path)
	}
	plain, err := spool.New(os.TempDir())
	if err != nil {
		return nil, err
	}
	if _, err = io.CopyN(plain, content, largest); errors.Is(err, io.EOF) {
		_, err = plain.Seek(0, io.SeekStart)
		return plain, err
	}
	return nil, errors.Join(cmp.Or(err, fmt.Errorf("its decompressed size is too large; the limit is %d bytes", int64(largest))), plain.Close())
}

// loadGuest reads a file from the roots.
func loadGuest[T parsed](l *Library, kind, file string, read func(*symbols.Roots, string) (T, error)) (T, error) {
	return load(l, cacheKey{kind, strings.Join(l.sources.Roots, "\x00"), file}, func(consult func(string)) (T, error) {
		return read(&symbols.Roots{Dirs: l.sources.Roots, Consulted: consult}, file)
	})
}
