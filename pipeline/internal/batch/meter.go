package batch

import (
	"sync"
)

// meter adds up the progress of jobs, weighed by the size of their inputs.
type meter struct {
	mu          sync.Mutex
	done, total float64
	report      func(float64)
}

// skip takes out work that needs no time, which would spoil the estimate of time left.
func (m *meter) skip(weight float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.total -= weight
}

func (m *meter) part(weight float64) func(done float64) {
	last := 0.0
	return func(done float64) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.done += (done - last) * weight
		last = done
		m.report(m.done / max(m.total, m.done, 1))
	}
}
