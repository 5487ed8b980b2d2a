package spool

import (
	"os"

	"golang.org/x/sys/unix"
)

func createUnlinked(dir string) (*os.File, error) {
	// With O_TMPFILE the file never has a name, so not even kill -9 can leave it behind.
	if fd, err := unix.Open(dir, unix.O_RDWR|unix.O_TMPFILE|unix.O_CLOEXEC, 0o600); err == nil {
		return os.NewFile(uintptr(fd), "a temporary file in "+dir), nil
	}
	return createThenUnlink(dir)
}
