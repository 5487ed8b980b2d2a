package symbols

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Roots finds guest files in host directories that are laid out like the
// guest's own root. No guest path leads outside them, by ".." or by a symbolic link:
// an absolute link is absolute in its root.
type Roots struct {
	Dirs []string
	// Consulted, if not nil, is told of each host path before it is looked at,
	// whether or not it exists.
	Consulted func(path string)
}

// Open opens a guest file in the first root that has it.
func (r *Roots) Open(guestPath string) (file *os.File, err error) {
	err = fs.ErrNotExist
	for i := 0; i < len(r.Dirs) && err != nil; i++ {
		file, err = r.openUnder(r.Dirs[i], guestPath)
	}
	return file, err
}

// Files returns the guest path of every regular file under the roots, once,
// but for separate debug files.
func (r *Roots) Files() (guestPaths []string) {
	seen := map[string]bool{}
	for _, dir := range r.Dirs {
		_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil: // what cannot be listed holds no candidates
			case entry.IsDir() && (entry.Name() == ".build-id" || entry.Name() == ".debug"):
				return fs.SkipDir
			case entry.IsDir():
				r.consult(filepath.Join(dir, filepath.FromSlash(name)))
			case entry.Type().IsRegular() && path.Ext(name) != ".debug" && !seen[name]:
				seen[name] = true
				guestPaths = append(guestPaths, "/"+name)
			}
			return nil
		})
	}
	return guestPaths
}

// Object returns the functions of the ELF file at a guest path, following its
// build id or debug link if it is stripped. The first root with a full symbol
// table wins. The error wraps [fs.ErrNotExist] if no root has the file.
func (r *Roots) Object(guestPath string) (*Object, error) {
	var stripped *Object
	failure := fs.ErrNotExist
	for _, dir := range r.Dirs {
		o, err := readUnder(r, dir, guestPath, func(f *os.File) (*Object, error) { return ReadELF(f) })
		switch {
		case err == nil && o.complete:
			return r.WithDebugFile(o, guestPath), nil
		case err == nil && stripped == nil:
			stripped = o
		case err != nil && errors.Is(failure, fs.ErrNotExist):
			failure = err
		}
	}
	if stripped == nil {
		return nil, failure
	}
	return r.WithDebugFile(stripped, guestPath), nil
}

// WithDebugFile returns a stripped object with the symbols of its separate debug
// file, looked for where gdb would. Without one it returns the object itself.
func (r *Roots) WithDebugFile(o *Object, guestPath string) *Object {
	const debugDir = "/usr/lib/debug"
	if o.complete && o.hasDWARF {
		return o
	}
	var candidates []string
	if len(o.BuildID) > 2 {
		byID := "/.build-id/" + o.BuildID[:2] + "/" + o.BuildID[2:] + ".debug"
		candidates = append(candidates, byID, debugDir+byID)
	}
	if name := o.debugLink.name; name != "" {
		homes := []string{path.Dir(guestPath)}
		for _, dir := range r.Dirs {
			if home := path.Dir(r.realPath(dir, guestPath)); !slices.Contains(homes, home) {
				homes = append(homes, home)
			}
		}
		for _, home := range homes {
			candidates = append(candidates,
				path.Join(home, name), path.Join(home, ".debug", name), path.Join(debugDir, home, name))
		}
		candidates = append(candidates, name)
	}
	for _, candidate := range candidates {
		for _, dir := range r.Dirs {
			if debug, err := readUnder(r, dir, candidate, o.readDebugFile); err == nil {
				if merged := o.withSymbolsOf(debug); merged != nil {
					return merged
				}
			}
		}
	}
	return o
}

// Dex returns the methods of a guest file as [DexFile] names it. A jar stands in
// for its odex file and the other way round, as a preoptimized build strips its
// jars. The error wraps [fs.ErrNotExist] if no root has any of them.
func (r *Roots) Dex(guestPath string) (Dex, error) {
	file, member, _ := strings.Cut(guestPath, "!")
	candidates := dexSpellings(file)
	if member == "" && len(candidates) == 1 {
		candidates = append(candidates, strings.TrimSuffix(file, path.Ext(file))+".odex")
	}
	failure := fs.ErrNotExist
	for _, dir := range r.Dirs {
		for _, candidate := range candidates {
			dex, err := readUnder(r, dir, candidate, func(f *os.File) (Dex, error) {
				info, err := f.Stat()
				if err != nil {
					return nil, err
				}
				return ReadDex(f, info.Size(), member)
			})
			if err == nil {
				return dex, nil
			}
			if errors.Is(failure, fs.ErrNotExist) {
				failure = err
			}
		}
	}
	return nil, failure
}

var errAnotherBuild = errors.New("it belongs to another build")

// WithSymbolsOf returns the object with the symbols of a separate debug file, unless their build ids differ.
func (o *Object) WithSymbolsOf(debugFile io.ReaderAt) (*Object, error) {
	debug, err := o.readWithOwnLayout(debugFile)
	if err != nil {
		return nil, err
	}
	if o.BuildID != "" && debug.BuildID != "" && debug.BuildID != o.BuildID {
		return nil, errAnotherBuild
	}
	return cmp.Or(o.withSymbolsOf(debug), o), nil
}

// readWithOwnLayout reads a debug file, whose own segments have lost their offsets.
func (o *Object) readWithOwnLayout(debugFile io.ReaderAt) (*Object, error) {
	return readELF(debugFile, func(*elf.File) []Segment { return o.segments })
}

// readDebugFile accepts only the debug file that was split from o.
func (o *Object) readDebugFile(f *os.File) (*Object, error) {
	debug, err := o.readWithOwnLayout(f)
	if err != nil || o.BuildID != "" && debug.BuildID == o.BuildID {
		return debug, err
	}
	sum := crc32.NewIEEE()
	if _, err := io.Copy(sum, f); err != nil || sum.Sum32() != o.debugLink.crc {
		return nil, errAnotherBuild
	}
	return debug, nil
}

func (r *Roots) consult(path string) {
	if r.Consulted != nil {
		r.Consulted(path)
	}
}

func readUnder[T *Object | Dex](r *Roots, dir, guestPath string, read func(*os.File) (T, error)) (T, error) {
	f, err := r.openUnder(dir, guestPath)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	parsed, err := read(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Join(dir, relative(guestPath)), err)
	}
	return parsed, nil
}

// relative returns where a guest file is in a root.
func relative(guestPath string) string { return filepath.FromSlash(path.Clean("/" + guestPath)[1:]) }

// openUnder opens a guest file in one root, if it is a regular file.
func (r *Roots) openUnder(dir, guestPath string) (*os.File, error) {
	name := relative(guestPath)
	r.consult(filepath.Join(dir, name))
	if name == "" || strings.ContainsRune(name, 0) {
		return nil, fs.ErrNotExist
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	resolved, err := r.resolve(root, guestPath)
	if err != nil {
		return nil, err
	}
	name = cmp.Or(relative(resolved), ".")
	// Opening a FIFO would wait for ever.
	info, err := root.Stat(name)
	cannotExist := errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
	if cannotExist || err == nil && !info.Mode().IsRegular() {
		return nil, fs.ErrNotExist
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return root.Open(name)
}
