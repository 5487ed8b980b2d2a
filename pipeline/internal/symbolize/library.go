// Package symbolize decides what the code at an address is, and enters it in the
// method table under its best name. A [Library] reads symbol files when they are
// first needed. A guest file that is missing or unreadable is no error: its code
// is named by file and offset, and the library keeps the cause for a warning.
package symbolize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/spool"
	"emutrace/pipeline/internal/symbolize/debuginfo"
	"emutrace/pipeline/option"
	"emutrace/symbols"
	"emutrace/symbols/proguard"
)

// ELFFiles returns all the programs that were named.
func ELFFiles(s option.Symbols) []string {
	return slices.DeleteFunc(append([]string{s.ELF}, s.MoreELF...), func(file string) bool { return file == "" })
}

// Sharing is what a library has in common with other jobs. It is all optional.
type Sharing struct {
	Cache *Cache
	// Unpacker, if nil, is one of the library's own that uses SpoolDir.
	Unpacker *Unpacker
	SpoolDir string
	// Read is given every host file that is read for its names, so that no output replaces one.
	Read *spool.FileSet
	// Consulted hears of each host path that names depend on, whether or not it
	// exists, before it is first read.
	Consulted func(path string)
}

// Library is the symbols of one job. It reads each guest file once, when needed.
type Library struct {
	sources     option.Symbols
	sharing     Sharing
	ownUnpacker *Unpacker
	unpacked    []*unpackedRoot
	kernel      *symbols.Object
	program     program
	programPath string // on the host; not the ELF file, if that is this program's debug file
	// programAlias is the program's base name in the trace, if that is another.
	programAlias string
	further      []furtherProgram
	addresses    map[string]uint64 // at which programs were said to run, by host path
	searchesHost bool
	executed     map[string]executedFile // by the name in the trace
	symbolMap    *symbols.Object
	listing      symbols.Listing
	mapping      *proguard.Mapping
	// traceListing, if not nil, stands for listing.
	traceListing func() (symbols.Listing, error)
	// mappingFile stays open, as its classes are read when needed.
	mappingFile File
	objects     map[string]*symbols.Object
	dexes       map[dexKey]symbols.Dex
	files       *catalog
	debug       *debugFiles
	// expected has the files of a stored run, whose directory is runDir. fitsTheRun says of each program that was
	// named whether it is one of those.
	expected   map[string]execution.File
	runDir     string
	fitsTheRun map[string]bool

	// What could not be had, in order of need.
	missing    []string
	unreadable []error
	damaged    []error
	ambiguous  []string
	obfuscated []string
	// restored counts the methods that the mapping has.
	restored       int
	mappingLeftOut bool
}

