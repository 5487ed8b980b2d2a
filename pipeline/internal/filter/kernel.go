package filter

import (
	"fmt"

	"emutrace/pipeline/internal/event"
)

var ruleKernelShared = event.NewRule("the (kernel) thread changes to another thread's kernel frames")

// KernelThread moves all kernel frames to one thread, "(kernel)", and takes
// their time off the clocks of the threads that ran them. Where cores run
// side by side, frames that would overlap there go to further such threads.
type KernelThread struct {
	table   *event.Table
	out     *event.Emitter
	threads []kernelUse
	kernel  memo[event.MethodID]
	lanes   []*kernelLane
}

// kernelLane is a kernel thread. It shows the kernel frames of one thread at a time.
type kernelLane struct {
	out       *event.Emitter
	id        event.ThreadID
	owner     event.ThreadID
	stack     []event.MethodID
	wall, cpu uint64
}

// kernelUse is a thread's open kernel frames, its clock, and how much of that was spent in the kernel.
type kernelUse struct {
	stack      []event.MethodID
	cpu, spent uint64
	lane       *kernelLane // that shows the open frames
}

// NewKernelThread returns the filter.
func NewKernelThread(next event.Sink, table *event.Table) *KernelThread {
	k := &KernelThread{table: table, out: event.NewEmitter(next)}
	k.addLane("(kernel)")
	return k
}

func (k *KernelThread) addLane(name string) *kernelLane {
	id, err := k.table.AddThread(event.Thread{PID: event.NoPID, Process: event.NoPID, Name: name})
	k.out.Fail(err)
	lane := &kernelLane{out: k.out, id: id, owner: id}
	k.lanes = append(k.lanes, lane)
	return lane
}

// laneAt returns the lane for a thread that enters the kernel at a wall time.
func (k *KernelThread) laneAt(wall uint64) *kernelLane {
	for _, lane := range k.lanes {
		if !k.table.SideBySide || len(lane.stack) == 0 && lane.wall <= wall {
			return lane
		}
	}
	return k.addLane(fmt.Sprintf("(kernel %d)", len(k.lanes)+1))
}

func (k *KernelThread) Write(batch []event.Event) error {
	for _, e := range batch {
		t := event.At(&k.threads, e.Thread)
		if spent := e.CPU - t.cpu; len(t.stack) > 0 {
			t.lane.adopt(e.Thread, t.stack, e.Wall-min(spent, e.Wall))
			t.lane.cpu += spent
			t.spent += spent
		}
		t.cpu = e.CPU
		isKernel := len(t.stack) > 0
		if e.Action != event.Run {
			isKernel = k.kernel.get(e.Method, k.isKernel)
		}
		if !isKernel {
			e.CPU -= t.spent
			*k.out.Add() = e
			continue
		}
		if len(t.stack) == 0 {
			t.lane = k.laneAt(e.Wall)
		}
		t.lane.adopt(e.Thread, t.stack, e.Wall)
		if e.Action == event.Enter {
			t.stack = append(t.stack, e.Method)
		} else if e.Action != event.Run {
			t.stack = t.stack[:len(t.stack)-1]
		}
		t.lane.emit(e.Method, e.Action, e.Rule)
	}
	return k.out.Err()
}

func (k *KernelThread) isKernel(id event.MethodID) bool {
	return inKernelGroup(k.table.Method(id))
}

// adopt changes the kernel thread's stack to that of a thread, keeping the outer
// frames that they have in common.
func (k *kernelLane) adopt(thread event.ThreadID, wanted []event.MethodID, wall uint64) {
	k.wall = max(k.wall, wall)
	if k.owner == thread {
		return
	}
	k.owner = thread
	common := 0
	for common < min(len(wanted), len(k.stack)) && wanted[common] == k.stack[common] {
		common++
	}
	for len(k.stack) > common {
		k.emit(k.stack[len(k.stack)-1], event.Exit, ruleKernelShared)
	}
	for _, method := range wanted[common:] {
		k.emit(method, event.Enter, ruleKernelShared)
	}
}

func (k *kernelLane) emit(method event.MethodID, action event.Action, rule event.Rule) {
	if action == event.Enter {
		k.stack = append(k.stack, method)
	} else if action != event.Run {
		k.stack = k.stack[:len(k.stack)-1]
	}
	*k.out.Add() = event.Event{Wall: k.wall, CPU: k.cpu, Method: method, Thread: k.id, Action: action, Rule: rule}
}

func (k *KernelThread) Close() error { return k.out.Close() }
