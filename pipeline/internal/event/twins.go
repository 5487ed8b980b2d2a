package event

// Twins joins the methods that differ only in whether they begin an interrupt, or in how many calls they stand for. Its
// zero value is empty.
type Twins struct {
	joined []MethodID // by method, one more than the id that stands for it
	// first is made at the first interrupt, as most streams have none.
	first map[Method]MethodID
}

// Join returns the first of a method and its twin that it was given.
func (t *Twins) Join(table *Table, id MethodID) MethodID {
	if int(id) >= len(t.joined) || t.joined[id] == 0 {
		t.learn(table, id)
	}
	return t.joined[id] - 1
}

func (t *Twins) learn(table *Table, id MethodID) {
	m := *table.Method(id)
	m.MoreCalls = 0
	if t.first == nil && (m.Interrupt || table.IsSummed) {
		t.first = map[Method]MethodID{}
		for earlier, joined := range t.joined {
			if joined != 0 {
				t.first[*table.Method(MethodID(earlier))] = MethodID(earlier)
			}
		}
	}
	twin := m
	twin.Interrupt = !m.Interrupt
	first, hasTwin := t.first[twin]
	if same, isKnown := t.first[m]; isKnown && table.IsSummed {
		first = same
	} else if !hasTwin {
		first = id
	}
	if t.first != nil {
		t.first[m] = first
	}
	*At(&t.joined, id) = first + 1
}
