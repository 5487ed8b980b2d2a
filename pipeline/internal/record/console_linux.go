package record

import (
	"fmt"
	"io"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"
)

// lendConsole shields this process and its shell from QEMU's console. QEMU makes its input and output non-blocking,
// for all who share them, and changes the terminal's settings. It undoes neither if it is killed or aborts.
// Call restore once QEMU has ended.
func lendConsole(cmd *exec.Cmd) (restore func()) {
	var undo []func()
	own := func(file *os.File, mode int) (*os.File, bool) {
		descriptor := file.Fd()
		info, err := file.Stat()
		isStream := err == nil && !info.Mode().IsRegular()
		if isStream {
			// Opening a pipe would wait for its other end.
			again, err := os.OpenFile(fmt.Sprint("/proc/self/fd/", descriptor), mode|unix.O_NOCTTY|unix.O_NONBLOCK, 0)
			if err == nil {
				_ = unix.SetNonblock(int(again.Fd()), false)      // it is open, so this cannot fail
				undo = append(undo, func() { _ = again.Close() }) // we wrote nothing to it
				return again, true
			}
		}
		if flags, err := unix.FcntlInt(descriptor, unix.F_GETFL, 0); err == nil {
			undo = append(undo, func() { _, _ = unix.FcntlInt(descriptor, unix.F_SETFL, flags) }) // as above
		}
		return file, !isStream
	}
	if file, ok := cmd.Stdin.(*os.File); ok {
		undo = append(undo, saveTerminal(int(file.Fd())))
		cmd.Stdin, _ = own(file, os.O_RDONLY)
	}
	if file, ok := cmd.Stdout.(*os.File); ok {
		var isSafe bool
		cmd.Stdout, isSafe = own(file, os.O_WRONLY)
		if !isSafe {
			cmd.Stdout = struct{ io.Writer }{file} // what is not a file is given a pipe
		}
	}
	return func() {
		for _, step := range undo {
			step()
		}
	}
}

func saveTerminal(descriptor int) (restore func()) {
	before, err := unix.IoctlGetTermios(descriptor, unix.TCGETS)
	if err != nil {
		return func() {}
	}
	return func() {
		// Setting it needlessly would suspend a job that is in the background.
		if now, err := unix.IoctlGetTermios(descriptor, unix.TCGETS); err == nil && *now != *before {
			_ = unix.IoctlSetTermios(descriptor, unix.TCSETS, before) // then the terminal has gone
		}
	}
}
