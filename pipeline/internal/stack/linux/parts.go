package linux

import (
	"regexp"
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/isa"
)

// This file knows the kernel's code by its names.

// part is what a block does for the rules.
type part uint8

const (
	ordinary part = iota
	thunk         // it only passes a branch on
	inVectors
	deliversSignal
	endsSignal
	panics

	// An entry may have any of the marks that follow it.
	entry     part = 1 << 4
	interrupt part = 1 << 5
	narrow    part = 1 << 6 // from a 32-bit program
)

func (p part) isEntry() bool { return p&entry != 0 }

func partOf(set isa.Set, at event.Location, b *execution.Block) part {
	switch name := at.Name; {
	case !at.IsEntry():
	case name == "signal_setup_done":
		return deliversSignal
	case strings.HasSuffix(name, "sys_rt_sigreturn"):
		return endsSignal
	case name == "panic":
		return panics
	}
	if set == isa.X86 {
		return partOfX86(at, b)
	}
	return partOfAArch64(at, b)
}

var (
	x86Thunk       = regexp.MustCompile(`^(__x86_indirect_|__SCT__)|(_safe_ret|untrain_ret)$`)
	x86Interrupt   = regexp.MustCompile(`^(asm_sysvec_|asm_exc_nmi$)`)
	x86Entry       = regexp.MustCompile(`^(asm_exc_|entry_SYSCALL_64$)`)
	x86NarrowEntry = regexp.MustCompile(`^(entry_(SYSCALL|SYSENTER|INT80)_compat|asm_int80_emulation)$`)
)

func isReturnThunk(name string) bool { return strings.HasSuffix(name, "return_thunk") }

func partOfX86(at event.Location, b *execution.Block) part {
	switch name := at.Name; {
	case x86Thunk.MatchString(name) || isReturnThunk(name):
		return thunk
	case name == "" && at.File == event.KernelFile && b.Ending == isa.Branch:
		return thunk // until it is patched, a function tests the processor's features in a section of its own
	case name == "irq_entries_start" || name == "spurious_entries_start":
		return entry | interrupt
	case name == "early_idt_handler_array":
		return entry
	case !at.IsEntry():
		return ordinary
	case x86Interrupt.MatchString(name):
		return entry | interrupt
	case x86Entry.MatchString(name):
		return entry
	case x86NarrowEntry.MatchString(name):
		return entry | narrow
	}
	return ordinary
}

// partOfAArch64 goes by the place in a table of vectors. That has four for the kernel on each of its stack pointers,
// four for programs and four for 32-bit ones. Of each four, the second and third are interrupts.
func partOfAArch64(at event.Location, b *execution.Block) part {
	const slotBytes, slots, firstNarrow = 128, 16, 12
	const veneerEnd = "\x00\x02\x1f\xd6" // br x16
	slot := b.Address / slotBytes % slots
	isSlot := b.Address%slotBytes == 0
	found := entry
	switch at.Name {
	case "vectors", "tramp_vectors", "__bp_harden_el1_vectors":
		if !isSlot {
			return inVectors
		}
	case "":
		if b.Instructions <= 4 && strings.HasSuffix(string(b.Bytes), veneerEnd) {
			return thunk
		}
		return ordinary
	default:
		return ordinary
	}
	if slot%4 == 1 || slot%4 == 2 {
		found |= interrupt
	}
	if slot >= firstNarrow {
		found |= narrow
	}
	return found
}
