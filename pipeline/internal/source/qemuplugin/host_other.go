//go:build !linux

package qemuplugin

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

func kill(uint64) {}

func pause(d time.Duration) { time.Sleep(d) }

func signalName(signal syscall.Signal) string { return signal.String() }
