package eventlog

import (
	"cmp"
	"fmt"
	"strings"

	"emutrace/pipeline/internal/event"
)

// role is what a column holds.
type role int

const (
	timeRole role = iota
	pidRole
	tidRole
	eventRole
	nameRole
	addressRole
	roles
)

// titles has each role's column titles, in groups. A title in an earlier group
// wins, and leaves one in a later group an extra column.
var titles = [roles][]string{
	timeRole: {
		"cycle cycles", "microseconds timeus timeusec usec us instructions instret icount",
		"cyclecount tick ticks", "time timestamp ts clock",
	},
	pidRole:     {"pid", "processid"},
	tidRole:     {"tid threadid", "thread", "threadname task taskid"},
	eventRole:   {"event", "eventtype action", "type kind op"},
	nameRole:    {"name", "function func method symbol functionname methodname"},
	addressRole: {"address", "addr pc"},
}

type meaning struct {
	role role
	rank int
}

var meanings = func() map[string]meaning {
	all := map[string]meaning{}
	for r, groups := range titles {
		for rank, group := range groups {
			for title := range strings.FieldsSeq(group) {
				all[title] = meaning{role(r), rank}
			}
		}
	}
	return all
}()

// plain reduces a title or an event to its letters, so that "Thread ID" is "threadid".
func plain(text []byte) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(" \t\u00a0_-()[]#", r) {
			return -1
		}
		return r
	}, strings.ToLower(strings.ReplaceAll(string(text), "µ", "u")))
}

// columns says which field of a line has each role.
type columns struct {
	at     [roles]int // -1 if none has
	titles [roles]string
	known  int   // how many roles there are
	err    error // why lines with these columns cannot be read
}

func columnsOf(header [][]byte) *columns {
	c := &columns{}
	var rivals [roles]string
	for r := range c.at {
		c.at[r] = -1
	}
	for i, text := range header {
		title := plain(text)
		m, known := meanings[title]
		switch {
		case !known:
		case c.at[m.role] < 0:
			c.known++
			fallthrough
		case m.rank < meanings[c.titles[m.role]].rank:
			c.at[m.role], c.titles[m.role], rivals[m.role] = i, title, ""
		case m.rank == meanings[c.titles[m.role]].rank:
			rivals[m.role] = title
		}
	}
	if c.at[pidRole] >= 0 && meanings[c.titles[tidRole]].rank > 1 {
		c.at[tidRole], c.titles[tidRole], rivals[tidRole] = -1, "", "" // it only describes the pid
	}
	for r, rival := range rivals {
		if rival != "" {
			c.err = fmt.Errorf("both %q and %q could be its %s column; rename one", c.titles[r], rival, canonical(role(r)))
		}
	}
	c.err = cmp.Or(c.err, c.need(timeRole), c.need(eventRole))
	return c
}

func canonical(r role) string { return strings.Fields(titles[r][0])[0] }

func (c *columns) need(r role) error {
	if c.at[r] >= 0 {
		return nil
	}
	return fmt.Errorf("there is no %s column; an event log has cycle (or microseconds), pid, event, and name or address", canonical(r))
}

func (c *columns) unit() event.Unit {
	switch c.titles[timeRole] {
	case "microseconds", "timeus", "timeusec", "usec", "us":
		return event.Microseconds
	case "instructions", "instret", "icount":
		return event.Instructions
	}
	return event.Cycles
}

// naming is the action of an event that gives its thread a name.
const naming = event.Unwind + 1

var actions = func() map[string]event.Action {
	all := map[string]event.Action{}
	for action, words := range [...]string{
		event.Enter:  "enter entry call begin start in push >",
		event.Exit:   "exit return ret leave end out pop <",
		event.Unwind: "unwind unroll throw exception",
		naming:       "thread threadname",
	} {
		for word := range strings.FieldsSeq(words) {
			all[word] = event.Action(action)
		}
	}
	return all
}()
