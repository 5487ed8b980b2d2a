package record

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"syscall"

	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/input/plugin"
	"emutrace/pipeline/internal/job"
)

// obstacle is why the plugin cannot be used.
type obstacle struct{ Cause, WayOut string }

func (o *obstacle) Error() string { return o.Cause + "; " + o.WayOut }

// The ways out.
const (
	otherBoardQEMU = "start the command with a QEMU that has plugins, as Debian's qemu-system packages do"
	otherUserQEMU  = "use a QEMU that has plugins, on the PATH or as the value of --qemu; " +
		"on Debian 13, add Debian 12's line (bookworm) to apt's sources and run " +
		"'apt update && apt install qemu-user/bookworm'"
	otherSandbox = "run where /proc is mounted and shared memory is allowed"
)

func (l *launch) otherQEMU() string {
	if l.Board != nil {
		return otherBoardQEMU
	}
	return otherUserQEMU
}

// pluginRecorder reads the guest's blocks from memory that it shares with our plugin.
type pluginRecorder struct {
	*plugin.Session
	library *os.File
}

// newPluginRecorder fails with an [*obstacle] unless this QEMU has been seen to run the plugin.
func newPluginRecorder(ctx context.Context, l *launch) (recorder, error) {
	if help, _ := ask(ctx, l.Emulator, []string{"-h"}); !strings.Contains(help, "-plugin") {
		return nil, &obstacle{l.Emulator + " has no plugin support", l.otherQEMU()}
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
	loaded, err := probe(ctx, l, path)
	if err != nil {
		return nil, err
	}
	session, err := newSession(l, *loaded)
	if err != nil {
		return nil, err
	}
	programs := executables{root: l, library: path, loaded: map[string]*plugin.Library{l.Emulator: loaded}}
	session.Find = func(file string) *plugin.Executable { return programs.find(ctx, file) }
	return &pluginRecorder{Session: session, library: file}, nil
}

func newSession(l *launch, library plugin.Library) (session *plugin.Session, err error) {
	switch {
	case l.bootsLinux():
		session, err = plugin.NewSystemSession(library, l.Board.Linux)
	case l.Board != nil:
		session, err = plugin.NewBoardSession(library, l.Board.Processor, l.Board.Tasks)
	default:
		session, err = plugin.NewSession(library, l.Architecture, l.Image)
	}
	if err != nil {
		return nil, &obstacle{fmt.Sprintf("the plugin has no memory to write to (%v)", err), otherSandbox}
	}
	return session, nil
}

// probe finds the interface by which a QEMU runs the plugin.
func probe(ctx context.Context, l *launch, path string) (*plugin.Library, error) {
	var first error
	for _, version := range plugin.Interfaces {
		library := plugin.Library{Path: path, Interface: version}
		err := try(ctx, l, library)
		if err == nil {
			return &library, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

// try has QEMU load the plugin, in a run that ends before the guest's first instruction.
func try(ctx context.Context, l *launch, library plugin.Library) error {
	session, err := newSession(l, library)
	if err != nil {
		return err
	}
	defer session.Close()
	args := append([]string{"-plugin", session.ProbeArgument()}, l.ProbeGuest...)
	if printed, end := ask(ctx, l.Emulator, args, session.Memory()); end.Status != plugin.ProbeStatus {
		return &obstacle{fmt.Sprintf("%s did not run the plugin (%s)", l.Emulator, complaint(printed, end)), l.otherQEMU()}
	}
	return nil
}

func (p *pluginRecorder) Attach() ([]string, []*os.File) {
	return []string{"-plugin", p.Argument()}, []*os.File{p.Memory()}
}

func (p *pluginRecorder) Started(int) {}

func (p *pluginRecorder) Open(
	_ context.Context, name string, live input.Input, s job.Settings,
) (*job.Job, error) {
	return job.New(name, p.Kind(), live, s), nil
}

func (p *pluginRecorder) Ended(signal syscall.Signal) { p.Exited(signal) }

func (p *pluginRecorder) Release() { p.Session.Close() }

func (p *pluginRecorder) Close() { _ = p.library.Close() } // it is only in memory
