package shape

import "emutrace/pipeline/internal/event"

var ruleKernelShared = event.NewRule("the (kernel) thread changes to another thread's kernel frames")

// KernelThread moves all kernel frames to one thread, "(kernel)", and takes
// their time off the clocks of the threads that ran them.
type KernelThread struct {
	table   *event.Table
	out     *event.Emitter
	threads []kernelUse
	kernel  memo[event.MethodID]

	// The kernel thread shows the kernel frames of one thread at a time.
	id        event.ThreadID
	owner     event.ThreadID
	stack     []event.MethodID
	wall, cpu uint64
}

// kernelUse is a thread's open kernel frames, its clock, and how much of that was spent in the kernel.
type kernelUse struct {
	stack      []event.MethodID
	cpu, spent uint64
}

// NewKernelThread returns the filter.
func NewKernelThread(next event.Sink, table *event.Table) *KernelThread {
	k := &KernelThread{table: table, out: event.NewEmitter(next)}
	var err error
	k.id, err = table.AddThread(event.Thread{PID: event.NoPID, Process: event.NoPID, Name: "(kernel)"})
	k.owner = k.id
	k.out.Fail(err)
	return k
}

func (k *KernelThread) Write(batch []event.Event) error {
	for _, e := range batch {
		t := event.At(&k.threads, e.Thread)
		if spent := e.CPU - t.cpu; len(t.stack) > 0 {
			k.adopt(e.Thread, e.Wall-min(spent, e.Wall))
			k.cpu += spent
			t.spent += spent
		}
		t.cpu = e.CPU
		if !k.kernel.get(e.Method, k.isKernel) {
			e.CPU -= t.spent
			*k.out.Add() = e
			continue
		}
		k.adopt(e.Thread, e.Wall)
		if e.Action == event.Enter {
			t.stack = append(t.stack, e.Method)
		} else {
			t.stack = t.stack[:len(t.stack)-1]
		}
		k.emit(e.Method, e.Action, e.Rule)
	}
	return k.out.Err()
}

func (k *KernelThread) isKernel(id event.MethodID) bool {
	return inKernelGroup(k.table.Method(id))
}

// adopt changes the kernel thread's stack to that of a thread, keeping the outer
// frames that they have in common.
func (k *KernelThread) adopt(thread event.ThreadID, wall uint64) {
	k.wall = max(k.wall, wall)
	if k.owner == thread {
		return
	}
	k.owner = thread
	wanted := k.threads[thread].stack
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

func (k *KernelThread) emit(method event.MethodID, action event.Action, rule event.Rule) {
	if action == event.Enter {
		k.stack = append(k.stack, method)
	} else {
		k.stack = k.stack[:len(k.stack)-1]
	}
	*k.out.Add() = event.Event{Wall: k.wall, CPU: k.cpu, Method: method, Thread: k.id, Action: action, Rule: rule}
}

func (k *KernelThread) Close() error { return k.out.Close() }
