//go:build !windows

package spool

import (
	"errors"
	"os"
)

func createThenUnlink(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, ".emutrace-spool-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
