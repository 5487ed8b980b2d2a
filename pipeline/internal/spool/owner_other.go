//go:build !linux && !darwin

package spool

import (
	"io/fs"
	"os"
)

// inode only speeds up the search of a [FileSet], so one value for all files is correct.
func inode(fs.FileInfo) uint64 { return 0 }

func copyOwnership(*os.File, string, fs.FileInfo) error { return nil }
