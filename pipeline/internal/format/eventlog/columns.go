package eventlog

import (
	"cmp"
	"fmt"
	"slices"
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
	threadTimeRole
	roles
)

func (r role) String() string { return titles[r][0][0] }

// row is the fields of a line, by role.
type row [roles][]byte

var (
	microsecondTitles = []string{"microseconds", "timeus", "timeusec", "usec", "us"}
	nanosecondTitles  = []string{"nanoseconds", "timens", "timensec", "nsec", "ns"}
	instructionTitles = []string{"instructions", "instret", "icount"}
)

// titles has each role's column titles, in groups. A title in an earlier group
// wins, and leaves one in a later group an extra column.
var titles = [roles][][]string{
	timeRole: {
		{"cycle", "cycles"}, slices.Concat(microsecondTitles, nanosecondTitles, instructionTitles),
		{"cyclecount", "tick", "ticks"}, {"time", "timestamp", "ts", "clock"},
	},
	pidRole:        {{"pid"}, {"processid"}},
	tidRole:        {{"tid", "threadid"}, {"thread"}, taskTitles},
	eventRole:      {{"event"}, {"eventtype", "action"}, {"type", "kind", "op"}},
	nameRole:       {{"name"}, {"function", "func", "method", "symbol", "functionname", "methodname"}},
	addressRole:    {{"address"}, {"addr", "pc"}},
	threadTimeRole: {{"threadtime"}},
}

// taskTitles only describe the pid, if there is one.
var taskTitles = []string{"threadname", "task", "taskid"}

var punctuation = strings.NewReplacer(
	"µ", "u", " ", "", "\t", "", "\u00a0", "", "_", "", "-", "", "(", "", ")", "", "[", "", "]", "", "#", "")

// plain reduces a title or an event to its letters, so that "Thread ID" is "threadid".
func plain(text []byte) string { return strings.ToLower(punctuation.Replace(string(text))) }

// columns says which field of a line has each role.
type columns struct {
	at     [roles]int // -1 if none has
	titles [roles]string
	known  int   // how many roles there are
	err    error // why lines with these columns cannot be read
}

func columnsOf(header [][]byte) *columns {
	c := &columns{}
	given := make([]string, len(header))
	for i, title := range header {
		given[i] = plain(title)
	}
	for r, groups := range titles {
		c.at[r] = -1
		for _, group := range groups {
			inGroup := func(title string) bool { return slices.Contains(group, title) }
			i := slices.IndexFunc(given, inGroup)
			if i < 0 {
				continue
			}
			c.known++
			if slices.Contains(taskTitles, given[i]) && c.at[pidRole] >= 0 {
				break
			}
			c.at[r], c.titles[r] = i, given[i]
			if j := slices.IndexFunc(given[i+1:], inGroup); j >= 0 {
				c.err = fmt.Errorf("both %q and %q could be its %s column; rename one", given[i], given[i+1+j], role(r))
			}
			break
		}
	}
	c.err = cmp.Or(c.err, c.need(timeRole), c.need(eventRole))
	return c
}

func (c *columns) need(r role) error {
	if c.at[r] >= 0 {
		return nil
	}
	return fmt.Errorf("there is no %s column; "+
		"an event log has cycle (or microseconds), pid, event, and name or address", r)
}

func (c *columns) unit() event.Unit {
	switch {
	case slices.Contains(microsecondTitles, c.titles[timeRole]):
		return event.Microseconds
	case slices.Contains(nanosecondTitles, c.titles[timeRole]):
		return event.Nanoseconds
	case slices.Contains(instructionTitles, c.titles[timeRole]):
		return event.Instructions
	}
	return event.Cycles
}
