package archive

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"
)

// File is a file on disk, in an archive, or on its way through a pipe.
type File struct {
	Name string // as stored, without its directory
	Size int64  // as stored; 0 if unknown
	// Path is set for a regular file on disk.
	Path string

	ctx    context.Context
	stored func() (io.ReadCloser, error)
	piped  *Reader // if it can be read only once
}

// Open returns the file's content. It may be called again, unless the file is a
// pipe that [Input.Keep] has not kept.
func (f *File) Open() (*Reader, error) {
	if r := f.piped; r != nil {
		f.piped = nil
		return r, nil
	}
	if f.stored == nil {
		return nil, errors.New("a pipe cannot be read twice")
	}
	stored, err := f.stored()
	if err != nil {
		return nil, err
	}
	return newReader(f.ctx, stored, f.Size)
}

// OnDisk returns a file of the host, to be read through its compression. If it
// is a pipe, the end of the context also ends any wait for a writer or for data.
func OnDisk(ctx context.Context, name string) *File {
	f := &File{Name: name, Path: name, ctx: ctx, stored: func() (io.ReadCloser, error) {
		if isSpecial(name) {
			return openPipe(ctx, name)
		}
		return os.Open(name)
	}}
	if info, err := os.Stat(name); err == nil {
		f.Name = info.Name()
		f.Size = info.Size()
	}
	return f
}

// isSpecial is true of a path that exists and is no regular file.
func isSpecial(name string) bool {
	info, err := os.Stat(name)
	return err == nil && !info.Mode().IsRegular()
}

// InMemory returns a file with the given content.
func InMemory(ctx context.Context, content []byte) *File {
	return section(ctx, "", io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))), nil)
}

// section returns a file that is part of another, and ends in err if that is not nil.
func section(ctx context.Context, name string, part *io.SectionReader, err error) *File {
	return &File{Name: path.Base(name), Size: part.Size(), ctx: ctx, stored: func() (io.ReadCloser, error) {
		var content io.Reader = io.NewSectionReader(part, 0, part.Size())
		if err != nil {
			content = io.MultiReader(content, &stickyReader{err: err})
		}
		return io.NopCloser(content), nil
	}}
}

// Folder is the streams of one recording, by their plain lower-case names. As
// an [fs.FS] it gives their content.
type Folder map[string]*File

// The files of a recording: those that are needed, and those that never are.
var (
	streams = []string{"qtrace.static", "qtrace.bb", "qtrace.exc", "qtrace.pid", "qtrace.method", "qtrace.dexlist"}

	unusedStreams = []string{"qtrace.insn", "qtrace.load", "qtrace.store"}
)

func plainName(name string) string    { return strings.ToLower(TrimCompression(path.Base(name))) }
func isStream(name string) bool       { return slices.Contains(streams, plainName(name)) }
func isUnusedStream(name string) bool { return slices.Contains(unusedStreams, plainName(name)) }

// add prefers a plain stream to a compressed copy of it. Otherwise the later file wins.
func (f Folder) add(name string, file *File) {
	if old := f[plainName(name)]; old == nil || len(file.Name) <= len(old.Name) {
		f[plainName(name)] = file
	}
}

// isRecording is false for a dex listing alone, which a directory of symbols may hold.
func (f Folder) isRecording() bool { return len(f) > 1 || len(f) == 1 && f["qtrace.dexlist"] == nil }

// Open opens a stream.
func (f Folder) Open(name string) (fs.File, error) {
	if f[name] == nil {
		return nil, fs.ErrNotExist
	}
	r, err := f[name].Open()
	if err != nil {
		return nil, err
	}
	return openStream{r, streamInfo{f[name]}}, nil
}

// Stat describes a stream as it is stored.
func (f Folder) Stat(name string) (fs.FileInfo, error) {
	if f[name] == nil {
		return nil, fs.ErrNotExist
	}
	return streamInfo{f[name]}, nil
}

type openStream struct {
	*Reader
	info streamInfo
}

func (s openStream) Stat() (fs.FileInfo, error) { return s.info, nil }

type streamInfo struct{ file *File }

func (s streamInfo) Name() string     { return s.file.Name }
func (s streamInfo) Size() int64      { return s.file.Size }
func (streamInfo) Mode() fs.FileMode  { return 0o444 }
func (streamInfo) ModTime() time.Time { return time.Time{} }
func (streamInfo) IsDir() bool        { return false }
func (streamInfo) Sys() any           { return nil }
