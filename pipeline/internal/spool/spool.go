// Package spool makes the files that a job writes: temporary ones that nobody
// else sees, and outputs that appear whole or not at all. A [FileSet] records the
// files that a job reads, so that no output replaces one.
package spool

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// New returns a temporary file in dir that has no name, or loses it when closed
// however the process ends.
func New(dir string) (*os.File, error) {
	file, err := createUnlinked(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary file in %s: %w", dir, Cause(err))
	}
	return file, nil
}

// Cause strips the operation and path from a file error, for a message that
// names the file in the user's own terms.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		return linkErr.Err
	}
	return err
}
