// Package qemulog is the source for the execution log of user-mode QEMU. That is debugging
// text, in which threads tear each other's lines. docs/formats.md describes it.
package qemulog

import (
	"context"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/source"
)

// Kind is a log of user-mode QEMU.
var Kind = source.Kind{
	HasInstructions: true,
	Name:            "qemu-log",
	Recognize:       recognize,
	Open:            func(in *source.Input) source.Source { return log{in} },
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
