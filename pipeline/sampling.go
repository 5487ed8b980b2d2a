package pipeline

import (
	"cmp"
	"io"
	"os"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/formats/hprof"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/shape"
)

// DefaultSampleInterval is the thread time between samples, unless one is given.
const DefaultSampleInterval = 1000

// sampling returns sink behind the filter that takes samples, unless the source has its own.
func (s *source) sampling(sink event.Sink) event.Sink {
	if s.kind.sampled {
		return sink
	}
	return &shape.Sample{Next: sink, Interval: cmp.Or(s.options.SampleInterval, DefaultSampleInterval)}
}

func (o *Options) depth() int { return cmp.Or(o.Depth, hprof.MaxDepth) }

func (s *source) warnIfUnsampled(p *profile.Profile) {
	if p.Time() == 0 && !s.kind.sampled {
		s.table.Warn("no thread ran long enough to be sampled; lower --sample-interval")
	}
}

func sampledWriter(write func(io.Writer, *profile.Profile, int) error) func(*source, *os.File) writer {
	return func(s *source, _ *os.File) writer {
		builder := profile.NewBuilder(s.table)
		return writerOf{s.sampling(builder), func(w io.Writer) error {
			s.warnIfUnsampled(&builder.Profile)
			return write(w, &builder.Profile, s.options.depth())
		}}
	}
}
