package stack

import (
	"cmp"
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
)

// This file tells when a processor is idle: it sleeps, runs an idle task, or waits in the scheduler. A scheduler is a
// function that has switched tasks. Its wait is nobody's work, so the thread's clock stands still. If it waits on a stack
// that is no task's, it goes on in the thread that its CPU began with.

var byWait = event.NewRule("the scheduler waits")

// scheduler is the waits in such a function.
type scheduler struct{ waits []stretch }

type stretch struct{ start, end uint64 }

func (s stretch) holds(b *Block) bool { return b.Address >= s.start && b.Address < s.end }

func (b *Block) loopsBack() bool { return b.Ending == isa.Branch && b.Target <= b.Address }

// noteScheduler follows a switch of tasks that a block has made.
func (e *Engine) noteScheduler(b *Block) {
	if *event.At(&e.replacesSP, b.ID) && b.IsSingle() {
		e.addScheduler(b.ID)
	}
}

func (e *Engine) addScheduler(function uint32) {
	if e.schedulers[function] == nil {
		e.schedulers[function] = new(scheduler)
		e.markWaits(function)
	}
}

func (e *Engine) blocksOf(function uint32) []*Block {
	return slices.DeleteFunc(slices.Clone(e.blocks), func(b *Block) bool { return b.ID != function })
}

func (e *Engine) markWaits(function uint32) {
	for _, b := range e.blocksOf(function) {
		e.markWait(b)
	}
}

// markWait has the reference path take a scheduler's waits, and the loops that may prove to be some.
func (e *Engine) markWait(b *Block) {
	s := e.schedulers[b.ID]
	if s == nil {
		return
	}
	b.waits = isa.Sleeps(b.set, b.bytes) || slices.ContainsFunc(s.waits, func(w stretch) bool { return w.holds(b) })
	if b.waits || b.loopsBack() {
		b.watch()
	}
}

// noteLap follows a scheduler's branch back. A search for a task runs with interrupts masked, and ends soon.
func (e *Engine) noteLap(from *Block) {
	const longestSearch = 300
	c, loop := e.cpu, stretch{from.Target, from.End()}
	if c.looping != from {
		c.looping = from
		c.laps = 0
	}
	c.laps++
	isIdle := !c.isOnOwnStack && (c.laps == longestSearch || c.laps == 2 && c.hasKernel && c.task == task{})
	if from.hasLooped && !isIdle {
		return
	}
	from.hasLooped = true
	for _, b := range e.blocksOf(from.ID) {
		if loop.holds(b) && (b.Ending >= isa.Return || b.Stack.Replaces) {
			return
		}
		leadsIn := b.Address < loop.start && loop.start-b.End() <= leadIn || b.Holds(loop.start)
		isIdle = isIdle || (loop.holds(b) || leadsIn) && (isa.AdmitsInterrupts(b.set, b.bytes) || b.waits)
	}
	if isIdle {
		s := e.schedulers[from.ID]
		s.waits = append(s.waits, loop)
		e.markWaits(from.ID)
	}
}

// leadIn is how many bytes may lie between the unmasking of interrupts and the loop that waits for one.
const leadIn = 16

// followWait follows a step that enters or leaves a watched block.
func (e *Engine) followWait(from, to *Block) {
	c := e.cpu
	if from.loopsBack() && to.Address == from.Target && from.ID == to.ID && !to.waits && e.schedulers[to.ID] != nil {
		e.noteLap(from)
	}
	if !to.waits {
		return
	}
	t := e.running
	if t.meter.holds(e.sp, e.traits.HandlerFrame) && t.isFiber() || e.sp == 0 {
		t.returnToWait(to)
	} else {
		e.enterScheduler(to, cmp.Or(e.schedulerThread(to), c.own))
	}
}

// schedulerThread returns the thread that has stopped in a block's function and is no task, or nil.
func (e *Engine) schedulerThread(to *Block) *thread {
	return e.findThread(func(t *thread) bool {
		frame := t.waitFrame(to)
		return frame >= 0 && (t == e.cpu.own || frame == 0 && t.meter.holds(e.sp, 0))
	})
}

// jumpToScheduler follows a task that has given up its stack, and reports whether a jump is that.
func (e *Engine) jumpToScheduler(to *Block) bool {
	s := e.schedulers[to.ID]
	if s == nil || !to.Entry || e.running.meter.holds(e.sp, 0) {
		return false
	}
	t := e.schedulerThread(to)
	if t == nil && len(s.waits) == 0 {
		return false
	}
	e.enterScheduler(to, cmp.Or(t, e.cpu.own))
	return true
}

func (e *Engine) enterScheduler(to *Block, t *thread) {
	if t == nil || t != e.running && (t.fiber == nil || !t.fiber.parked) {
		return // another CPU has taken it
	}
	callerSP := e.running.stack.Top().CallerSP
	if t != e.running {
		e.cpu.processSP = 0
	}
	e.switchTask(t)
	e.cpu.isScheduling = true
	if !t.returnToWait(to) {
		if t.firstHandler > 0 {
			t.closeFrom(t.firstHandler, byWait)
		}
		t.push(to, isa.NoAddress, callerSP, 0, Waiting, byWait)
	}
}

// returnToWait ends the handlers that have jumped back to a wait, and reports whether the thread has a frame for that.
func (t *thread) returnToWait(to *Block) bool {
	frame := t.waitFrame(to)
	if frame >= 0 {
		t.closeFrom(frame+1, byWait)
	}
	return frame >= 0
}

// waitFrame returns the index of the frame in which a scheduler runs outside handlers, or -1.
func (t *thread) waitFrame(to *Block) int {
	for i, f := range slices.Backward(t.stack) {
		isInHandler := t.firstHandler > 0 && i >= t.firstHandler
		if f.function == to.ID && (f.Role == Waiting || !isInHandler) {
			return i
		}
	}
	return -1
}

// noteLostHandler precedes an interrupt. If the last has jumped back to the loop that it had interrupted, it has
// ended, and that loop is a scheduler's.
func (e *Engine) noteLostHandler() {
	t := e.running
	held, isInterrupted := t.interruption()
	if !isInterrupted || e.traits.Evidence != ByReplacement || t.pending.ID != held.ID {
		return
	}
	if t.stack.Top().tails > 0 && e.lastSP == held.sp {
		t.closeFrom(t.stack.InnermostBarrier(), byWait)
		e.addScheduler(held.ID)
	}
}

// pause takes some of the time that has just passed off the running thread's clock.
func (e *Engine) pause(time uint64) {
	time = min(time, e.now-e.since)
	e.since += time
	e.idleTime += time
}

// sleep lets time pass in which no CPU runs.
func (e *Engine) sleep(time uint64) {
	e.hasClock = true
	if time > 0 {
		e.saveTurn()
		e.idle(e.now + time)
		e.idleTime += time
		e.sleepTime += time
	}
}

// noteLoad needs all idle time to be known, so it gives none for a processor that has slept with no clock to tell by.
func (e *Engine) noteLoad() {
	if e.traits.Evidence != ByReplacement || e.table.SideBySide || e.hasSlept && !e.hasClock && !e.isTimed {
		return
	}
	idle := e.idleTime
	for _, t := range e.threads {
		if e.table.Thread(t.id).IsIdle() {
			idle += t.now().cpu - t.handlerTime
		}
	}
	if length := e.now - e.start.Time; idle > 0 && idle < length {
		e.table.LoadPercent = 100 * float64(length-idle) / float64(length)
	}
}
