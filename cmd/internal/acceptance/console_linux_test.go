package acceptance

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"emutrace/pipeline"
)

// console is a recording that runs on a terminal of its own.
type console struct {
	cmd          *exec.Cmd
	keys, device *os.File
	descriptor   uintptr // of the device
	shown        string  // until the firmware was ready
	before       unix.Termios
}

func (w workshop) startOnConsole(options string) *console {
	w.Helper()
	keys, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(w, err)
	must(w, unix.IoctlSetPointerInt(int(keys.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keys.Fd()), unix.TIOCGPTN)
	must(w, err)
	device, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(w, err)
	w.Cleanup(func() { _, _ = keys.Close(), device.Close() })
	c := &console{keys: keys, device: device, descriptor: device.Fd()}
	c.before = c.settings(w)
	c.cmd = w.command("exec emutrace record -o out.trace -- " + rv32 + " -pidfile pid -kernel fw/console.elf " + options)
	c.cmd.Stdin, c.cmd.Stdout, c.cmd.Stderr = device, device, device
	c.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	must(w, c.cmd.Start())
	w.Cleanup(func() { _ = c.cmd.Process.Kill() }) // it has usually ended
	must(w, unix.SetNonblock(int(keys.Fd()), true))
	must(w, keys.SetReadDeadline(time.Now().Add(time.Minute)))
	for lines := bufio.NewReader(keys); !strings.Contains(c.shown, "ready"); {
		line, err := lines.ReadString('\n')
		must(w, err)
		c.shown += line
	}
	return c
}

func (c *console) settings(w workshop) unix.Termios {
	settings, err := unix.IoctlGetTermios(int(c.descriptor), unix.TCGETS)
	must(w, err)
	return *settings
}

func TestWaysToEndFirmwareKeepTheRecordingAndTheTerminal(t *testing.T) {
	press := func(keys string) func(workshop, *console) {
		return func(w workshop, c *console) {
			_, err := c.keys.WriteString(keys)
			must(w, err)
		}
	}
	for name, way := range map[string]struct {
		options string
		end     func(workshop, *console)
		status  int
	}{
		"Ctrl-A x": {"", press("\x01x"), 0},
		"Ctrl-C":   {"-monitor none", press("\x03"), 0},
		"SIGINT":   {"", func(w workshop, c *console) { must(w, c.cmd.Process.Signal(os.Interrupt)) }, 0},
		"SIGTERM":  {"", func(w workshop, c *console) { must(w, c.cmd.Process.Signal(unix.SIGTERM)) }, 0},
		"killed":   {"", func(w workshop, _ *console) { w.expect("kill -KILL $(cat pid)", 0) }, 137},
	} {
		t.Run(name, func(t *testing.T) {
			w := newFirmwareShop(t)
			c := w.startOnConsole(way.options)
			if strings.Contains(c.shown, "Ctrl-A x") != (way.options == "") {
				t.Errorf("it began with %q", c.shown)
			}
			if flags, _ := unix.FcntlInt(c.descriptor, unix.F_GETFL, 0); flags&unix.O_NONBLOCK != 0 {
				t.Error("our own descriptors have become non-blocking")
			}
			way.end(w, c)
			_ = c.cmd.Wait() // the status says it
			if status := c.cmd.ProcessState.ExitCode(); status != way.status || w.calls("fib") != 465 {
				t.Errorf("status %d, and %d calls", status, w.calls("fib"))
			}
			if c.settings(w) != c.before {
				t.Error("the terminal is left changed")
			}
		})
	}
}

func TestSecondCtrlCKillsFirmwareAndKeepsTheRecording(t *testing.T) {
	w := newFirmwareShop(t)
	c := w.startOnConsole("")
	// A halted QEMU makes the first one take its time.
	w.expect(fmt.Sprintf("kill -STOP $(cat pid); kill -INT %d; sleep .5; kill -INT %[1]d", c.cmd.Process.Pid), 0)
	if c.cmd.Wait() == nil || c.settings(w) != c.before {
		t.Errorf("status %d, with the terminal at %+v", c.cmd.ProcessState.ExitCode(), c.settings(w))
	}
	w.expect("test ! -e /proc/$(cat pid)", 0)
	if how := report(t, w.trace()).Ending.How; how != pipeline.RunStopped || w.calls("fib") != 465 {
		t.Errorf("it is %s, with %d calls", how, w.calls("fib"))
	}
}
