package archive

import (
	"cmp"
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// openFIFO waits for a writer in the runtime's poller, where the context can end
// the wait, and not in open(2), where nothing can.
func openFIFO(ctx context.Context, name string) (*os.File, error) {
	file, err := os.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = file.Close() })
	err = awaitWriter(file)
	stop()
	if err := cmp.Or(ctx.Err(), err); err != nil {
		_ = file.Close() // never read from
		return nil, err
	}
	return file, nil
}

// awaitWriter returns once there is data, or a writer has come and gone. Before
// that, a read would take the lack of a writer for the end of the file.
func awaitWriter(fifo *os.File) error {
	raw, err := fifo.SyscallConn()
	if err != nil {
		return err
	}
	var pollErr error
	err = raw.Read(func(fd uintptr) bool {
		for {
			var ready int
			ready, pollErr = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			if !errors.Is(pollErr, unix.EINTR) {
				return ready > 0 || pollErr != nil
			}
		}
	})
	return cmp.Or(err, pollErr)
}
