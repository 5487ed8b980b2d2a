// Package qemusystem is the source for the execution log of system-mode QEMU. It works out which blocks
// really ran on each core, and leaves interrupts and tasks to package firmware. docs/formats.md describes the log.
package qemusystem

import (
	"context"
	"fmt"
	"regexp"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/source"
	"emutrace/pipeline/internal/source/qemutext"
)

// Items is what QEMU must be told to log, with -d.
const Items = "in_asm,exec,nochain,int"

// ItemsWithRegisters also gives stack pointers, and so tasks and stack use, in a log that is many times larger.
const ItemsWithRegisters = Items + ",cpu"

// Kind is a log of system-mode QEMU. It must be tried before that of user mode, which takes any QEMU log.
var Kind = source.Kind{
	HasInstructions: true,
	Name:            "qemu-system-log",
	Recognize:       recognize,
	Open:            func(in *source.Input) source.Source { return log{in} },
}

// telltale matches what user mode does not write.
var telltale = regexp.MustCompile(`(?m)^(Loaded reset SP |Priv: 3|riscv_cpu_do_interrupt: |cpu_io_recompile: |` +
	`\.\.\.loaded new PC |\.\.\.to EL\d PC |` +
	`Trace \d+: \w+ \[\w+/\w+/\w+/ff\w{6}\]|` + // a core that is in no cluster
	`Trace \d+: \w+ \[0080\w\w[4-7c-f]\w/|` + // a Cortex-M in its secure state
	`Trace \d+: \w+ \[\w+/0+1000/)`) // RISC-V's boot ROM

func recognize(head []byte) bool { return telltale.Match(head) && !qemutext.ShowsUserMode(head) }

// lacking is the refusal of a log that was made without one of [Items].
func lacking(item string) error {
	return fmt.Errorf("the log was made without %s; add '-d %s -D LOG' to QEMU's command, or use 'emutrace record'",
		item, Items)
}

type log struct{ *source.Input }

func (l log) Read(ctx context.Context, sink event.Sink) error {
	content, err := l.OpenUpToCut(ctx)
	if err != nil {
		return err
	}
	defer content.Close()
	if l.Symbols.SymbolMap != "" {
		l.Table.Warn("--symbol-map names only the addresses of an event log; give a build with symbols as --elf")
	}
	return read(l.Input, content, sink)
}
