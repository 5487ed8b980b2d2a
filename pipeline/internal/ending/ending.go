// Package ending says how a run ended, and what else qualifies its figures. Sources and recorders tell a [Log]
// what they saw, and only that decides. Outputs store the result as notes, from which readers restore it.
package ending

import (
	"slices"
	"strings"
)

// How is the way in which a run ended.
type How string

// The ways to end.
const (
	Finished How = "finished"
	Failed   How = "failed"  // with a status that is not 0
	Stopped  How = "stopped" // by the user, or at a limit
	Died     How = "died"    // of a signal
	Cut      How = "cut"     // the input is cut short or damaged, so the real end is not known
)

// byGravity lists the ways to end, the least grave first. Of several that apply, the gravest counts.
var byGravity = []How{Finished, Failed, Stopped, Died, Cut}

// Ending is how a run ended, with the facts that qualify its figures.
type Ending struct {
	How     How      `json:"how"`
	Status  int      `json:"status,omitempty"` // that the program exited with
	Signal  string   `json:"signal,omitempty"` // that it died of, such as "SIGSEGV"
	Reason  string   `json:"reason,omitempty"` // in words; "" if it finished
	Caveats []Caveat `json:"caveats,omitempty"`
	// Open names the functions that it ended in, for an input whose end has no mark of its own.
	Open []string `json:"open,omitempty"`
}

// Caveat is one fact that qualifies the figures.
type Caveat struct {
	Kind CaveatKind `json:"kind"`
	Text string     `json:"text"`
}

// CaveatKind says what a caveat means for the figures.
type CaveatKind string

// The kinds of caveat.
const (
	KilledChild  CaveatKind = "killed-child"  // a child process did not finish its work
	FailedChild  CaveatKind = "failed-child"  // a child process exited with a status that is not 0
	Untraced     CaveatKind = "untraced"      // some of the work is not in the trace
	OpenCalls    CaveatKind = "open-calls"    // a log ends inside calls, so it may be cut
	Guessed      CaveatKind = "guessed"       // some stacks, names or times rest on guesses
	ClockRestart CaveatKind = "clock-restart" // the input's clock went back, and was carried on
	InlinedCalls CaveatKind = "inlined-calls" // the counts of inlined calls are estimates
)

// EstimatedInlinedCalls is the caveat of every output that counts inlined calls.
var EstimatedInlinedCalls = Caveat{InlinedCalls,
	"counts of inlined calls are estimates, as the optimiser mixes their code with their callers'"}

// Find returns the first caveat of some kinds, or nil.
func (e Ending) Find(kinds ...CaveatKind) *Caveat {
	for i, caveat := range e.Caveats {
		if slices.Contains(kinds, caveat.Kind) {
			return &e.Caveats[i]
		}
	}
	return nil
}

// With returns the ending with one more caveat, unless it has that one.
func (e Ending) With(caveat Caveat) Ending {
	if !slices.Contains(e.Caveats, caveat) {
		e.Caveats = append(slices.Clip(e.Caveats), caveat)
	}
	return e
}

func (e Ending) isCutShort() bool { return e.How == Died || e.How == Cut }

// Partial returns why the trace lacks a part of the run's work, or "" if it has all.
func (e Ending) Partial() string {
	var reasons []string
	if e.isCutShort() {
		reasons = append(reasons, e.Reason)
	}
	for _, caveat := range e.Caveats {
		if caveat.Kind == KilledChild || caveat.Kind == Untraced {
			reasons = append(reasons, caveat.Text)
		}
	}
	return strings.Join(reasons, "; ")
}

// Headline says how the run ended, or is "" if it finished.
func (e Ending) Headline() string {
	if e.isCutShort() {
		return "the trace is partial: " + e.Reason
	}
	return e.Reason
}

// Sentences returns the headline and the caveats, for people to read. A plain finish has none.
func (e Ending) Sentences() []string {
	var sentences []string
	if e.Headline() != "" {
		sentences = append(sentences, e.Headline())
	}
	for _, caveat := range e.Caveats {
		sentences = append(sentences, caveat.Text)
	}
	return sentences
}

// add notes one more way in which the run ended.
func (e *Ending) add(how How, reason string) {
	if slices.Index(byGravity, how) > slices.Index(byGravity, e.How) {
		e.How = how
	}
	switch {
	case e.Reason == "":
		e.Reason = reason
	case !strings.Contains(e.Reason, reason):
		e.Reason += "; " + reason
	}
}
