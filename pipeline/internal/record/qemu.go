package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"emutrace/pipeline/internal/source/qemulog"
)

// target is what running a program of one architecture takes.
type target struct {
	Architecture string // as QEMU spells it
	Interpreter  string // the program's dynamic loader; "" if it is static
}

// Emulator finds QEMU, unless one is named.
func (t target) Emulator(named string) (string, error) {
	if named != "" {
		path, err := exec.LookPath(named)
		if err != nil {
			return "", fmt.Errorf("cannot run --qemu %s: %w", named, errors.Unwrap(err))
		}
		return path, nil
	}
	for _, suffix := range []string{"", "-static"} {
		if path, err := exec.LookPath("qemu-" + t.Architecture + suffix); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("qemu-%s is not on the PATH; "+
		"install it (on Debian, 'apt install qemu-user'), or name it with --qemu", t.Architecture)
}

// Sysroot returns the directory of the guest's libraries: the one that is named,
// or Debian's for cross compilers, or "" if they are the host's or none is needed.
func (t target) Sysroot(named string) (string, error) {
	triplet := t.Architecture + "-linux-gnu"
	debian := strings.Replace(t.Architecture, "aarch64", "arm64", 1)
	if t.Architecture == "arm" {
		triplet += "eabi"
		debian = "armel"
		if strings.Contains(t.Interpreter, "armhf") {
			triplet += "hf"
			debian = "armhf"
		}
	}
	dir := cmp.Or(named, "/usr/"+triplet)
	exists := func(path string) bool {
		_, err := os.Lstat(path)
		return err == nil
	}
	switch {
	case t.Interpreter == "" && named == "":
		return "", nil
	case exists(filepath.Join(dir, t.Interpreter)):
		return dir, nil
	case named != "":
		return "", fmt.Errorf("--sysroot %s has no %s", named, cmp.Or(t.Interpreter, "such directory"))
	case exists(t.Interpreter):
		return "", nil
	}
	return "", fmt.Errorf("the program's loader %s is not in %s; "+
		"install it (on Debian, 'apt install libc6-%s-cross'), or give --sysroot", t.Interpreter, dir, debian)
}

// guest is a program to run.
type guest struct {
	Emulator, Sysroot string
	Command           []string
	Stdin             io.Reader
	Stdout, Stderr    io.Writer
}

// process is a guest that has started.
type process struct {
	cmd           *exec.Cmd
	log           *os.File
	logDescriptor int
}

// Start starts the guest.
//
// The log is one of the guest's own descriptors, and goes into whatever file takes
// its number once it is closed. So all low numbers are filled first. A guest that
// closes a few of them leaves the log alone, and one that closes all would have to
// open hundreds of files to reach it.
func (g guest) Start(ctx context.Context) (*process, error) {
	log, logEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer logEnd.Close()
	filler, err := os.Open(os.DevNull)
	if err != nil {
		return nil, errors.Join(err, log.Close())
	}
	defer filler.Close()
	const standardDescriptors = 3
	r := &process{log: log, logDescriptor: min(500, descriptorLimit()/2)}
	args := []string{"-D", fmt.Sprintf("/dev/fd/%d", r.logDescriptor-1), "-d", qemulog.Items}
	if g.Sysroot != "" {
		args = append(args, "-L", g.Sysroot)
	}
	r.cmd = exec.CommandContext(ctx, g.Emulator, slices.Concat(args, []string{"--"}, g.Command)...)
	r.cmd.Stdin, r.cmd.Stdout, r.cmd.Stderr = g.Stdin, g.Stdout, g.Stderr
	r.cmd.ExtraFiles = append(slices.Repeat([]*os.File{filler}, max(r.logDescriptor-1-standardDescriptors, 0)), logEnd)
	r.cmd.Cancel = func() error { return r.cmd.Process.Signal(syscall.SIGTERM) }
	r.cmd.WaitDelay = 2 * time.Second
	if err := r.cmd.Start(); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	return r, nil
}

// Read reads the log. If that ends, its number is put out of the guest's reach.
func (r *process) Read(p []byte) (int, error) {
	n, err := r.log.Read(p)
	if errors.Is(err, io.EOF) {
		limitDescriptors(r.cmd.Process.Pid, r.logDescriptor)
	}
	return n, err
}

// Wait lets the guest finish, whether or not the log was read to its end. It
// returns the status as a shell does.
func (r *process) Wait() (status int, err error) {
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.Copy(io.Discard, r) // it ends when the log is closed below
	}()
	err = r.cmd.Wait()
	_ = r.log.Close() // only read from
	<-drained
	if r.cmd.ProcessState == nil {
		return 0, err
	}
	const bySignal = 128
	if wait, ok := r.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		return bySignal + int(wait.Signal()), nil
	}
	return r.cmd.ProcessState.ExitCode(), nil
}
