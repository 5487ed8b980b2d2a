package qtrace

import (
	"fmt"

	"emutrace/pipeline/internal/input"
	"emutrace/qtrace"
)

// StreamNames lists the streams that have records, without their prefix "qtrace.".
func StreamNames() []string { return []string{"bb", "exc", "pid", "method", "static"} }

func visitRecords(in *input.Input, stream string, visit func(fmt.Stringer) error) error {
	trace, err := openTrace(in)
	if err != nil {
		return err
	}
	return eachRecord(trace, qtrace.Stream("qtrace."+stream), visit)
}

// eachRecord visits the raw records of a stream.
func eachRecord(trace *qtrace.Trace, stream qtrace.Stream, visit func(fmt.Stringer) error) error {
	switch stream {
	case qtrace.StaticStream:
		return visitAll(trace.Blocks, visit)
	case qtrace.RunStream:
		return visitAll(trace.Runs, visit)
	case qtrace.ExceptionStream:
		return visitAll(trace.Exceptions, visit)
	case qtrace.ProcessStream:
		return visitAll(trace.Processes, visit)
	}
	return visitAll(trace.Methods, visit)
}

// visitAll passes a pointer that it reuses, to spare an allocation for each record.
func visitAll[R qtrace.Record, P interface {
	*R
	fmt.Stringer
}](open func() (*qtrace.Reader[R], error), visit func(fmt.Stringer) error) error {
	reader, err := open()
	if err != nil {
		return err
	}
	var current R
	return reader.Each(func(record R) error {
		current = record
		return visit(P(&current))
	})
}
