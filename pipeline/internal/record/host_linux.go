package record

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

func descriptorLimit() int {
	limit := unix.Rlimit{Cur: math.MaxInt32}
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // then there is none
	return int(min(limit.Cur, math.MaxInt32))
}

func limitDescriptors(pid, count int) {
	limit := unix.Rlimit{Cur: uint64(count), Max: uint64(count)}
	_ = unix.Prlimit(pid, unix.RLIMIT_NOFILE, &limit, nil) // it has usually ended
}

// tiedToThread has the kernel kill a child when the thread that started it ends.
func tiedToThread() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

// cancelWithChildren makes the end of a command's context also kill what the command has started.
func cancelWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr.Setpgid = true
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}

// fileInMemory returns a file that vanishes with this process, and a path by which a child can open it.
func fileInMemory(content []byte) (*os.File, string, error) {
	self, err := os.Readlink("/proc/self")
	if err != nil {
		return nil, "", err
	}
	descriptor, err := unix.MemfdCreate("emutrace-plugin.so", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, "", os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(descriptor), "the plugin")
	if _, err := file.Write(content); err != nil {
		return nil, "", errors.Join(err, file.Close())
	}
	return file, fmt.Sprintf("/proc/%s/fd/%d", self, descriptor), nil
}

// isPrivate reports whether a file is the user's own, and nobody else may write to it.
func isPrivate(info fs.FileInfo) bool {
	const othersWrite = 0o022
	stat, hasOwner := info.Sys().(*syscall.Stat_t)
	return hasOwner && int(stat.Uid) == os.Geteuid() && info.Mode()&othersWrite == 0
}

func isInOurGroup(pid int) bool {
	group, err := syscall.Getpgid(pid)
	return err != nil || group == syscall.Getpgrp()
}