// Open reads the files that sources names outright, and checks its roots.
func Open(ctx context.Context, sources option.Symbols, sharing Sharing) (*Library, error) {
	addresses := map[string]uint64{}
	files := ELFFiles(sources)
	for i, named := range files {
		if file, address, hasAddress := SplitAddress(named); hasAddress {
			files[i] = file
			addresses[file] = address
		}
	}
	if len(files) > 0 {
		sources.ELF, sources.MoreELF = files[0], files[1:]
	}
	l := &Library{addresses: addresses, sources: sources, sharing: sharing, programPath: sources.ELF}
	l.objects = map[string]*symbols.Object{}
	l.debug = &debugFiles{byPath: map[string]*debuginfo.File{}, ran: map[string]ranFile{}}
	l.dexes = map[dexKey]symbols.Dex{}
	l.expected = map[string]execution.File{}
	l.fitsTheRun = map[string]bool{}
	l.executed = map[string]executedFile{}
	l.sharing.Read = cmp.Or(sharing.Read, new(spool.FileSet))
	if sharing.Unpacker == nil {
		l.ownUnpacker = NewUnpacker(ctx, sharing.SpoolDir)
		l.sharing.Unpacker = l.ownUnpacker
	}
	if err := l.openRoots(); err != nil {
		l.Close()
		return nil, err
	}
	var kernelErr, programErr, mapErr, listingErr, mappingErr error
	l.kernel, kernelErr = loadFile(l, "kernel", sources.Kernel, readByAddress)
	l.program, programErr = l.loadProgram(sources.ELF)
	l.symbolMap, mapErr = loadFile(l, "kernel", sources.SymbolMap, readByAddress)
	l.listing, listingErr = loadFile(l, "listing", sources.Dexlist, func(f File) (symbols.Listing, error) {
		defer f.Close()
		return symbols.ReadListing(Contents(f))
	})
	l.mapping, mappingErr = loadFile(l, "mapping", sources.Mapping, l.readMapping)
	if err := cmp.Or(kernelErr, programErr, mapErr, listingErr, mappingErr); err != nil {
		l.Close()
		return nil, err
	}
	l.findProgramOfDebugFile()
	if err := l.loadFurtherPrograms(); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// Copy returns a library with the same symbols, and with no warnings yet.
func (l *Library) Copy() *Library {
	copied := *l
	copied.objects = maps.Clone(l.objects)
	copied.dexes = maps.Clone(l.dexes)
	copied.missing, copied.unreadable, copied.damaged, copied.ambiguous = nil, nil, nil, nil
	copied.obfuscated, copied.restored = nil, 0
	return &copied
}

// Close releases the library's files. Those in a cache stay open for other jobs.
func (l *Library) Close() {
	for _, f := range l.debug.byPath {
		if f != nil {
			f.Close()
		}
	}
	clear(l.debug.byPath)
	for _, root := range l.unpacked {
		l.sharing.Unpacker.releaseRoot(root)
	}
	l.unpacked = nil
	if l.ownUnpacker != nil {
		l.ownUnpacker.Close()
	}
	if l.mappingFile != nil && l.sharing.Cache == nil {
		_ = l.mappingFile.Close() // only read from
	}
}

func (l *Library) consult(path string) {
	if l.asNamed(path) != path {
		return // the archive stands for all that is in it
	}
	l.sharing.Read.Add(path)
	if l.sharing.Consulted != nil {
		l.sharing.Consulted(path)
	}
}

// UseListingIn starts to read the listing that came with a trace, unless one was named. The library waits for it
// when it needs a Java name. The caller must wait too, for the error; after one, the lines before it are in use.
func (l *Library) UseListingIn(dir fs.FS, name string) (wait func() error) {
	if l.sources.Dexlist != "" {
		return func() error { return nil }
	}
	read := sync.OnceValues(func() (symbols.Listing, error) {
		file, err := dir.Open(name)
		if errors.Is(err, fs.ErrNotExist) {
			return symbols.Listing{}, nil
		}
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return symbols.ReadListing(file)
	})
	l.traceListing = read
	go func() { _, _ = read() }()
	return func() error {
		if _, err := read(); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	}
}

// wholeListing returns the listing in use, once it has been read.
func (l *Library) wholeListing() symbols.Listing {
	if l.traceListing == nil {
		return l.listing
	}
	listing, _ := l.traceListing() // the caller of UseListingIn reports the error
	return listing
}

// object returns the functions of a guest file, or nil if there are none to be had.
func (l *Library) object(file string) *symbols.Object {
	o, known := l.objects[file]
	if known {
		return o
	}
	var err error
	switch {
	case file == event.KernelFile && l.kernel == nil:
		err = fs.ErrNotExist
	case file == event.KernelFile:
		o = l.withDebugFile(program{Object: l.kernel}, l.sources.Kernel)
	case file == AddressedFile:
		o, err = l.addressed()
	case isFile(file):
		o, err = l.guestObject(file)
	}
	if expected, isExpected := l.expected[file]; isExpected {
		o = l.findBuild(expected, o)
		if o != nil || expected.Symbols > 0 || expected.HostPath != "" {
			err = nil
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		l.missing = append(l.missing, file)
	} else if err != nil {
		l.unreadable = append(l.unreadable, err)
	} else if damage := o.Damage(); damage != nil {
		l.damaged = append(l.damaged, fmt.Errorf("%s: %w", file, damage))
	}
	l.objects[file] = o
	return o
}

// isFile is false for the bracketed names of code that lives in no file.
func isFile(name string) bool { return name != "" && name[0] != '[' }

type dexKey struct {
	file    string
	inRoots bool
}

// listed returns the methods that the listing has for a guest file.
func (l *Library) listed(file string) symbols.Dex {
	dex, known := l.dexes[dexKey{file, false}]
	if !known {
		dex = l.wholeListing().Find(file)
		l.dexes[dexKey{file, false}] = dex
	}
	return dex
}

// dexInRoots returns the methods in a guest file itself.
func (l *Library) dexInRoots(file string) symbols.Dex {
	dex, known := l.dexes[dexKey{file, true}]
	if !known && isFile(file) {
		var err error
		dex, err = loadGuest(l, "dex", file, (*symbols.Roots).Dex)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			l.unreadable = append(l.unreadable, err)
		}
		l.dexes[dexKey{file, true}] = dex
	}
	return dex
}

// javaAt asks the listing before the roots, as a trace's own listing surely matches its build.
func (l *Library) javaAt(origin event.Origin) (symbols.JavaMethod, bool) {
	if m, ok := l.listed(origin.File).At(origin.Offset); ok || l.listed(origin.File).Covers(origin.Offset) {
		return m, ok
	}
	return l.dexInRoots(origin.File).At(origin.Offset)
}

// Symbols returns how many functions or methods the library has for a guest file.
func (l *Library) Symbols(file string) int {
	if count := cmp.Or(l.listed(file).Len(), l.object(file).Len()); count > 0 {
		return count
	}
	return l.dexInRoots(file).Len()
}
