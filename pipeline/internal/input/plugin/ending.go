package plugin

import (
	"fmt"
	"maps"
	"slices"
	"syscall"

	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/words"
)

// This file says how a program and its children ended.

// killSignal is the only one that ends a process without a mark, as QEMU catches all others.
const killSignal = "SIGKILL"

// tookSignal ends a process, at the thread that has taken the fatal signal.
func (p *program) tookSignal(t *thread, signal string) {
	t.process.hasExited = true
	p.Note(execution.Note{Kind: execution.Blame, CPU: t.cpu})
	p.Note(execution.Note{Kind: execution.Died, Space: t.process.code.Number, Text: signal})
}

func (p *program) exited(process *process, status uint8) {
	if status != 0 && !process.hasExited && process != p.first {
		p.failed++
	}
	p.Note(execution.Note{Kind: execution.Exited, Space: process.code.Number, Value: uint64(status)})
	process.hasExited = true
}

// end follows the last word of a thread's stream.
func (p *program) end(s *stream) {
	if in := p.processes[s.process.Load()]; in != nil && in.replaces != nil {
		return // the exec has failed
	}
	t := p.threadOf(s)
	p.threads[s.index] = nil
	calls := t.process.code.Architecture.Calls
	isIn := func(numbers ...int) bool { return t.lastMark == markCall && slices.Contains(numbers, t.lastCall) }
	// The stream of a fork that failed has no process.
	hasRun := s.pid.Load() != 0
	switch {
	case t.process.isReplaced:
	case isIn(calls.Execve, calls.Execveat):
		t.process.hasExited = true
		p.noteExec(t.process)
	case hasRun && !isIn(calls.Exit) && !t.process.hasExited:
		t.process.isCutOff = true
		p.Note(execution.Note{Kind: execution.Blame, CPU: t.cpu})
	}
	p.Note(execution.Note{Kind: execution.Exit, CPU: t.cpu})
	p.freeCPUs = append(p.freeCPUs, t.cpu)
}

func (p *program) noteExec(by *process) {
	if by == p.first {
		p.in.Table.Outcome.Qualify(
			ending.Untraced,
			fmt.Sprintf("the program executed %q, which is not traced", by.lastExec),
		)
	} else {
		p.executed = append(p.executed, by.lastExec)
	}
}

// finish notes what has become of the processes. signal has ended the first.
func (p *program) finish(signal syscall.Signal) {
	const fromOutside = 1
	if signal != 0 {
		p.Note(execution.Note{Kind: execution.Died, Space: p.first.code.Number, Text: SignalName(signal), Value: fromOutside})
	}
	for _, number := range slices.Sorted(maps.Keys(p.processes)) {
		if child := p.processes[number]; child != p.first && !child.hasExited && child.isCutOff {
			p.Note(execution.Note{Kind: execution.Died, Space: child.code.Number, Text: killSignal, Value: fromOutside})
		}
	}
	if p.failed > 0 {
		p.in.Table.Outcome.Qualify(ending.FailedChild, children(p.failed)+" exited with a status that is not 0")
	}
	if len(p.executed) > 0 {
		programs := slices.Compact(slices.Sorted(slices.Values(p.executed)))
		p.in.Table.Outcome.Qualify(ending.Untraced, fmt.Sprintf("%s executed another program, which is not traced: %s",
			children(len(p.executed)), words.List(programs)))
	}
}

func children(count int) string {
	if count == 1 {
		return "1 forked process"
	}
	return words.Number(count) + " forked processes"
}
