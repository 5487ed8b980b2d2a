//go:build unix

package debuginfo

import (
	"io"
	"os"
	"syscall"
)

// mapFile returns a private copy of a file whose pages are read when they are touched, or nil.
func mapFile(r io.ReaderAt) (content []byte, unmap func()) {
	file, isFile := r.(*os.File)
	if !isFile {
		return nil, func() {}
	}
	info, err := file.Stat()
	if err == nil {
		const access = syscall.PROT_READ | syscall.PROT_WRITE
		content, err = syscall.Mmap(int(file.Fd()), 0, int(info.Size()), access, syscall.MAP_PRIVATE)
	}
	if err != nil {
		return nil, func() {}
	}
	return content, func() { _ = syscall.Munmap(content) } // nothing is lost if it stays
}
