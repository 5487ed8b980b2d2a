package pipeline

import (
	"cmp"
	"context"
	"math"
	"net"
	"os"

	"emutrace/pipeline/internal/hprofagent"
	"emutrace/pipeline/internal/job"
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
	if err := o.check(); err != nil {
		return err
	}
	settings := o.settings()
	settings.SpoolDir = cmp.Or(o.SpoolDir, os.TempDir())
	j, err := job.Open(ctx, input, settings)
	if err != nil {
		return err
	}
	defer j.Close()
	return hprofagent.Run(ctx, j, address, o.Speed*1e6, o.Connected)
}
