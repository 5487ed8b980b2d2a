package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"time"

	"emutrace/pipeline/internal/formats/hprof"
	"emutrace/pipeline/internal/formats/hprof/agent"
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
		return &UsageError{fmt.Sprintf("--connect wants the HOST:PORT at which a front end listens, not %q", address)}
	}
	if !(o.Speed >= 0) || math.IsInf(o.Speed, 0) {
		return &UsageError{fmt.Sprintf("--speed %v is not a number from 0 up", o.Speed)}
	}
	src, err := begin(ctx, input, optionalOutput(noOutput, &o.Options), false, &o.Options)
	if err != nil {
		return err
	}
	defer src.close()
	scratch, err := spool.New(o.SpoolDir)
	if err != nil {
		return err
	}
	defer scratch.Close()
	a := agent.Agent{Tape: agent.NewTape(src.table, scratch), Depth: o.depth(), Speed: o.Speed * 1e6}
	if err := src.load(ctx, &a); err != nil {
		return err
	}
	const patience = 30 * time.Second
	conn, err := (&net.Dialer{Timeout: patience}).DialContext(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("cannot connect to %s, where the front end must be listening: %w", address, err)
	}
	if o.Connected != nil {
		o.Connected(src.summary())
	}
	return a.Serve(ctx, conn)
}

func (s *source) load(ctx context.Context, a *agent.Agent) error {
	if s.kind == &hprofKind {
		if err := s.input.Keep(s.File); err != nil {
			return err
		}
	}
	err := s.stream(ctx, s.sampling(a.Tape), s.options.CPUMHz)
	if errors.Is(err, hprof.ErrNoSamples) {
		err = a.Tape.Close()
	}
	if err != nil {
		return err
	}
	if s.kind == &hprofKind {
		a.Dump, a.OpenDump = s.hprof, func() (io.ReadCloser, error) { return s.File.Open() }
	}
	s.warnIfUnsampled(a.Tape.Profile())
	return hprof.CheckSize(a.Tape.Profile(), hprof.MaxDepth)
}
