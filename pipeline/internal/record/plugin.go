package record

import (
	"context"
	"fmt"
	"os"
	"strings"
	"syscall"

	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/naming"
	"emutrace/pipeline/internal/source"
	"emutrace/pipeline/internal/source/qemuplugin"
)

// obstacle is why the plugin cannot be used.
type obstacle struct{ Cause, WayOut string }

func (o *obstacle) Error() string { return o.Cause + "; " + o.WayOut }

// The ways out.
const (
	otherQEMU    = "name a QEMU that has plugins with --qemu (Debian 12's and conda-forge's do)"
	otherSandbox = "run where /proc is mounted and shared memory is allowed"
)

// pluginRecorder reads the guest's blocks from memory that it shares with our plugin.
type pluginRecorder struct {
	*qemuplugin.Session
	library *os.File
}

// newPluginRecorder fails with an [*obstacle] unless this QEMU has been seen to run the plugin.
func newPluginRecorder(ctx context.Context, l *launch) (recorder, error) {
	if help, _ := ask(ctx, l.Emulator, []string{"-h"}); !strings.Contains(help, "-plugin") {
		return nil, &obstacle{l.Emulator + " has no plugin support", otherQEMU}
	}
	// A cached copy may not load, if it was built against another C library.
	if cached := cachedPlugin(); cached != nil {
		if r, err := loadPlugin(ctx, l, cached); err == nil {
			return r, nil
		}
	}
	library, err := compilePlugin(ctx)
	if err != nil {
		return nil, err
	}
	r, err := loadPlugin(ctx, l, library)
	if err == nil {
		_ = cachePlugin(library) // then the next run compiles it again
	}
	return r, err
}

// loadPlugin gives QEMU the library from memory. So it does not matter whether there is a cache,
// whether code may run from it, or who clears it.
func loadPlugin(ctx context.Context, l *launch, library []byte) (r recorder, err error) {
	file, path, err := fileInMemory(library)
	if err != nil {
		return nil, &obstacle{fmt.Sprintf("the plugin cannot be passed to QEMU (%v)", err), otherSandbox}
	}
	defer func() {
		if err != nil {
			_ = file.Close() // it is only in memory
		}
	}()
	if err := probe(ctx, l, path); err != nil {
		return nil, err
	}
	session, err := newSession(l, path)
	if err != nil {
		return nil, err
	}
	return &pluginRecorder{Session: session, library: file}, nil
}

func newSession(l *launch, library string) (session *qemuplugin.Session, err error) {
	if l.Board != nil {
		session, err = qemuplugin.NewBoardSession(library, l.Board.Processor, l.Board.RTOS)
	} else {
		session, err = qemuplugin.NewSession(library, l.Architecture, l.Image)
	}
	if err != nil {
		return nil, &obstacle{fmt.Sprintf("the plugin has no memory to write to (%v)", err), otherSandbox}
	}
	session.StopAfter(l.StopAfter)
	return session, nil
}

// probe has QEMU try the plugin, in a run that ends before the guest's first instruction.
func probe(ctx context.Context, l *launch, library string) error {
	session, err := newSession(l, library)
	if err != nil {
		return err
	}
	defer session.Close()
	args := append([]string{"-plugin", session.ProbeArgument()}, l.ProbeGuest...)
	if printed, end := ask(ctx, l.Emulator, args, session.Memory()); end.Status != qemuplugin.ProbeStatus {
		return &obstacle{fmt.Sprintf("%s did not run the plugin (%s)", l.Emulator, complaint(printed, end)), otherQEMU}
	}
	return nil
}

func (p *pluginRecorder) Attach() ([]string, []*os.File) {
	return []string{"-plugin", p.Argument()}, []*os.File{p.Memory()}
}

func (p *pluginRecorder) Started(int) {}

func (p *pluginRecorder) Open(
	_ context.Context, name string, library *naming.Library, s job.Settings,
) (*job.Job, error) {
	return job.New(name, p.Kind(), source.Input{Library: library}, s), nil
}

func (p *pluginRecorder) Ended(signal syscall.Signal) { p.Exited(signal) }

func (p *pluginRecorder) Release() { p.Session.Close() }

func (p *pluginRecorder) Close() { _ = p.library.Close() } // it is only in memory
