// Command emutrace turns emulator traces into call stacks that people can look at.
package main

import (
	"errors"
	"os"
	"runtime/debug"

	"emutrace/cmd/internal/terminal"
	"emutrace/pipeline"
)

// Exit codes.
const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
)

func main() {
	// Nearly all memory lives until the end and little is garbage, so Go's usual room for that would be wasted.
	const garbagePercent = 40
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(garbagePercent)
	}
	os.Exit(run(os.Args[1:]))
}

func run(args []string) int {
	say := &terminal.Terminal{Program: "emutrace"}
	ctx, stop := say.Context()
	defer stop()
	err := dispatch(ctx, say, args)
	say.ClearProgress()
	say.RestoreTitle()
	if err == nil {
		return exitDone
	}
	if status, passedOn := errors.AsType[guestStatus](err); passedOn {
		return int(status)
	}
	say.Fail(err)
	if failure, ok := errors.AsType[*pipeline.ExitError](err); ok {
		return failure.Status
	}
	if _, wrongUsage := errors.AsType[*pipeline.UsageError](err); wrongUsage {
		return exitUsage
	}
	return exitFailed
}
