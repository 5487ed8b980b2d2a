package qemu

import (
	"context"
	"fmt"
	"io"
	"regexp"

	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/input"
)

// What QEMU must be told to log, with -d.
const (
	UserItems = UserItemsWithoutTrace + ",trace:target_mmap,trace:target_mmap_complete"
	// UserItemsWithoutTrace is for a QEMU that lacks the trace: items. Mappings that threads make at once are then
	// less sure.
	UserItemsWithoutTrace = "in_asm,exec,nochain,page,strace"
	BoardItems            = "in_asm,exec,nochain,int"
	// BoardItemsWithRegisters also gives stack pointers, and so tasks and stack use, in a log that is many times larger.
	BoardItemsWithRegisters = BoardItems + ",cpu"
)

// UserLog is a log of user-mode QEMU. It recognises any QEMU log, whatever its items.
var UserLog = input.Kind{
	Name: "qemu-log", IsText: true, Parse: parsing(parseUser),
	Recognize: func(head []byte) bool { return blockRecord.Match(head) || userRecord.Match(head) },
}

// BoardLog is a log of system-mode QEMU. It must be tried before [UserLog].
var BoardLog = input.Kind{
	Name: "qemu-system-log", IsText: true, Parse: parsing(parseBoard),
	Recognize: func(head []byte) bool { return boardRecord.Match(head) && !userRecord.Match(head) },
}

var (
	blockRecord = regexp.MustCompile(`(?m)^(Trace \d+: (0x)?[0-9a-f]+ \[|-{16}\nIN:)`)
	// userRecord and boardRecord match what only one of the two writes.
	userRecord = regexp.MustCompile(`(?m)^(page layout changed|host mmap_min_addr=|target_mmap start=|` +
		`\d+ (brk|uname|set_tid_address|exit_group)\()`)
	boardRecord = regexp.MustCompile(`(?m)^(Loaded reset SP |Priv: 3|riscv_cpu_do_interrupt: |cpu_io_recompile: |` +
		`\.\.\.loaded new PC |\.\.\.to EL\d PC |` +
		`Trace \d+: \w+ \[\w+/\w+/\w+/ff\w{6}\]|` + // a core that is in no cluster
		`Trace \d+: \w+ \[0080\w\w[4-7c-f]\w/|` + // a Cortex-M in its secure state
		`Trace \d+: \w+ \[\w+/0+1000/)`) // RISC-V's boot ROM
)

func parsing(parse func(*input.Input, io.Reader, execution.Sink) error) input.Parser {
	return func(ctx context.Context, in *input.Input, sink execution.Sink) error {
		content, err := in.OpenUpToCut(ctx)
		if err != nil {
			return err
		}
		defer content.Close()
		if in.Symbols.SymbolMap != "" {
			in.Table.Warn("--symbol-map names only the addresses of an event log; give a build with symbols as --elf")
		}
		return parse(in, content, sink)
	}
}

// withThePlugin is the way out of all that a program's log cannot show.
const withThePlugin = "'emutrace record --recorder plugin'"

// userLacking and boardLacking refuse a log that was made without some items.
func userLacking(items string) error {
	return fmt.Errorf("the log was made without %s; "+
		"make it with 'qemu-ARCH -L SYSROOT -D LOG -d %s PROGRAM', or use 'emutrace record'", items, UserItems)
}

func boardLacking(items string) error {
	return fmt.Errorf("the log was made without %s; add '-d %s -D LOG' to QEMU's command, or use 'emutrace record'",
		items, BoardItems)
}
