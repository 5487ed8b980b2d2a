package filter

import "emutrace/pipeline/internal/event"

// memo remembers a yes or no for each method or thread, so that the table is
// asked once and not for every event.
type memo[ID event.MethodID | event.ThreadID] struct {
	answers []answer
}

type answer uint8

const (
	unasked answer = iota
	yes
	no
)

func (m *memo[ID]) get(id ID, ask func(ID) bool) bool {
	if int(id) >= len(m.answers) || m.answers[id] == unasked {
		m.learn(id, ask(id))
	}
	return m.answers[id] == yes
}

func (m *memo[ID]) learn(id ID, isYes bool) {
	*event.At(&m.answers, id) = no
	if isYes {
		m.answers[id] = yes
	}
}
