package event

// Stack is a thread's open calls, for sources whose exits do not always name
// the innermost. Finding a call takes constant time on average, however deep
// the stack and however many exits match nothing.
type Stack struct {
	calls []MethodID
	// open counts the methods of calls[:counted]. It is filled only on demand.
	open    map[MethodID]int
	counted int
}

// Len returns the number of open calls.
func (s *Stack) Len() int { return len(s.calls) }

// Top returns the innermost call of a stack that is not empty.
func (s *Stack) Top() MethodID { return s.calls[len(s.calls)-1] }

// Push opens a call.
func (s *Stack) Push(m MethodID) { s.calls = append(s.calls, m) }

// Pop closes the innermost call and returns it.
func (s *Stack) Pop() MethodID {
	m := s.Top()
	s.calls = s.calls[:len(s.calls)-1]
	if s.counted > len(s.calls) {
		s.counted--
		s.open[m]--
	}
	return m
}

// Find returns the index of the innermost open call of m, or -1. The caller is
// expected to pop down to it.
func (s *Stack) Find(m MethodID) int {
	i := len(s.calls) - 1
	if i < 0 || s.calls[i] == m {
		return i
	}
	if s.open == nil {
		s.open = map[MethodID]int{}
	}
	for ; s.counted <= i; s.counted++ {
		s.open[s.calls[s.counted]]++
	}
	if s.open[m] == 0 {
		return -1
	}
	for s.calls[i] != m {
		i--
	}
	return i
}
