package shape

import "emutrace/pipeline/internal/event"

// Lump shows all functions of a group as one, named after the group. Calls
// within the group disappear into it.
type Lump struct {
	Next  event.Sink
	Table *event.Table
	Group *Pattern

	members memo[event.MethodID]
	lump    *event.MethodID
	inside  [][]bool // for each thread's open calls, whether they are members
}

func (l *Lump) Write(batch []event.Event) error {
	kept := batch[:0]
	for _, e := range batch {
		if e.Action == event.Run {
			kept = append(kept, e)
			continue
		}
		member := l.members.get(e.Method, l.isMember)
		if member && l.lump == nil {
			if err := l.addLump(); err != nil {
				return err
			}
		}
		stack := event.At(&l.inside, e.Thread)
		if e.Action != event.Enter {
			*stack = (*stack)[:len(*stack)-1]
		}
		calledByMember := len(*stack) > 0 && (*stack)[len(*stack)-1]
		if e.Action == event.Enter {
			*stack = append(*stack, member)
		}
		if member {
			e.Method = *l.lump
		}
		if !member || !calledByMember {
			kept = append(kept, e)
		}
	}
	return l.Next.Write(kept)
}

func (l *Lump) isMember(id event.MethodID) bool { return l.Group.method(l.Table.Method(id)) }

func (l *Lump) addLump() error {
	m := event.Method{Label: event.Label{Class: "[libs]", Name: l.Group.text}, Kind: event.Native, Library: true}
	if l.Group.text == KernelGroup {
		m = event.Method{Label: event.Label{Class: event.KernelFile, Name: KernelGroup}, Kind: event.Kernel}
	}
	lump, err := l.Table.AddMethod(m)
	l.lump = &lump
	return err
}

func (l *Lump) Close() error { return l.Next.Close() }
