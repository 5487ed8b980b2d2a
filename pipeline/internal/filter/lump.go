package filter

import "emutrace/pipeline/internal/event"

// Lump shows all functions of a group as one, named after the group. Calls
// within the group disappear into it.
type Lump struct {
	Next  event.Sink
	Table *event.Table
	Group *Pattern

	members memo[event.MethodID]
	lumps   []event.MethodID // by member, one more than the id that stands for it
	byCalls map[uint64]event.MethodID
	inside  [][]bool // for each thread's open calls, whether they are members
}

// WantsSwitches asks for them on behalf of the next sink.
func (l *Lump) WantsSwitches() bool { return event.WantsSwitches(l.Next) }

func (l *Lump) Write(batch []event.Event) error {
	kept := batch[:0]
	for _, e := range batch {
		if !e.Action.IsCall() {
			kept = append(kept, e)
			continue
		}
		member := l.members.get(e.Method, l.isMember)
		stack := event.At(&l.inside, e.Thread)
		if e.Action != event.Enter {
			*stack = (*stack)[:len(*stack)-1]
		}
		calledByMember := len(*stack) > 0 && (*stack)[len(*stack)-1]
		if e.Action == event.Enter {
			*stack = append(*stack, member)
		}
		if member {
			e.Method = l.lumpOf(e.Method)
		}
		if !member || !calledByMember {
			kept = append(kept, e)
		}
	}
	return l.Next.Write(kept)
}

func (l *Lump) isMember(id event.MethodID) bool { return l.Group.method(l.Table.Method(id)) }

// lumpOf returns one for each count of calls that an entry can stand for.
func (l *Lump) lumpOf(member event.MethodID) event.MethodID {
	lump := event.At(&l.lumps, member)
	if *lump == 0 {
		more := l.Table.Method(member).MoreCalls
		if l.byCalls == nil {
			l.byCalls = map[uint64]event.MethodID{}
		}
		if _, isKnown := l.byCalls[more]; !isKnown {
			l.byCalls[more] = l.addLump(more)
		}
		*lump = l.byCalls[more] + 1
	}
	return *lump - 1
}

func (l *Lump) addLump(moreCalls uint64) event.MethodID {
	m := event.Method{Label: event.Label{Class: "[libs]", Name: l.Group.text}, Kind: event.Native, Library: true}
	if l.Group.text == KernelGroup {
		m = event.Method{Label: event.Label{Class: event.KernelFile, Name: KernelGroup}, Kind: event.Kernel}
	}
	m.MoreCalls = moreCalls
	return l.Table.AddStandIn(m)
}

func (l *Lump) Close() error { return l.Next.Close() }
