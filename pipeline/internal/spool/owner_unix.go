//go:build linux || darwin

package spool

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

func inode(info fs.FileInfo) uint64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Ino
	}
	return 0
}

// copyOwnership gives a draft the owner and the extended attributes of the file that it replaces.
func copyOwnership(draft *os.File, original string, info fs.FileInfo) error {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		err := draft.Chown(int(stat.Uid), int(stat.Gid))
		if err != nil && !errors.Is(err, errors.ErrUnsupported) {
			return fmt.Errorf("its owner cannot be kept: %w", Cause(err))
		}
	}
	names, err := readSized(func(buffer []byte) (int, error) { return unix.Listxattr(original, buffer) })
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return fmt.Errorf("its extended attributes cannot be read: %w", err)
	}
	for name := range strings.FieldsFuncSeq(string(names), func(r rune) bool { return r == 0 }) {
		value, err := readSized(func(buffer []byte) (int, error) { return unix.Getxattr(original, name, buffer) })
		if err == nil {
			err = unix.Setxattr(draft.Name(), name, value, 0)
		}
		if err != nil {
			return fmt.Errorf("its extended attribute %s cannot be kept: %w", name, err)
		}
	}
	return nil
}

// readSized calls a system call that gives the size of its answer when it has no buffer.
func readSized(call func(buffer []byte) (int, error)) ([]byte, error) {
	size, err := call(nil)
	if err != nil || size == 0 {
		return nil, err
	}
	buffer := make([]byte, size)
	size, err = call(buffer)
	return buffer[:max(size, 0)], err
}
