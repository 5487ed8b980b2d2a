package plugin

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const memoryName = "emutrace-streams"

// newMemory returns memory that no path leads to. Only the pages that get used take room.
func newMemory() (*os.File, memory, error) {
	descriptor, err := unix.MemfdCreate(memoryName, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot make shared memory: %w", err)
	}
	file := os.NewFile(uintptr(descriptor), memoryName)
	var mapped []byte
	err = file.Truncate(int64(memoryBytes))
	if err == nil {
		mapped, err = unix.Mmap(descriptor, 0, memoryBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	if err != nil {
		_ = file.Close() // it is empty
		return nil, nil, fmt.Errorf("cannot make shared memory: %w", err)
	}
	return file, mapped, nil
}

func (m memory) unmap() { _ = unix.Munmap(m) } // which fails only for memory that is not mapped

// isRecorded reports whether a process still has the plugin: it has neither ended nor run another program.
// While it executes another QEMU, it has the memory open and not mapped.
func isRecorded(pid uint64) bool {
	return hasMapped(pid) || hasOpened(pid) || hasMapped(pid) // which it may have done meanwhile
}

func hasOpened(pid uint64) bool {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	return slices.ContainsFunc(descriptors, func(descriptor string) bool {
		file, _ := os.Readlink(descriptor)
		return strings.Contains(file, memoryName)
	})
}

func hasMapped(pid uint64) bool {
	// The first thread may have ended before the others.
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	for _, thread := range threads {
		maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%s/maps", pid, thread.Name()))
		if os.IsPermission(err) || bytes.Contains(maps, []byte(memoryName)) {
			return true
		}
	}
	return false
}

func kill(pid uint64, signal syscall.Signal) { _ = unix.Kill(int(pid), signal) } // it may have ended by itself

// pause is finer than time.Sleep, which takes a millisecond at least. A ring fills in less.
func pause(d time.Duration) {
	length := unix.NsecToTimespec(d.Nanoseconds())
	_ = unix.Nanosleep(&length, nil) // waking early does no harm
}

// SignalName returns a name such as "SIGSEGV".
func SignalName(signal syscall.Signal) string {
	if name := unix.SignalName(signal); name != "" {
		return name
	}
	return signal.String()
}

func isOwn(info fs.FileInfo) bool {
	stat, hasOwner := info.Sys().(*syscall.Stat_t)
	return hasOwner && int(stat.Uid) == os.Geteuid()
}
