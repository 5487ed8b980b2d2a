package qtrace

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"emutrace/pipeline/internal/input"
	"emutrace/qtrace"
)

// inspect counts each stream's records, up to any damage.
func inspect(_ context.Context, in *input.Input) (input.Details, error) {
	var details input.Details
	trace, err := qtrace.Open(in.Streams)
	if err == nil {
		details.Version = strconv.Itoa(trace.Header.Version)
	} else {
		trace, err = openTrace(in)
	}
	if err != nil {
		return details, err
	}
	for _, name := range StreamNames() {
		stream := input.StreamInfo{Name: "qtrace." + name}
		if file := in.Streams[stream.Name]; file != nil {
			stream.Bytes = file.Size
		}
		err := eachRecord(trace, qtrace.Stream(stream.Name), func(fmt.Stringer) error {
			stream.Records++
			return nil
		})
		if err != nil && !IsDamage(err) {
			return details, err
		}
		details.Streams = append(details.Streams, stream)
		NoteDamage(details.Streams, err)
	}
	const listing = string(qtrace.DexlistStream)
	if file := in.Streams[listing]; file != nil {
		details.Streams = append(details.Streams, input.StreamInfo{Name: listing, Bytes: file.Size})
	}
	return details, nil
}

// NoteDamage marks the stream that err blames, if any. A stream keeps its first fault.
func NoteDamage(streams []input.StreamInfo, err error) {
	damage, found := errors.AsType[*qtrace.StreamError](err)
	for i, s := range streams {
		if found && s.Name == string(damage.Stream) && s.Damage == "" {
			streams[i].Damage = strings.TrimPrefix(damage.Error(), s.Name+": ")
		}
	}
}
