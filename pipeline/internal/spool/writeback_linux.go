package spool

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// writeBehind sends a file to the disk while it is being written, which leaves
// little for the sync that follows.
func writeBehind(file *os.File) (stop func()) {
	const interval = 4 * time.Millisecond
	raw, err := file.SyscallConn()
	if err != nil {
		return func() {}
	}
	done := make(chan struct{})
	go func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(interval):
				// Any error comes again from the sync.
				_ = raw.Control(func(fd uintptr) { _ = unix.SyncFileRange(int(fd), 0, 0, unix.SYNC_FILE_RANGE_WRITE) })
			}
		}
	}()
	return func() { done <- struct{}{} }
}
