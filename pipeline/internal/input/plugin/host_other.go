//go:build !linux

package plugin

import (
	"errors"
	"os"
	"syscall"
	"time"
)

func newMemory() (*os.File, memory, error) {
	return nil, nil, errors.New("the plugin works only on Linux")
}

func (memory) unmap() {}

func isRecorded(uint64) bool { return false }

func kill(uint64, syscall.Signal) {}

func pause(d time.Duration) { time.Sleep(d) }

// SignalName returns what this system calls a signal.
func SignalName(signal syscall.Signal) string { return signal.String() }

func isOwn(os.FileInfo) bool { return false }
