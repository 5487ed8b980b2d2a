// Package naming decides what the code at an address is, and enters it in the
// method table under its best name.
package naming

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"strings"

	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/spool"
	"emutrace/symbols"
)

// Sources says where names come from.
type Sources struct {
	Roots      []string
	Kernel     string
	Dexlist    string
	NoDemangle bool
}

// Sharing is what a library has in common with other jobs. It is all optional.
type Sharing struct {
	Cache *Cache
	// Consulted hears of each host path that names depend on, whether or not it
	// exists, before it is first read.
	Consulted func(path string)
}

// Library is the symbols of one job. It reads each guest file once, when needed.
type Library struct {
	sources Sources
	sharing Sharing
	kernel  *symbols.Object
	listing symbols.Listing
	objects map[string]*symbols.Object
	dexes   map[string]symbols.Dex
	// What could not be had, in order of need.
	missing    []string
	unreadable []error
}

// Open reads the files that sources names outright, and checks its roots.
func Open(sources Sources, sharing Sharing) (*Library, error) {
	l := &Library{sources: sources, sharing: sharing, objects: map[string]*symbols.Object{}, dexes: map[string]symbols.Dex{}}
	for _, root := range sources.Roots {
		if info, err := os.Stat(root); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("%s: no such directory; a root is laid out like the guest's own", root)
		}
	}
	var err error
	if l.kernel, err = loadFile(l, "kernel", sources.Kernel, symbols.ReadKernel); err != nil {
		return nil, err
	}
	l.listing, err = loadFile(l, "listing", sources.Dexlist, func(r io.ReaderAt) (symbols.Listing, error) {
		return symbols.ReadListing(io.NewSectionReader(r, 0, math.MaxInt64))
	})
	return l, err
}

func (l *Library) consult(path string) {
	if l.sharing.Consulted != nil {
		l.sharing.Consulted(path)
	}
}

// loadFile reads a file that the user named, if path is not "".
func loadFile[T parsed](l *Library, kind, path string, read func(io.ReaderAt) (T, error)) (content T, err error) {
	if path == "" {
		return content, nil
	}
	return load(l, cacheKey{kind: kind, file: path}, func(consult func(string)) (T, error) {
		consult(path)
		file, err := openPlain(path)
		if err == nil {
			defer file.Close()
			content, err = read(file)
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", path, spool.Cause(err))
		}
		return content, err
	})
}

// openPlain opens a file for reading at any offset. One that is compressed, as
// kernels and mappings often are, or that is a pipe, is unpacked first.
func openPlain(path string) (*os.File, error) {
	const largest = 1 << 32
	stored := archive.OnDisk(context.Background(), path)
	r, err := stored.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if r.Compression == "" && stored.Size > 0 {
		return os.Open(path)
	}
	plain, err := spool.New(os.TempDir())
	if err != nil {
		return nil, err
	}
	if _, err = io.CopyN(plain, r, largest); errors.Is(err, io.EOF) {
		return plain, nil
	}
	return nil, errors.Join(cmp.Or(err, fmt.Errorf("its decompressed size is too large; the limit is %d bytes", int64(largest))), plain.Close())
}

// loadGuest reads a file from the roots.
func loadGuest[T parsed](l *Library, kind, file string, read func(*symbols.Roots, string) (T, error)) (T, error) {
	return load(l, cacheKey{kind, strings.Join(l.sources.Roots, "\x00"), file}, func(consult func(string)) (T, error) {
		return read(&symbols.Roots{Dirs: l.sources.Roots, Consulted: consult}, file)
	})
}

// UseListingIn reads the listing that came with a trace, unless one was named.
func (l *Library) UseListingIn(dir fs.FS, name string) error {
	if l.sources.Dexlist != "" {
		return nil
	}
	file, err := dir.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		defer file.Close()
		l.listing, err = symbols.ReadListing(file)
	}
	if err != nil {
		return fmt.Errorf("%s: %w; --dexlist reads another listing instead", name, err)
	}
	return nil
}

// object returns the functions of a guest file, or nil if there are none to be had.
func (l *Library) object(file string) *symbols.Object {
	o, known := l.objects[file]
	if known {
		return o
	}
	err := fs.ErrNotExist
	switch {
	case file == event.KernelFile && l.kernel != nil:
		o, err = l.kernel, nil
	case file != event.KernelFile && !isFile(file):
		err = nil
	case file != event.KernelFile:
		o, err = loadGuest(l, "elf", file, (*symbols.Roots).Object)
	}
	if errors.Is(err, fs.ErrNotExist) {
		l.missing = append(l.missing, file)
	} else if err != nil {
		l.unreadable = append(l.unreadable, err)
	}
	l.objects[file] = o
	return o
}

// isFile is false for the bracketed names of code that lives in no file.
func isFile(name string) bool { return name != "" && name[0] != '[' }

func (l *Library) dex(file string) symbols.Dex {
	dex, known := l.dexes[file]
	if !known {
		dex = l.listing.Find(file)
		l.dexes[file] = dex
	}
	return dex
}
