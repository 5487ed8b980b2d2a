package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"time"

	"emutrace/pipeline/internal/format/hprof"
	"emutrace/pipeline/internal/format/hprof/agent"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/spool"
)

// AgentOptions are the settings of [HprofAgent].
type AgentOptions struct {
	Options
	// Speed is how many million ticks are played in a second, so that 1 is real
	// time if a tick is a microsecond. If it is 0, all is played at once.
	Speed float64
	// Connected, if not nil, is called before the first command is read.
	Connected func(Summary)
}

// HprofAgent stands in for a VM that is being profiled. It dials the hprof front
// end that listens at address, "HOST:PORT", and answers its commands from the
// trace at input until it is told to exit or the connection closes.
func HprofAgent(ctx context.Context, input, address string, o AgentOptions) error {
	if host, port, err := net.SplitHostPort(address); err != nil || host == "" || port == "" {
		return job.Usagef("--connect wants the HOST:PORT at which a front end listens, not %q", address)
	}
	if !(o.Speed >= 0) || math.IsInf(o.Speed, 0) {
		return job.Usagef("--speed %v is not a number from 0 up", o.Speed)
	}
	if err := checkOptions(o.Options); err != nil {
		return err
	}
	settings := settingsOf(o.Options)
	settings.SpoolDir = cmp.Or(o.SpoolDir, os.TempDir())
	j, err := job.Open(ctx, input, settings)
	if err != nil {
		return err
	}
	defer j.Close()
	return serveAsAgent(ctx, j, address, o.Speed*1e6, o.Connected)
}

// heapDumper is a source whose own records, such as a heap dump, can be passed on.
type heapDumper interface {
	Dump(ctx context.Context) (*hprof.File, error)
}

// serveAsAgent samples the job, dials the front end at address and answers its commands. Speed is in
// ticks a second. If connected is not nil, it is called before the first command is read.
func serveAsAgent(ctx context.Context, j *job.Job, address string, speed float64, connected func(job.Summary)) error {
	scratch, err := spool.New(j.Settings.SpoolDir)
	if err != nil {
		return err
	}
	defer scratch.Close()
	a := agent.Agent{Tape: agent.NewTape(j.Table, scratch), Depth: j.Settings.Depth, Speed: speed}
	if err := loadTape(ctx, j, &a); err != nil {
		return err
	}
	dialer := net.Dialer{Timeout: 30 * time.Second}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("cannot connect to %s, where the front end must be listening: %w", address, err)
	}
	if connected != nil {
		connected(j.Summary())
	}
	return a.Serve(ctx, conn)
}

func loadTape(ctx context.Context, j *job.Job, a *agent.Agent) error {
	if dumper, ok := j.Source.(heapDumper); ok {
		file, err := dumper.Dump(ctx)
		if err != nil {
			return j.BlameRead(err)
		}
		a.Dump = file
		a.OpenDump = func() (io.ReadCloser, error) { return j.File.Open() }
	}
	err := j.Stream(ctx, j.Sampling(a.Tape))
	if errors.Is(err, hprof.ErrNoSamples) {
		err = a.Tape.Close()
	}
	if err != nil {
		return err
	}
	// The speed is in microseconds where there is a clock rate, and the tape has the trace's own ticks.
	scale := j.Table.Unit.Microseconds(j.Settings.CPUMHz)
	a.Speed *= float64(scale.Cycles) / float64(scale.Per)
	j.WarnIfUnsampled(a.Tape.Profile())
	return hprof.CheckSize(a.Tape.Profile(), hprof.MaxDepth)
}
