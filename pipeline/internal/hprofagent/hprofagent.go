// Package hprofagent stands in for a profiled VM. It plays a trace to an hprof front end over TCP.
package hprofagent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"emutrace/pipeline/internal/formats/hprof"
	"emutrace/pipeline/internal/formats/hprof/agent"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/spool"
)

// heapDumper is a source whose own records, such as a heap dump, can be passed on.
type heapDumper interface {
	Dump(ctx context.Context) (*hprof.File, error)
}

// Run samples the job, dials the front end at address and answers its commands. Speed is in
// ticks a second. If connected is not nil, it is called before the first command is read.
func Run(ctx context.Context, j *job.Job, address string, speed float64, connected func(job.Summary)) error {
	scratch, err := spool.New(j.Settings.SpoolDir)
	if err != nil {
		return err
	}
	defer scratch.Close()
	a := agent.Agent{Tape: agent.NewTape(j.Table, scratch), Depth: j.Settings.Depth, Speed: speed}
	if err := load(ctx, j, &a); err != nil {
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

func load(ctx context.Context, j *job.Job, a *agent.Agent) error {
	if dumper, ok := j.Source.(heapDumper); ok {
		file, err := dumper.Dump(ctx)
		if err != nil {
			return j.BlameRead(err)
		}
		a.Dump = file
		a.OpenDump = func() (io.ReadCloser, error) { return j.File.Open() }
	}
	err := j.Stream(ctx, j.Sampling(a.Tape), j.Settings.CPUMHz)
	if errors.Is(err, hprof.ErrNoSamples) {
		err = a.Tape.Close()
	}
	if err != nil {
		return err
	}
	j.WarnIfUnsampled(a.Tape.Profile())
	return hprof.CheckSize(a.Tape.Profile(), hprof.MaxDepth)
}
