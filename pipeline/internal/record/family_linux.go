package record

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"syscall"
)

// killFamily kills a process and its descendants. Each is halted first, so that it makes no child unseen.
func killFamily(root int) {
	family := []int{root}
	_ = syscall.Kill(root, syscall.SIGSTOP) // it may have ended, as may those below
	for known := 0; known < len(family); {
		known = len(family)
		for _, pid := range processes() {
			if !slices.Contains(family, pid) && slices.Contains(family, parentOf(pid)) {
				_ = syscall.Kill(pid, syscall.SIGSTOP)
				family = append(family, pid)
			}
		}
	}
	for _, pid := range slices.Backward(family) {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}

// killWriters kills the processes that have inherited our pipe as a certain descriptor, whoever their parent is now.
func killWriters(pipe *os.File, descriptor int) {
	ours, err := pipe.Stat()
	if err != nil {
		return
	}
	for _, pid := range processes() {
		theirs, err := os.Stat(fmt.Sprintf("/proc/%d/fd/%d", pid, descriptor))
		if err == nil && os.SameFile(ours, theirs) && pid != os.Getpid() {
			killFamily(pid)
		}
	}
}

func processes() (pids []int) {
	entries, _ := os.ReadDir("/proc") // without it, only QEMU itself is known
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// parentOf returns 0 for a process that has ended.
func parentOf(pid int) (parent int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	var state string
	_, _ = fmt.Sscan(string(status[bytes.LastIndexByte(status, ')')+1:]), &state, &parent)
	return parent
}
