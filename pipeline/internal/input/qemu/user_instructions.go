package qemu

import (
	"bytes"

	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/isa"
)

// readInstruction reads a line of an IN: group.
func (p *userParser) readInstruction(line []byte) error {
	if err := p.block.Read(line); err != nil || p.block.IsOpen {
		return err
	}
	if err := p.begin(); err != nil {
		return err
	}
	p.run.nameInVDSO(p.block.Address, p.block.Symbol)
	set := p.run.Architecture.Set
	switch {
	case set == isa.ARM && p.block.BytesOnly:
		if len(p.undecided) == execution.MaxBlocks {
			return execution.ErrTooManyBlocks
		}
		p.undecided[p.block.Address] = bytes.Clone(p.block.Code)
		return nil
	case set == isa.ARM && p.block.Narrow:
		set = isa.Thumb
	}
	return p.run.translated(set, p.block.Address, p.block.Code)
}

// decide defines the undecided block that is about to run, if it is one.
func (p *userParser) decide(trace *traceRecord) error {
	code, found := p.undecided[trace.Address]
	if !found {
		return nil
	}
	delete(p.undecided, trace.Address)
	set := isa.ARM
	switch isThumb, isKnown := trace.IsThumb(); {
	case isThumb:
		set = isa.Thumb
	case !isKnown:
		set = p.run.SetOf(trace.Address, code, 0, 0)
	}
	return p.run.translated(set, trace.Address, code)
}
