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
	stem, compression := strings.TrimSuffix(plain, extension), name[len(plain):]
	return stem + ".key" + compression, stem + ".data" + compression, extension == ".key" || extension == ".data"
}

// PairOf returns the two files of a split .trace, given either or their common stem.
func PairOf(name string) (key, data string, ok bool) {
	exists := func(name string) bool {
		_, err := os.Stat(name)
		return err == nil
	}
	if key, data, ok = pairNames(name); !ok && !exists(name) {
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
		return pair{io.MultiReader(first, second), first, second}, nil
	}}
}

type pair struct {
	io.Reader
	first, second io.Closer
}

func (p pair) Close() error { return errors.Join(p.first.Close(), p.second.Close()) }
