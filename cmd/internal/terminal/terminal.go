// Package terminal writes a command's messages and progress bar to stderr, and
// turns the signals that end a command into the cancellation of a context.
package terminal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/term"

	"emutrace/dmtrace"
)

// Terminal writes a program's messages. Names from a trace pass through it, so
// it lets no control character through.
type Terminal struct {
	Program string
	Quiet   bool // say nothing but errors

	mu            sync.Mutex
	start, drawn  time.Time
	shown         time.Time // when the user last saw something happen
	showsProgress bool
	hasPrinted    bool // a result has begun on stdout, which a pager may be showing
	hasTitle      bool
	diverted      atomic.Pointer[func(os.Signal) bool]
}

// Context returns a context that Ctrl-C or SIGTERM cancels. A second signal ends
// the program at once.
func (t *Terminal) Context() (context.Context, context.CancelFunc) {
	// With a handler, writing to a closed pipe is an error, so the program can clean up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	endings := []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGQUIT}
	// Under nohup the signal is ignored, and a handler would undo that.
	if !signal.Ignored(syscall.SIGHUP) {
		endings = append(endings, syscall.SIGHUP)
	}
	signals := make(chan os.Signal, len(endings))
	signal.Notify(signals, endings...)
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		t.awaitEnding(ctx, signals)
		signal.Stop(signals)
		cancel()
	}()
	return ctx, cancel
}

// DivertSignals offers those signals to a function from now on. Only one that it does not take cancels the context.
func (t *Terminal) DivertSignals(take func(os.Signal) (isTaken bool)) { t.diverted.Store(&take) }

func (t *Terminal) awaitEnding(ctx context.Context, signals <-chan os.Signal) {
	for {
		select {
		case <-ctx.Done():
			return
		case received := <-signals:
			take := t.diverted.Load()
			if take == nil {
				return
			}
			if isTaken := (*take)(received); !isTaken {
				return
			}
		}
	}
}

func (t *Terminal) line(text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.clear()
	fmt.Fprintf(os.Stderr, "%s: %s\n", t.Program, dmtrace.Printable(text))
}

// Say writes a message.
func (t *Terminal) Say(text string) {
	if !t.Quiet {
		t.line(text)
	}
}

// Warn writes warnings, one to a line.
func (t *Terminal) Warn(warnings ...string) {
	for _, warning := range warnings {
		t.Say("warning: " + warning)
	}
}

// Fail writes an error. A reader that has closed the pipe, like head, needs no telling.
func (t *Terminal) Fail(err error) {
	switch {
	case errors.Is(err, syscall.EPIPE):
		t.ClearProgress()
	case errors.Is(err, context.Canceled):
		t.line("interrupted")
	default:
		t.line(err.Error())
	}
}

// Progress draws a bar with the time left, once a job has proved long and only
// on a terminal.
func (t *Terminal) Progress(done float64) {
	const delay, interval = 400 * time.Millisecond, 100 * time.Millisecond
	const width = 30
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	if t.start.IsZero() {
		t.start = now
		t.drawn = now.Add(delay - interval)
	}
	if now.Sub(t.drawn) < interval {
		return
	}
	t.drawn = now
	if t.Quiet || done <= 0 || !term.IsTerminal(int(os.Stderr.Fd())) {
		return
	}
	done = min(done, 1)
	filled := int(done * width)
	left := time.Duration(float64(now.Sub(t.start)) * (1 - done) / done)
	fmt.Fprintf(os.Stderr, "\r[%s%s] %3.0f%%, %v left\x1b[K",
		strings.Repeat("#", filled), strings.Repeat(".", width-filled), 100*done, left.Round(time.Second))
	t.showsProgress = true
	t.shown = now
}

// Work shows the time that a job has taken whenever that has shown nothing for a second, as while it unpacks an
// archive or writes its output. It goes on until the result is called.
func (t *Terminal) Work() (end func()) {
	if t.Quiet || !term.IsTerminal(int(os.Stderr.Fd())) {
		return func() {}
	}
	t.ClearProgress()
	start := time.Now()
	ticker, ended := time.NewTicker(time.Second/4), make(chan struct{})
	go func() {
		for {
			select {
			case <-ended:
				return
			case <-ticker.C:
				t.showTime(time.Since(start))
			}
		}
	}()
	return func() {
		ticker.Stop()
		ended <- struct{}{}
		t.ClearProgress()
	}
}

func (t *Terminal) showTime(taken time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.shown) > time.Second && !t.hasPrinted {
		fmt.Fprintf(os.Stderr, "\r%s: working for %v\x1b[K", t.Program, taken.Round(time.Second))
		t.showsProgress = true
	}
}

// ClearProgress takes the bar off the screen.
func (t *Terminal) ClearProgress() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.clear()
}

func (t *Terminal) clear() {
	t.shown = time.Now()
	if t.showsProgress {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
		t.showsProgress = false
	}
}

// Executed shows how far a running program is, in the terminal's title. The screen is the program's:
// anything drawn there could wipe out a line that it has not finished.
func (t *Terminal) Executed(instructions uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.Quiet || os.Getenv("TERM") == "dumb" || !term.IsTerminal(int(os.Stderr.Fd())) {
		return
	}
	if !t.hasTitle {
		fmt.Fprint(os.Stderr, saveTitle)
		t.hasTitle = true
	}
	const million = 1e6
	title := fmt.Sprintf("%s: %.1f million instructions", t.Program, float64(instructions)/million)
	fmt.Fprintf(os.Stderr, setTitle, title)
}

// The control sequences of xterm for a window's title.
const (
	saveTitle    = "\x1b[22;2t"
	setTitle     = "\x1b]2;%s\a"
	restoreTitle = "\x1b[23;2t"
)

// RestoreTitle undoes Executed. A terminal that cannot save its title is left with an empty one.
func (t *Terminal) RestoreTitle() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.hasTitle {
		fmt.Fprintf(os.Stderr, setTitle+restoreTitle, "")
		t.hasTitle = false
	}
}

// Stdout returns standard output. Writing to it takes the bar off the screen first.
func (t *Terminal) Stdout() io.Writer { return stdout{t} }

type stdout struct{ *Terminal }

func (s stdout) Write(p []byte) (int, error) {
	s.mu.Lock()
	s.clear()
	s.hasPrinted = true
	s.mu.Unlock()
	return os.Stdout.Write(p)
}

func (stdout) Stat() (os.FileInfo, error) { return os.Stdout.Stat() }

func (stdout) Fd() uintptr { return os.Stdout.Fd() }
