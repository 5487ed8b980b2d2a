// Package naming decides what the code at an address is, and enters it in the
// method table under its best name.
package naming

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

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

// Library is the symbols of one job. It reads each guest file once, when needed.
type Library struct {
	sources Sources
	roots   symbols.Roots
	kernel  *symbols.Object
	listing symbols.Listing
	objects map[string]*symbols.Object
	dexes   map[string]symbols.Dex
	// What could not be had, in order of need.
	missing    []string
	unreadable []error
}

// Open reads the files that sources names outright, and checks its roots.
func Open(sources Sources) (*Library, error) {
	l := &Library{
		sources: sources, roots: symbols.Roots{Dirs: sources.Roots},
		objects: map[string]*symbols.Object{}, dexes: map[string]symbols.Dex{},
	}
	for _, root := range sources.Roots {
		if info, err := os.Stat(root); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("%s: no such directory; a root is laid out like the guest's own", root)
		}
	}
	var err error
	if l.kernel, err = readFile(sources.Kernel, func(f *os.File) (*symbols.Object, error) { return symbols.ReadKernel(f) }); err != nil {
		return nil, err
	}
	l.listing, err = readFile(sources.Dexlist, func(f *os.File) (symbols.Listing, error) { return symbols.ReadListing(f) })
	return l, err
}

func readFile[T *symbols.Object | symbols.Listing](path string, read func(*os.File) (T, error)) (T, error) {
	if path == "" {
		return nil, nil
	}
	var parsed T
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		parsed, err = read(file)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, spool.Cause(err))
	}
	return parsed, nil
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
		o, err = l.roots.Object(file)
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
