package event

// EarlyCalls finds the calls that began before tracing did, in a pass ahead of the one that a [Balancer] sees.
// Such a call is an exit that names a method while its thread has no call open.
type EarlyCalls struct{ threads []earlyThread }

type earlyThread struct {
	open  Stack
	early []MethodID // the innermost first
}

// Add takes the next entry or exit. It ignores what is beyond MaxDepth, which the Balancer refuses.
func (c *EarlyCalls) Add(thread ThreadID, method MethodID, action Action) {
	t := At(&c.threads, thread)
	switch {
	case action == Enter:
		if t.open.Len() <= MaxDepth {
			t.open.Push(method)
		}
	case t.open.Len() == 0:
		if method != Innermost && len(t.early) <= MaxDepth {
			t.early = append(t.early, method)
		}
	case method == Innermost:
		t.open.Pop()
	default:
		for depth := t.open.Find(method); depth >= 0 && t.open.Len() > depth; {
			t.open.Pop()
		}
	}
}

// Depth returns how many calls a thread has entered and not left.
func (c *EarlyCalls) Depth(thread ThreadID) int { return At(&c.threads, thread).open.Len() }

// IsOpen reports whether one of those is of a method.
func (c *EarlyCalls) IsOpen(thread ThreadID, m MethodID) bool {
	return At(&c.threads, thread).open.Find(m) >= 0
}

// Of returns a thread's early calls, the innermost first.
func (c *EarlyCalls) Of(thread ThreadID) []MethodID {
	if int(thread) >= len(c.threads) {
		return nil
	}
	return c.threads[thread].early
}
