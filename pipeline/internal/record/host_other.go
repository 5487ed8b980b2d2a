//go:build !linux

package record

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
)

// User-mode QEMU runs Linux programs only on Linux.

func descriptorLimit() int { return 256 }

func limitDescriptors(int, int) {}

func tiedToThread() *syscall.SysProcAttr { return nil }

func cancelWithChildren(*exec.Cmd) {}

func fileInMemory([]byte) (*os.File, string, error) { return nil, "", errors.ErrUnsupported }

func lendConsole(*exec.Cmd) (restore func()) { return func() {} }

func killFamily(int) {}

func killWriters(*os.File, int) {}

func isPrivate(fs.FileInfo) bool { return false }

func isInOurGroup(int) bool { return true }
