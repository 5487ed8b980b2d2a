package process

import (
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/stack"
)

// This file has the rules of Go's runtime. It moves stacks while they are parked, so a goroutine is known by
// its label and not by its stack pointer. The scheduler runs on the thread's own stack.

var (
	byScheduler     = event.NewRule("Go's scheduler takes or leaves the thread")
	byGoroutineExit = event.NewRule("the goroutine exits")
	byPreemption    = event.NewRule("Go's runtime interrupts the goroutine")
)

// role is what a block's branch means to Go's runtime.
type role uint8

const (
	ordinary role = iota
	entersScheduler
	entersGoroutine
	leavesWrapper
	endsPreemption
)

// goName drops the mark of the assembly calling convention.
func goName(symbol string) string { return strings.TrimSuffix(symbol, ".abi0") }

// isInjectedByGo is true of the functions that Go's signal handler makes the interrupted code call.
func isInjectedByGo(symbol string) bool {
	return goName(symbol) == "runtime.asyncPreempt" || strings.HasPrefix(symbol, "runtime.sigpanic")
}

func roleOf(symbol string, c *isa.Code) role {
	leaves := c.Ending == isa.Return || c.Ending == isa.Jump || c.Ending == isa.Branch && c.Target == isa.NoAddress
	switch name := goName(symbol); {
	case c.Ending == isa.Call && (name == "runtime.mcall" || name == "runtime.morestack"):
		return entersScheduler
	case leaves && (name == "gogo" || name == "runtime.gogo"):
		return entersGoroutine
	case leaves && name == "runtime.asyncPreempt":
		return endsPreemption
	case c.Ending == isa.Call && strings.Contains(name, ".gowrap"):
		return leavesWrapper
	}
	return ordinary
}

func followGo(s *stack.Step) stack.Verdict {
	switch roleOf(s.From.Name, &s.From.Code) {
	case entersScheduler:
		// ARM calls a helper on the way, to store the label for C code.
		if to := goName(s.To.Name); !s.IsOwnStack && to != "runtime.save_g" && to != "setg" {
			return stack.Verdict{
				EndsStack: to == "runtime.goexit0", ClosingRule: byGoroutineExit, Stack: stack.OwnStack,
				Entry: stack.AsFrame, Role: stack.Called, Rule: byScheduler,
			}
		}
	case entersGoroutine:
		return stack.Verdict{Stack: stack.LabelledStack, ClosingRule: byScheduler}
	case leavesWrapper:
		return stack.Verdict{NamesStack: len(s.Frames) == 1 && !strings.HasPrefix(s.To.Name, "runtime.morestack")}
	}
	return stack.Verdict{}
}

// preempt enters a function that the signal handler has injected. A goroutine can be preempted before its first
// block since the scheduler's jump. Only its label is known then, so the jump stays pending on the goroutine's stack.
func preempt(s *stack.Step) stack.Verdict {
	v := stack.Verdict{Entry: stack.AsHandler, Role: stack.Called, Rule: byPreemption}
	if roleOf(s.From.Name, &s.From.Code) == entersGoroutine {
		v.Stack = stack.LabelledStack
		v.CarriesBranch = true
		v.ClosingRule = byScheduler
	}
	return v
}
