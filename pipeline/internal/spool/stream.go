package spool

import (
	"cmp"
	"context"
	"io"
	"os"
	"syscall"
)

// IsStream reports whether path is a device or a pipe.
func IsStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

func writeStream(ctx context.Context, path string, write func(io.Writer) error) error {
	// Opening a FIFO waits for a reader, so the way to stop waiting is to be that reader.
	reader := make(chan *os.File, 1)
	stopWaiting := context.AfterFunc(ctx, func() {
		file, _ := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		reader <- file
	})
	stream, err := os.OpenFile(path, os.O_WRONLY, 0)
	if !stopWaiting() {
		_ = (<-reader).Close() // nothing was read
	}
	if err != nil {
		return err
	}
	stopWriting := context.AfterFunc(ctx, func() { _ = stream.Close() })
	defer stopWriting()
	err = write(stream)
	return cmp.Or(ctx.Err(), err, stream.Close())
}
