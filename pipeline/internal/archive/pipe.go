package archive

import (
	"context"
	"io"
	"io/fs"
	"os"
	"sync"
)

// openPipe opens a FIFO or a device. The end of the context ends any wait for it.
func openPipe(ctx context.Context, name string) (*pipeReader, error) {
	open := openInBackground
	if info, err := os.Stat(name); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		open = openFIFO
	}
	file, err := open(ctx, name)
	if err != nil {
		return nil, err
	}
	return interruptible(ctx, file), nil
}

// openInBackground gives up on an open that blocks. Nothing portable ends that
// open itself, so the file is closed whenever it returns.
func openInBackground(ctx context.Context, name string) (*os.File, error) {
	type result struct {
		file *os.File
		err  error
	}
	opened := make(chan result)
	go func() {
		file, err := os.Open(name)
		select {
		case opened <- result{file, err}:
		case <-ctx.Done():
			if err == nil {
				_ = file.Close() // never read from
			}
		}
	}()
	select {
	case r := <-opened:
		return r.file, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// pipeReader reads a source that may keep it waiting.
type pipeReader struct {
	*io.PipeReader
	closeSource func()
}

// interruptible returns a reader of in that stops waiting when the context ends.
// It closes in, which also ends the read that is under way if in is a pipe.
func interruptible(ctx context.Context, in io.ReadCloser) *pipeReader {
	r, w := io.Pipe()
	closeSource := sync.OnceFunc(func() { _ = in.Close() }) // only read from
	stop := context.AfterFunc(ctx, func() {
		w.CloseWithError(ctx.Err())
		closeSource()
	})
	go func() {
		defer stop()
		_, err := io.CopyBuffer(w, struct{ io.Reader }{in}, make([]byte, copyBytes))
		w.CloseWithError(err)
		closeSource()
	}()
	return &pipeReader{r, closeSource}
}

func (p *pipeReader) Close() error {
	defer p.closeSource()
	return p.PipeReader.Close()
}
