package main

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"emutrace/cmd/internal/terminal"
	"emutrace/pipeline"
)

const inputOrCommand = "INPUT | -- PROGRAM [ARG...]"

// programFlags are those of every command that runs a program.
func programFlags(flags *pflag.FlagSet, say *terminal.Terminal) *pipeline.Program {
	p := &pipeline.Program{Notice: say.Say, Executed: say.Executed, Interruptible: say.DivertSignals}
	flags.StringVar(&p.QEMU, "qemu", "", "run the program with the emulator at `PATH` (default: qemu-ARCH)")
	flags.StringVar(&p.Sysroot, "sysroot", "",
		"the program's libraries are under `DIR` (default: QEMU_LD_PREFIX, the host's, or Debian's /usr/TRIPLET)")
	choiceFlag(flags, (*string)(&p.Recorder), "recorder", "`HOW` to record the program (default: the first that works)",
		pipeline.PluginRecorder, pipeline.LogRecorder)
	flags.StringArrayVar(
		&p.NoTrace,
		"no-trace",
		nil,
		"let executed programs whose name or path matches `GLOB` run natively",
	)
	flags.StringVar(&p.TaskPointer, "task-pointer", "",
		"the firmware's own kernel points at its running task with the variable `NAME`")
	flags.StringVar(
		&p.StartAt,
		"start-at",
		"",
		"record a Linux system from the first run of `NAME`: a program or a kernel function",
	)
	flags.Func("stop-after", "end the run after `LIMIT`: a time such as 2s, or a number of instructions",
		func(text string) (err error) {
			p.StopAfter, err = parseLimit(text)
			return err
		})
	return p
}

func parseLimit(text string) (pipeline.Limit, error) {
	if count, err := parseNumber(text); err == nil && count > 0 {
		return pipeline.Limit{Instructions: count}, nil
	}
	if duration, err := time.ParseDuration(text); err == nil && duration > 0 {
		return pipeline.Limit{Time: duration}, nil
	}
	return pipeline.Limit{}, errors.New("want a time such as 2s or 500ms, or a number of instructions from 1 up")
}

// withInputOrCommand is withOneInput for a command that can also record what follows "--".
// Then it sets program, and the job's input is "".
func withInputOrCommand(
	flags *pflag.FlagSet, say *terminal.Terminal, o *pipeline.Options, program **pipeline.Program, job inputJob,
) action {
	readInput := withOneInput(flags, say, o, job)
	p := programFlags(flags, say)
	return func(ctx context.Context, args []string) error {
		dash := flags.ArgsLenAtDash()
		if dash >= 0 && isCommand(args[dash:]) {
			p.Command = args[dash:]
			*program = p
			return job(ctx, strings.Join(args[:dash], ", "))
		}
		for _, name := range []string{"qemu", "sysroot", "recorder", "stop-after", "no-trace", "task-pointer", "start-at"} {
			if flags.Changed(name) {
				return wrongUsage(fmt.Sprintf("--%s applies only to a program, which goes after --", name))
			}
		}
		return readInput(ctx, args)
	}
}

// isCommand tells a command from an input, which may follow "--" too.
func isCommand(words []string) bool {
	if len(words) == 0 || words[0] == pipeline.Stdio {
		return false
	}
	if info, err := os.Stat(words[0]); err == nil {
		// A look into a pipe would take its start away.
		return info.Mode().IsRegular() && startsLikeProgram(words[0]) || len(words) > 1 && isOnPath(words[0])
	}
	if _, err := os.Stat(words[0] + ".key"); err == nil { // a trace in two files goes by their common name
		return false
	}
	return len(words) > 1 || isOnPath(words[0])
}

func isOnPath(name string) bool {
	path, err := exec.LookPath(name)
	return err == nil && path != name
}

func startsLikeProgram(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, int64(len(elf.ELFMAG)))) // reading it as an input gives the error
	return string(head) == elf.ELFMAG || strings.HasPrefix(string(head), "#!")
}
