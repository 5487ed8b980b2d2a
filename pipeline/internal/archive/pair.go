package archive

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// pairNames returns the names of both halves, if a name could be one half of a
// split .trace file.
func pairNames(name string) (key, data string, ok bool) {
	plain := TrimCompression(name)
	extension := filepath.Ext(plain)
	stem := strings.TrimSuffix(plain, extension)
	compression := name[len(plain):]
	return stem + ".key" + compression, stem + ".data" + compression, extension == ".key" || extension == ".data"
}

// PairOf returns the two files of a split .trace, given either or their common stem.
func PairOf(name string) (key, data string, ok bool) {
	exists := func(name string) bool {
		_, err := os.Stat(name)
		return err == nil
	}
	key, data, ok = pairNames(name)
	if !ok && !exists(name) {
		key, data, ok = pairNames(name + ".key")
	}
	return key, data, ok && exists(key) && exists(data)
}

// joined returns one file after another.
func joined(key, data *File) *File {
	return &File{Name: key.Name, Size: key.Size + data.Size, ctx: key.ctx, stored: func() (io.ReadCloser, error) {
		first, err := key.Open()
		if err != nil {
			return nil, err
		}
		second, err := data.Open()
		if err != nil {
			return nil, errors.Join(err, first.Close())
		}
		closeBoth := func() error { return errors.Join(first.Close(), second.Close()) }
		return readCloser{io.MultiReader(first, second), closeBoth}, nil
	}}
}

type readCloser struct {
	io.Reader
	close func() error
}

func (r readCloser) Close() error { return r.close() }
