package symbolize

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"sync"

	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/spool"
	"emutrace/symbols/text"
)

// File is the plain content of a symbol file.
type File interface {
	io.ReaderAt
	io.Closer
	Stat() (fs.FileInfo, error)
}

// Contents returns a reader of a whole file.
func Contents(f File) io.Reader { return io.NewSectionReader(f, 0, math.MaxInt64) }

// Unpacker opens the symbol files that a user names, for reading at any offset. One
// that must be decompressed or decoded, or is a pipe, is copied to a temporary file
// first. A pipe can be read only once, so its copy is kept until Close.
type Unpacker struct {
	ctx      context.Context
	spoolDir string

	mu    sync.Mutex
	pipes map[string]*os.File
	roots map[string]*unpackedRoot
}

// NewUnpacker returns an Unpacker. If spoolDir is "", it uses the system's temporary directory.
func NewUnpacker(ctx context.Context, spoolDir string) *Unpacker {
	return &Unpacker{
		ctx: ctx, spoolDir: cmp.Or(spoolDir, os.TempDir()), pipes: map[string]*os.File{},
		roots: map[string]*unpackedRoot{},
	}
}

// Open returns the content of the file at path.
func (u *Unpacker) Open(path string) (File, error) {
	if !spool.IsStream(path) {
		return u.unpack(path)
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.pipes[path] == nil {
		copied, err := u.unpack(path)
		if err != nil {
			return nil, err
		}
		u.pipes[path] = copied
	}
	return keptFile{u.pipes[path]}, nil
}

type keptFile struct{ *os.File }

func (keptFile) Close() error { return nil }

// Close releases the copies of pipes and of archives.
func (u *Unpacker) Close() {
	for _, root := range u.roots {
		_ = os.RemoveAll(root.dir) // it is temporary
	}
	for _, copied := range u.pipes {
		_ = copied.Close() // it is temporary
	}
}

func (u *Unpacker) unpack(path string) (*os.File, error) {
	stored := archive.OnDisk(u.ctx, path)
	r, err := stored.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	// A file that decoding would leave as it is, such as a program, needs no copy.
	decoded, _ := io.ReadAll(text.Decode(bytes.NewReader(r.Head()))) // reading memory cannot fail
	if bytes.Equal(decoded, r.Head()) && r.Compression == "" && stored.Size > 0 && !spool.IsStream(path) {
		return os.Open(path)
	}
	return u.copyOf(r, maxUnpackedBytes)
}

const maxUnpackedBytes = 1 << 32

// copyOf decodes text into a temporary file.
func (u *Unpacker) copyOf(r io.Reader, largest int64) (*os.File, error) {
	plain, err := spool.New(u.spoolDir)
	if err != nil {
		return nil, err
	}
	_, err = io.CopyN(plain, text.Decode(r), largest)
	if errors.Is(err, io.EOF) {
		return plain, nil
	}
	if err == nil {
		err = diag.OverLimit("its decompressed size is too large", largest, "bytes", "unpack it first")
	}
	return nil, cmp.Or(err, plain.Close())
}
