//go:build !linux && !windows

package spool

import "os"

func createUnlinked(dir string) (*os.File, error) { return createThenUnlink(dir) }
