package record

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// patience is how long a process has to end once it is asked to.
const patience = 2 * time.Second

// exit is how a process ended.
type exit struct {
	Status int            // as a shell gives it
	Signal syscall.Signal // 0 if none killed it
	Err    error          // if neither is known
}

// start starts a process that cannot outlive this one. It calls ended from another goroutine.
func start(cmd *exec.Cmd, ended func(exit)) error {
	started := make(chan error)
	go func() {
		// The kernel ties the child to this thread, which Go could otherwise retire at any time.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			ended(wait(cmd))
		}
	}()
	return <-started
}

func wait(cmd *exec.Cmd) exit {
	err := cmd.Wait()
	if cmd.ProcessState == nil {
		return exit{Err: err}
	}
	const bySignal = 128
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return exit{Status: bySignal + int(status.Signal()), Signal: status.Signal()}
	}
	return exit{Status: cmd.ProcessState.ExitCode()}
}

// command prepares a process for [start]. The end of ctx sends it SIGTERM, and kills it if that does not do.
func command(ctx context.Context, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.SysProcAttr = tiedToThread()
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = patience
	return cmd
}

// runQuietly runs a tool to its end, and returns all that it printed.
func runQuietly(cmd *exec.Cmd) (string, exit) {
	var printed bytes.Buffer
	cmd.Stdout, cmd.Stderr = &printed, &printed
	cancelWithChildren(cmd)
	ended := make(chan exit)
	if err := start(cmd, func(e exit) { ended <- e }); err != nil {
		return "", exit{Err: err}
	}
	end := <-ended
	return printed.String(), end
}

// ask runs QEMU for an answer about itself. The environment cannot make it wait or write files.
func ask(ctx context.Context, emulator string, args []string, files ...*os.File) (string, exit) {
	const longest = 20 * time.Second
	ctx, cancel := context.WithTimeout(ctx, longest)
	defer cancel()
	cmd := command(ctx, emulator, args...)
	cmd.ExtraFiles = files
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return slices.Contains([]string{"QEMU_GDB", "QEMU_LOG", "QEMU_LOG_FILENAME", "QEMU_PLUGIN", "QEMU_TRACE"}, name)
	})
	return runQuietly(cmd)
}
