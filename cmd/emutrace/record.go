package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/pflag"

	"emutrace/cmd/internal/terminal"
	"emutrace/pipeline"
)

var recordCommand = command{
	name:      "record",
	arguments: "-o FILE -- [qemu-ARCH [OPTION...]] PROGRAM [ARG...] | -- qemu-system-ARCH OPTION...",
	summary:   "Run a Linux program or firmware under QEMU, and write its calls",
	example:   "emutrace record -o run.html -- ./program args",
	mostUsed:  []string{"output", "format", "focus", "inlines", "stop-after", "sysroot"},
	define: func(flags *pflag.FlagSet, say *terminal.Terminal) action {
		var o pipeline.RecordOptions
		flags.SetInterspersed(false) // flags after the program are its own
		output := outputsFlag(flags, &o.Options, "", "write to `FILE`")
		p := programFlags(flags, say)
		formatFlags(flags, &o.Options)
		readingFlags(flags, &o.Options)
		return func(ctx context.Context, args []string) error {
			o.QEMU, o.Sysroot, o.Recorder = p.QEMU, p.Sysroot, p.Recorder
			o.Notice, o.Executed = p.Notice, p.Executed
			o.NoTrace, o.TaskPointer, o.StartAt = p.NoTrace, p.TaskPointer, p.StartAt
			o.StopAfter, o.Interruptible = p.StopAfter, p.Interruptible
			path := cmp.Or(*output, pipeline.Stdio)
			summary, status, err := pipeline.Record(ctx, args, path, o)
			sayWritten(say, summary)
			switch {
			case err == nil:
			case status == 0 || ctx.Err() != nil:
				return err
			default:
				say.Fail(err)
			}
			return guestStatus(status)
		}
	},
}

// guestStatus is the guest program's exit status, which becomes ours with no message.
type guestStatus int

func (s guestStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }
