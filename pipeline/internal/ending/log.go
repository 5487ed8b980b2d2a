package ending

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
)

// Log gathers what is seen of a run's end, in any order and from any goroutine. Its zero value is a run that finished.
type Log struct {
	mu sync.Mutex
	// stored is what a file of calls has said, with what the engine has found out since.
	stored Ending
	facts  Facts
}

// Facts is what a source and a recorder have seen of a run's end. A stored run keeps them, and not what follows
// from its stacks, as later symbols may change that.
type Facts struct {
	Status  int      `json:"status,omitempty"`
	Stop    string   `json:"stop,omitempty"`
	Sent    []string `json:"sent,omitempty"` // the signals by which the run was stopped
	Signal  string   `json:"signal,omitempty"`
	Death   string   `json:"death,omitempty"`
	Cuts    []string `json:"cuts,omitempty"`
	Caveats []Caveat `json:"caveats,omitempty"`
}

// Facts returns those that have been noted so far.
func (l *Log) Facts() Facts {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.facts
}

// Add notes the facts of a stored run.
func (l *Log) Add(f Facts) {
	l.Exited(f.Status)
	l.Stopped(f.Stop, f.Sent...)
	l.Died(f.Signal, f.Death)
	for _, reason := range f.Cuts {
		l.Cut(reason)
	}
	for _, caveat := range f.Caveats {
		l.Qualify(caveat.Kind, caveat.Text)
	}
}

// Exited notes the program's exit status.
func (l *Log) Exited(status int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.facts.Status = status
}

// Stopped notes that the run was ended on purpose. To die of one of the signals that were sent for that is no crash.
// The first reason counts.
func (l *Log) Stopped(reason string, signals ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.facts.Stop = cmp.Or(l.facts.Stop, reason)
	l.facts.Sent = append(l.facts.Sent, signals...)
}

// IsStopped reports whether the run has been ended on purpose.
func (l *Log) IsStopped() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.facts.Stop != ""
}

// WasSent reports whether the run was stopped by a signal.
func (l *Log) WasSent(signal string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Contains(l.facts.Sent, signal)
}

// Died notes the signal that ended the program, with an account of where it met it. The first account counts, as
// it comes from the source, which saw the stacks.
func (l *Log) Died(signal, account string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.facts.Signal == "" {
		l.facts.Signal = signal
		l.facts.Death = account
	}
}

// Cut notes why the input lacks a part of the run.
func (l *Log) Cut(reason string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.facts.Cuts = append(l.facts.Cuts, reason)
}

// Qualify adds a caveat, once.
func (l *Log) Qualify(kind CaveatKind, text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if caveat := (Caveat{kind, text}); !slices.Contains(l.facts.Caveats, caveat) {
		l.facts.Caveats = append(l.facts.Caveats, caveat)
	}
}

// Infer is Qualify for a caveat that follows from the stacks.
func (l *Log) Infer(kind CaveatKind, text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stored = l.stored.With(Caveat{kind, text})
}

// EndedIn notes functions whose calls were open at the end.
func (l *Log) EndedIn(functions ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stored.Open = append(l.stored.Open, functions...)
}

// Ending decides how the run ended, by what is known so far.
func (l *Log) Ending() Ending {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.stored
	e.How = cmp.Or(e.How, Finished)
	for _, caveat := range l.facts.Caveats {
		e = e.With(caveat)
	}
	e.Open = slices.Compact(slices.Sorted(slices.Values(e.Open)))
	if l.facts.Stop != "" {
		e.add(Stopped, l.facts.Stop)
	}
	if l.facts.Status != 0 {
		e.Status = l.facts.Status
		e.add(Failed, fmt.Sprint("the program failed with status ", l.facts.Status))
	}
	if l.facts.Signal != "" && !slices.Contains(l.facts.Sent, l.facts.Signal) {
		e.Signal = l.facts.Signal
		e.add(Died, l.facts.Death)
	}
	for _, reason := range l.facts.Cuts {
		e.add(Cut, reason)
	}
	return e
}
