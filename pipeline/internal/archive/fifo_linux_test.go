package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func newFIFO(t *testing.T) string {
	t.Helper()
	name := t.TempDir() + "/fifo"
	must(t, unix.Mkfifo(name, 0o600))
	return name
}

func TestContextEndsTheWaitForAPipe(t *testing.T) {
	r, w, err := os.Pipe()
	must(t, err)
	defer r.Close()
	defer w.Close()
	lonely := newFIFO(t)
	silent := newFIFO(t)
	writer, err := os.OpenFile(silent, os.O_RDWR, 0)
	must(t, err)
	defer writer.Close()
	for _, name := range []string{lonely, silent, fmt.Sprint("/dev/fd/", r.Fd())} {
		for how, open := range map[string]func(context.Context) error{
			"Open":   func(ctx context.Context) error { _, err := Open(ctx, name, testConfig(t)); return err },
			"OnDisk": func(ctx context.Context) error { _, err := OnDisk(ctx, name).Open(); return err },
		} {
			if name == silent { // so that the wait is for more data
				_, err := writer.WriteString("tr")
				must(t, err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
			if err := open(ctx); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("%s of %s: got %v", how, name, err)
			}
			cancel()
		}
	}
	if _, err := os.OpenFile(lonely, os.O_WRONLY|unix.O_NONBLOCK, 0); !errors.Is(err, unix.ENXIO) {
		t.Errorf("the FIFO still has a reader: %v", err)
	}
}

func TestFIFOIsReadWhenItsWriterComes(t *testing.T) {
	for _, content := range []string{"", "trace"} {
		name := newFIFO(t)
		written := make(chan error)
		go func() { written <- os.WriteFile(name, []byte(content), 0o600) }()
		r, err := OnDisk(t.Context(), name).Open()
		must(t, err)
		got, err := io.ReadAll(r)
		must(t, errors.Join(err, <-written, r.Close()))
		if string(got) != content {
			t.Errorf("got %q, want %q", got, content)
		}
	}
}
