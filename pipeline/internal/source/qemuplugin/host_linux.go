package qemuplugin

import (
	"bytes"
	"fmt"
	"os"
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
func isRecorded(pid uint64) bool {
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

func kill(pid uint64) { _ = unix.Kill(int(pid), unix.SIGKILL) } // it may have ended by itself

// pause is finer than time.Sleep, which takes a millisecond at least. A ring fills in less.
func pause(d time.Duration) {
	length := unix.NsecToTimespec(d.Nanoseconds())
	_ = unix.Nanosleep(&length, nil) // waking early does no harm
}

func signalName(signal syscall.Signal) string {
	if name := unix.SignalName(signal); name != "" {
		return name
	}
	return signal.String()
}
