package stack

import (
	"fmt"
	"slices"
	"strings"

	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/words"
)

// This file says where a program, one of its children or a board met a fatal signal.

// death is the end of a child by a signal.
type death struct{ signal, place string }

// blame notes in which calls a CPU is, and of a process also which thread that is.
func (e *Engine) blame(c *cpu) {
	// A source that must guess at signals does not say how far a block got either.
	place := c.thread.backtrace(!e.start.GuessesSignals)
	if e.start.Guest == execution.Process {
		facts := e.table.Thread(c.thread.id)
		on := fmt.Sprintf("on thread %d of process %d (%s)", facts.PID, facts.Process, c.space.name)
		if place != "" {
			on = "in " + place + ", " + on
		}
		place = on
	}
	if place != "" && e.err() == nil {
		c.space.blamed = append(c.space.blamed, place)
	}
}

func (e *Engine) died(space *Space, signal string, isFromOutside bool) {
	places := space.blamed
	space.blamed = nil
	if space.parent != 0 {
		e.endProcess(space, "died of "+signal)
	}
	if isFromOutside && len(places) > 1 {
		places = nil
	} else if !isFromOutside && e.start.Guest == execution.Process && !e.start.GuessesSignals {
		places = places[max(len(places)-1, 0):] // the others were cut off before
	}
	switch {
	case e.start.Guest == execution.Firmware:
		e.table.Outcome.Died(signal, e.accountOfBoard(signal, places))
	case space.isFirst:
		e.table.Outcome.Died(signal, accountOfProgram(signal, places))
	default:
		e.deaths = append(e.deaths, death{signal, strings.Join(places, "")})
	}
}

func (e *Engine) accountOfBoard(signal string, places []string) string {
	cause := "QEMU died of " + signal
	if signal == "SIGABRT" && e.traits.StacksRegisters {
		cause = "the processor locked up, which QEMU ends with SIGABRT,"
	}
	return cause + " in " + strings.Join(places, "; and on another core in ")
}

const shownDeaths = 3

func accountOfProgram(signal string, places []string) string {
	account := "the program died of " + signal
	if len(places) > 0 {
		account += " " + strings.Join(places[:min(len(places), shownDeaths)], "; or ")
	}
	if len(places) > shownDeaths {
		account += fmt.Sprintf("; or on one of %d more threads", len(places)-shownDeaths)
	}
	return account
}

// noteDeaths leaves out the children that were ended on purpose, with the run.
func (e *Engine) noteDeaths() {
	outcome := &e.table.Outcome
	deaths := slices.DeleteFunc(e.deaths, func(d death) bool { return outcome.WasSent(d.signal) })
	for _, d := range deaths[:min(len(deaths), shownDeaths)] {
		outcome.Infer(ending.KilledChild, strings.TrimSpace("a forked process died of "+d.signal+" "+d.place))
	}
	if len(deaths) > shownDeaths {
		outcome.Infer(
			ending.KilledChild,
			fmt.Sprintf("in all, %s forked processes died of signals", words.Number(len(deaths))),
		)
	}
}
