package pipeline

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile"
	"emutrace/qtrace"
)

func inspectRecording(_ context.Context, s *source, d *Description) error {
	trace, err := qtrace.Open(s.Streams)
	if err == nil {
		d.Version = strconv.Itoa(trace.Header.Version)
	} else if trace, err = s.openRecording(); err != nil {
		return err
	}
	for _, name := range DumpStreams() {
		info := StreamInfo{Name: "qtrace." + name}
		if file := s.Streams[info.Name]; file != nil {
			info.Bytes = file.Size
		}
		err := eachRecord(trace, qtrace.Stream(info.Name), func(fmt.Stringer) error {
			info.Records++
			return nil
		})
		if err != nil && !callstack.IsDamage(err) {
			return err
		}
		d.Streams = append(d.Streams, info)
		d.noteDamage(err)
	}
	if file := s.Streams[string(qtrace.DexlistStream)]; file != nil {
		d.Streams = append(d.Streams, StreamInfo{Name: string(qtrace.DexlistStream), Bytes: file.Size})
	}
	return nil
}

func (d *Description) noteDamage(err error) {
	damage, _ := errors.AsType[*qtrace.StreamError](err)
	for i := range d.Streams {
		if s := &d.Streams[i]; damage != nil && s.Name == string(damage.Stream) && s.Damage == "" {
			s.Damage = strings.TrimPrefix(damage.Error(), s.Name+": ")
		}
	}
}

// profileDespiteDamage salvages a recording only once that proves to be needed,
// as it takes twice as long.
func (s *source) profileDespiteDamage(ctx context.Context, d *Description) (*profile.Profile, error) {
	if s.Streams != nil && s.input.Damage == nil {
		options, strict := *s.options, *s
		options.Salvage = false
		strict.options, strict.table, strict.library = &options, new(event.Table), s.library.Copy()
		p, err := strict.profile(ctx)
		if err == nil || errors.Is(err, errNoCalls) || ctx.Err() != nil {
			s.table, s.tally = strict.table, strict.tally
			return p, err
		}
		d.noteDamage(err)
	}
	return s.profile(ctx)
}
