package recording

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"emutrace/pipeline/internal/source"
	"emutrace/qtrace"
)

// Inspect counts each stream's records, up to any damage.
func (f folder) Inspect(context.Context) (source.Details, error) {
	var details source.Details
	trace, err := qtrace.Open(f.Streams)
	if err == nil {
		details.Version = strconv.Itoa(trace.Header.Version)
	} else {
		trace, err = f.openTrace()
	}
	if err != nil {
		return details, err
	}
	for _, name := range StreamNames() {
		stream := source.StreamInfo{Name: "qtrace." + name}
		if file := f.Streams[stream.Name]; file != nil {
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
	if file := f.Streams[listing]; file != nil {
		details.Streams = append(details.Streams, source.StreamInfo{Name: listing, Bytes: file.Size})
	}
	return details, nil
}

// NoteDamage marks the stream that err blames, if any. A stream keeps its first fault.
func NoteDamage(streams []source.StreamInfo, err error) {
	damage, found := errors.AsType[*qtrace.StreamError](err)
	for i, s := range streams {
		if found && s.Name == string(damage.Stream) && s.Damage == "" {
			streams[i].Damage = strings.TrimPrefix(damage.Error(), s.Name+": ")
		}
	}
}
