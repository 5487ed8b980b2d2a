package spool

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// Windows cannot unlink an open file, but deletes this one with its last handle.
func createUnlinked(dir string) (*os.File, error) {
	name := filepath.Join(dir, ".emutrace-spool-"+rand.Text())
	return os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL|windows.O_FILE_FLAG_DELETE_ON_CLOSE, 0o600)
}
