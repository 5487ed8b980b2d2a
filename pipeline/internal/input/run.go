package input

import (
	"bytes"
	"context"
	"io"
	"path/filepath"

	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/execution/stored"
)

// StoredRun is the execution stream as emutrace stores it.
var StoredRun = Kind{
	Name: "emurun", Recognize: stored.Recognize, ChoosesFrames: true, Parse: replaying(readStored),
}

// ExecutionText is that stream's text form.
var ExecutionText = Kind{
	Name:      "execution",
	Recognize: func(head []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(head), []byte(execution.TextHeading)) },
	IsText:    true, ChoosesFrames: true, Parse: replaying(execution.Scan),
}

func readStored(in io.Reader, sink execution.Sink) error {
	return execution.Pipe(func(decoded execution.Sink) error { return stored.Read(in, decoded) }, sink)
}

// replaying returns a parser that gives what the stream's first source would have given for the same flags.
func replaying(read func(io.Reader, execution.Sink) error) Parser {
	return func(ctx context.Context, in *Input, sink execution.Sink) error {
		content, err := in.OpenUpToCut(ctx)
		if err != nil {
			return err
		}
		defer content.Close()
		if in.File.Path != "" {
			in.Library.LookBeside(filepath.Dir(in.File.Path))
		}
		late := &lateFirmware{in: in, next: sink}
		defer late.close()
		sink = late
		if in.NoJava {
			sink = execution.WithoutMethods(sink)
		}
		if in.NoNative {
			sink = execution.WithoutSteps(sink)
		}
		if in.CountInstructions {
			sink = execution.CountingInstructions(sink)
		}
		if err := in.Forgive(read(content, sink)); err != nil {
			return err
		}
		return late.judge()
	}
}
