package batch

// This file is the bookkeeping of a batch: which inputs there are, where
// their outputs go, and which of those are up to date.

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/spool"
)

// Item is a recording's directory, or a file that may hold traces.
type Item struct {
	Path     string
	Relative string // to the directory that all inputs share, with slashes
	Stem     string // of its outputs: Relative, usually less its extensions
	IsDir    bool
	Named    bool // by the user, so it must hold a trace
	// Expected means that it is Named, or named like an archive, so it must be readable.
	Expected bool
	Size     int64
	Stamp    string // changes when its content does
	Err      error  // why it could not be looked at

	absolute  string
	source    string   // absolute, with the links in its directory resolved
	files     []string // that it consists of
	extension string   // of its outputs
}

func (item *Item) home() string { return birthOf(filepath.Dir(item.source)) }

func (item *Item) checksum() string { return Checksum(item.files...) }

// names reports whether an output has the name that the item's stem gives it.
func (item *Item) names(output Output) bool {
	return output.Path == item.Stem+item.extension || strings.HasPrefix(output.Path, item.Stem+"/")
}

// Dir returns the directory that holds the item.
func (item *Item) Dir() string { return filepath.Join(item.Path, "..") }

// Shard returns the share, from 0, that the item belongs to on any machine.
func (item *Item) Shard(shards int) int {
	sum := sha256.Sum256([]byte(item.Relative))
	return int(binary.BigEndian.Uint64(sum[:]) % uint64(shards))
}

// Finder looks through directories.
type Finder struct {
	Output    string // the directory not to look in
	Extension string // of the outputs
	// Seen is given every file that the inputs hold.
	Seen *spool.FileSet
	// IsTrace is told the start of each plain file, or nil for a link that leads nowhere.
	IsTrace func(path string, head []byte) bool

	items  []Item
	output os.FileInfo
	inside []os.FileInfo // the directories being walked, as links can make loops
}

// Find returns the items at and under the inputs, in order, each with its own Stem.
func (f *Finder) Find(ctx context.Context, inputs []string) ([]Item, error) {
	f.output, _ = os.Stat(f.Output) // it may not exist yet
	var bases []string
	for _, input := range inputs {
		input, _ = archive.RecordingOf(input)
		absolute, err := filepath.Abs(input)
		if err != nil {
			return nil, err
		}
		info, err := os.Stat(input)
		if err == nil && os.SameFile(info, f.output) {
			return nil, fmt.Errorf("%s is an input, and inputs are never changed; "+
				"choose another directory for the outputs", f.Output)
		}
		found := len(f.items)
		f.visit(ctx, Item{Path: filepath.Clean(input), absolute: absolute, Named: true})
		if len(f.items) > found && f.items[found].absolute == absolute {
			absolute = filepath.Dir(absolute)
		}
		bases = append(bases, absolute)
	}
	base := sharedDir(bases)
	for i := range f.items {
		relative := strings.TrimPrefix(f.items[i].absolute, base)
		relative = strings.TrimPrefix(relative, filepath.VolumeName(relative))
		f.items[i].Relative = strings.TrimPrefix(filepath.ToSlash(relative), "/")
	}
	slices.SortStableFunc(f.items, func(a, b Item) int { return strings.Compare(a.Relative, b.Relative) })
	items := slices.CompactFunc(f.items, func(a, b Item) bool { return a.absolute == b.absolute })
	names := make([]name, len(items))
	for i, item := range items {
		names[i] = name{item.Relative, item.IsDir}
	}
	for i, stem := range stems(names) {
		items[i].Stem = stem
		items[i].extension = f.Extension
		items[i].source = resolveDir(items[i].absolute)
	}
	return items, ctx.Err()
}

func resolveDir(path string) string {
	dir, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		return path
	}
	return filepath.Join(dir, filepath.Base(path))
}

// sharedDir returns the deepest directory that holds all the absolute paths.
func sharedDir(dirs []string) string {
	const separator = string(filepath.Separator)
	shared := strings.Split(dirs[0], separator)
	for _, dir := range dirs {
		parts := strings.Split(dir, separator)
		n := 0
		for n < min(len(parts), len(shared)) && parts[n] == shared[n] {
			n++
		}
		shared = shared[:n]
	}
	return strings.Join(shared, separator)
}

func (f *Finder) visit(ctx context.Context, item Item) {
	base := filepath.Base(item.Path)
	item.Expected = item.Named || archive.TrimExtensions(base) != archive.TrimCompression(base)
	info, err := os.Stat(item.Path)
	if err == nil {
		f.Seen.AddInfo(info)
	}
	switch {
	case ctx.Err() != nil:
	case err != nil && item.Expected:
		item.Err = spool.Cause(err)
		f.items = append(f.items, item)
	case err != nil:
		f.IsTrace(item.Path, nil)
	case info.IsDir():
		f.visitDirectory(ctx, item, info)
	case item.Named,
		info.Mode().IsRegular() && !archive.IsProgram(base) && (item.Expected || f.mayHoldTraces(item.Path)):
		item.Size = info.Size()
		item.Stamp = Stamp(item.Path)
		item.files = []string{item.Path}
		if key, data, isPair := archive.PairOf(item.Path); isPair && data == item.Path && !item.Named {
			return
		} else if isPair {
			item.Stamp = Stamp(key) + ", " + Stamp(data)
			item.files = []string{key, data}
			f.Seen.Add(key, data)
		}
		f.items = append(f.items, item)
	}
}

func (f *Finder) mayHoldTraces(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return true // so that it is reported
	}
	defer file.Close()
	head := make([]byte, archive.HeadBytes)
	n, _ := file.ReadAt(head, 0)
	return archive.IsPacked(head[:n]) || f.IsTrace(path, head[:n])
}

func (f *Finder) visitDirectory(ctx context.Context, dir Item, info os.FileInfo) {
	isThis := func(other os.FileInfo) bool { return os.SameFile(info, other) }
	if isThis(f.output) || slices.ContainsFunc(f.inside, isThis) {
		return
	}
	f.inside = append(f.inside, info)
	defer func() { f.inside = f.inside[:len(f.inside)-1] }()
	streams, err := archive.ReadFolder(ctx, dir.Path)
	if streams != nil || err != nil {
		var stamps []string
		for _, stream := range streams {
			dir.Size += stream.Size
			dir.files = append(dir.files, stream.Path)
			stamps = append(stamps, stream.Name+" "+Stamp(stream.Path))
		}
		slices.Sort(stamps)
		slices.Sort(dir.files)
		dir.IsDir = true
		dir.Expected = true
		dir.Stamp = strings.Join(stamps, ", ")
		dir.Err = spool.Cause(err)
		f.items = append(f.items, dir)
	}
	entries, _ := os.ReadDir(dir.Path) // reported above
	for _, entry := range entries {
		base := entry.Name()
		_, isStream := archive.RecordingOf(base)
		if isStream {
			f.Seen.Add(filepath.Join(dir.Path, base))
		} else if !archive.IsLitter(base) && !spool.IsDraft(base) && base != stateDir && base != ".git" {
			f.visit(ctx, Item{Path: filepath.Join(dir.Path, base), absolute: filepath.Join(dir.absolute, base)})
		}
	}
}
