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

const otherQEMU = "name a QEMU that has plugins with --qemu (Debian 12's and conda-forge's do)"

// pluginRecorder reads the guest's blocks from memory that it shares with our plugin.
type pluginRecorder struct {
	*qemuplugin.Session
	library *os.File
}

// newPluginRecorder fails with an [*obstacle] unless this QEMU has been seen to run the plugin.
func newPluginRecorder(ctx context.Context, l *launch) (recorder, error) {
	if help, _ := ask(ctx, l.Emulator, "-h"); !strings.Contains(help, "-plugin") {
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
	const wayOut = "run where /proc is mounted and shared memory is allowed"
	file, path, err := fileInMemory(library)
	if err != nil {
		return nil, &obstacle{fmt.Sprintf("the plugin cannot be passed to QEMU (%v)", err), wayOut}
	}
	defer func() {
		if err != nil {
			_ = file.Close() // it is only in memory
		}
	}()
	probe := append([]string{"-plugin", qemuplugin.ProbeArgument(path)}, l.ProbeGuest...)
	if printed, end := ask(ctx, l.Emulator, probe...); end.Status != qemuplugin.ProbeStatus {
		cause := fmt.Sprintf("%s did not run the plugin (%s)", l.Emulator, complaint(printed, end))
		return nil, &obstacle{cause, otherQEMU}
	}
	session, err := qemuplugin.NewSession(path, l.Architecture, l.Image)
	if err != nil {
		return nil, &obstacle{fmt.Sprintf("the plugin has no memory to write to (%v)", err), wayOut}
	}
	return &pluginRecorder{Session: session, library: file}, nil
}

func (p *pluginRecorder) Attach() ([]string, []*os.File) {
	return []string{"-plugin", p.Argument()}, []*os.File{p.Memory()}
}

func (p *pluginRecorder) Started(int) {}

func (p *pluginRecorder) Open(_ context.Context, name string, library *naming.Library, s job.Settings) (*job.Job, error) {
	return job.New(name, p.Kind(), source.Input{Library: library}, s), nil
}

func (p *pluginRecorder) Ended(signal syscall.Signal) { p.Exited(signal) }

func (p *pluginRecorder) Release() { p.Session.Close() }

func (p *pluginRecorder) Close() { _ = p.library.Close() } // it is only in memory
