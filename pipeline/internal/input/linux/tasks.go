package linux

import (
	"fmt"

	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/input"
)

// This file follows the kernel's tasks. It tells the stream of one only once blocks are recorded.

type tasks struct {
	byRecord map[uint64]*task // all but the idle ones
	cores    []*core
	threads  uint32
}

// Task is what the kernel calls one.
type Task struct {
	PID, Process uint32
	Name         string
}

type task struct {
	Task
	thread uint32 // 0 until it is declared
}

type core struct {
	cpu           uint32
	idle, running *task
	isKnown       bool // the stream has been told what it runs
}

func (s *System) core(index int) *core {
	for len(s.cores) <= index {
		idle := &task{Task: Task{Name: fmt.Sprint("swapper/", len(s.cores))}}
		s.cores = append(s.cores, &core{cpu: uint32(len(s.cores) + 1), idle: idle, running: idle})
	}
	return s.cores[index]
}

func (s *System) threadOf(t *task) uint32 {
	if t.thread == 0 {
		s.threads++
		t.thread = s.threads
		s.Note(execution.Note{
			Kind: execution.Declare, Thread: t.thread, Value: uint64(t.PID), Other: uint64(t.Process), Text: t.Name,
		})
	}
	return t.thread
}

// CPU precedes steps of the core with an index, and returns its number in the stream.
func (s *System) CPU(index int) uint32 {
	c := s.core(index)
	if !c.isKnown {
		c.isKnown = true
		s.noteSwitch(c, 0)
	}
	return c.cpu
}

func (s *System) noteSwitch(c *core, lastExits uint64) {
	thread := s.threadOf(c.running)
	s.Note(execution.Note{Kind: execution.Switch, CPU: c.cpu, Space: input.FirstSpace, Thread: thread, Value: lastExits})
}

// Switch gives a core from one task to another, by the addresses of their records.
func (s *System) Switch(index int, from, to uint64, fromHasDied bool) {
	c := s.core(index)
	c.running = s.byRecord[to]
	if c.running == nil {
		c.running = c.idle
	}
	var lastExits uint64
	if fromHasDied {
		delete(s.byRecord, from)
		lastExits = 1
	}
	if c.isKnown {
		s.noteSwitch(c, lastExits)
	}
}

// Fork adds a task that the one on a core has made.
func (s *System) Fork(index int, record uint64, facts Task) {
	child := &task{Task: facts}
	s.byRecord[record] = child
	if c := s.core(index); c.isKnown {
		var isProcess uint64
		if facts.PID == facts.Process {
			isProcess = 1
		}
		thread := s.threadOf(child)
		s.Note(execution.Note{Kind: execution.Clone, CPU: c.cpu, Thread: thread, Value: isProcess})
	}
}

// Rename says what a task is called from now on, perhaps as it executes a program.
func (s *System) Rename(record uint64, facts Task, executes bool) {
	t := s.byRecord[record]
	if t == nil {
		return
	}
	t.Task = facts
	switch {
	case t.thread == 0:
	case executes:
		s.Note(execution.Note{
			Kind: execution.Exec, Thread: t.thread, Space: input.FirstSpace, Value: uint64(t.PID), Text: t.Name,
		})
	default:
		s.Note(execution.Note{Kind: execution.Name, Thread: t.thread, Text: t.Name})
	}
}
