package naming

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/spool"
)

// File is the plain content of a symbol file.
type File interface {
	io.ReaderAt
	io.Closer
}

// Contents returns a reader of a whole file.
func Contents(f File) io.Reader { return io.NewSectionReader(f, 0, math.MaxInt64) }

// Unpacker opens the symbol files that a user names, for reading at any offset. One
// that is compressed, in UTF-16 or a pipe is copied to a temporary file first. A pipe
// can be read only once, so its copy is kept until Close.
type Unpacker struct {
	ctx      context.Context
	spoolDir string

	mu    sync.Mutex
	pipes map[string]*os.File
}

// NewUnpacker returns an Unpacker. If spoolDir is "", it uses the system's temporary directory.
func NewUnpacker(ctx context.Context, spoolDir string) *Unpacker {
	return &Unpacker{ctx: ctx, spoolDir: cmp.Or(spoolDir, os.TempDir()), pipes: map[string]*os.File{}}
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

type keptFile struct{ io.ReaderAt }

func (keptFile) Close() error { return nil }

// Close releases the copies of pipes.
func (u *Unpacker) Close() {
	for _, copied := range u.pipes {
		_ = copied.Close() // it is temporary
	}
}

func (u *Unpacker) unpack(path string) (*os.File, error) {
	const largest int64 = 1 << 32
	stored := archive.OnDisk(u.ctx, path)
	r, err := stored.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	var content io.Reader = r
	if head := r.Head(); bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff")) {
		content = transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	} else if r.Compression == "" && stored.Size > 0 && !spool.IsStream(path) {
		return os.Open(path)
	}
	plain, err := spool.New(u.spoolDir)
	if err != nil {
		return nil, err
	}
	_, err = io.CopyN(plain, content, largest)
	if errors.Is(err, io.EOF) {
		return plain, nil
	}
	if err == nil {
		err = fmt.Errorf("its decompressed size is too large; the limit is %d bytes; unpack it first", largest)
	}
	return nil, cmp.Or(err, plain.Close())
}
