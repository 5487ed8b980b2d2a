//go:build !linux

package spool

import "os"

func writeBehind(*os.File) (stop func()) { return func() {} }
