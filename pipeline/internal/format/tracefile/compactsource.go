package tracefile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"emutrace/dmtrace"
	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/event"
)

// compactClocks turns the times of a compact file into microseconds, which is what version 3 has.
type compactClocks struct {
	origin    uint64 // of a record's time
	time, cpu event.Rate
	doubt     string // a warning, if the file does not say all of this
}

var (
	fromMicroseconds = event.Rate{Cycles: 1, Per: 1}
	fromNanoseconds  = event.Rate{Cycles: nanosecondsPerMicrosecond, Per: 1}
)

// InspectCompact returns a compact file's version, and how many records can be read.
func InspectCompact(file io.Reader) (version string, count uint64, err error) {
	c, err := newCompactReader(file)
	if err != nil {
		return "", 0, err
	}
	for err == nil { // reading the calls meets any damage again
		var records []compactRecord
		records, err = c.next()
		count += uint64(len(records))
	}
	layout := "B"
	if c.isLayoutC() {
		layout = "C"
	}
	return fmt.Sprintf("%d, compact layout %s", c.header.Version, layout), count, nil
}

// readCompactSource reads the whole file, as its names may come anywhere and its clocks are told last.
func readCompactSource(file io.Reader) (Source, error) {
	c, err := newCompactReader(file)
	if err != nil {
		return Source{}, err
	}
	var s Source
	var lastTime, lastCPU uint64
	for err == nil {
		var records []compactRecord
		records, err = c.next()
		for _, r := range records {
			s.early.Add(event.ThreadID(r.thread), event.MethodID(r.method), r.action)
			lastTime, lastCPU = max(lastTime, r.time), max(lastCPU, r.cpu)
		}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, dmtrace.ErrCutShort) {
		err = nil
	}
	s.compact = c.clocks(lastTime, lastCPU)
	s.lacksSummary = !c.hasSummary
	s.Header = c.header
	s.Header.Start = time.UnixMicro(int64(s.compact.cpu.Ticks(c.start))).UTC()
	s.Key = c.plainKey(s.compact)
	methods, originsErr := Methods(&s.Key)
	s.Methods = methods
	return s, cmp.Or(originsErr, markCorrupt(err))
}

func (c *compactReader) hasOnlyThreadTime() bool {
	return !c.header.TwoClocks && (c.key.Option("clock") == "thread-cpu" || c.ticks == 1)
}

// clocks is given the greatest times of the file.
func (c *compactReader) clocks(lastTime, lastCPU uint64) *compactClocks {
	// No thread runs for longer than the trace lasts, so such a lead means that the two units differ.
	const impossibleLead = 10
	clocks := &compactClocks{time: fromNanoseconds, cpu: fromNanoseconds}
	switch {
	case c.isLayoutC() && c.hasOnlyThreadTime():
	case c.isLayoutC():
		clocks.origin = c.startTicks
		clocks.time = event.Rate{Cycles: c.ticks, Per: 1e6}
		if !c.hasSummary && !c.header.TwoClocks {
			clocks.doubt = "with no summary, the file's only clock is taken for wall time"
		}
	case c.key.Option("elapsed-time-nsec") == "" && c.key.Option("elapsed-time-usec") != "":
		clocks.time, clocks.cpu = fromMicroseconds, fromMicroseconds
	case lastCPU/impossibleLead > lastTime:
		clocks.time = fromMicroseconds
		clocks.doubt = "thread time is far above wall time, so wall times are taken for microseconds, " +
			"which some versions of ART label as nanoseconds"
	case c.key.Option("elapsed-time-nsec") == "":
		clocks.doubt = "no summary gives the unit of time, so nanoseconds are assumed; " +
			"if ART is from before March 2025, real times are 1,000 times those shown"
		if !c.header.TwoClocks && !c.hasSummary {
			clocks.doubt += "; the file's only clock is taken for wall time"
		}
	}
	return clocks
}

// plainKey returns the key that a file of version 3 would have.
func (c *compactReader) plainKey(clocks *compactClocks) dmtrace.Key {
	key := c.key
	key.Options = nil
	add := func(name, value string) { key.Options = append(key.Options, dmtrace.Option{Name: name, Value: value}) }
	switch {
	case c.header.TwoClocks:
		add("clock", "dual")
	case c.hasOnlyThreadTime():
		add("clock", "thread-cpu")
	default:
		add("clock", "wall")
	}
	if elapsed, err := strconv.ParseUint(c.key.Option("elapsed-time-nsec"), 10, 64); err == nil {
		rate := clocks.time
		if c.isLayoutC() {
			rate = fromNanoseconds
		}
		add("elapsed-time-usec", strconv.FormatUint(rate.Ticks(elapsed), 10))
	}
	for _, name := range []string{"elapsed-time-usec", overflowKey, recordsKey, "pid"} {
		if value := c.key.Option(name); value != "" {
			add(name, value)
		}
	}
	return key
}

// readCompact returns the error that ends the reading, which is io.EOF for a whole file.
func (r *reading) readCompact(file io.Reader, out *event.Balancer) error {
	c, err := newCompactReader(file)
	if r.compact.doubt != "" {
		r.table.Outcome.Qualify(ending.Guessed, r.compact.doubt)
	}
	for err == nil {
		var records []compactRecord
		records, err = c.next()
		for i := range records {
			if err := r.addCompact(&records[i], out); err != nil {
				return err
			}
		}
	}
	for id := range r.methodIDs {
		if line, known := r.lines[id]; known && isUndeclared(r.Key.Methods[line]) {
			r.undeclared++
		}
	}
	return err
}

func isUndeclared(line dmtrace.Method) bool {
	return line.Class == unknown && strings.HasPrefix(line.Name, "0x")
}

func (r *reading) addCompact(record *compactRecord, out *event.Balancer) (err error) {
	const latest = 1 << 62
	t := r.threads[record.thread]
	if t == nil {
		return errors.New("the file has changed while it was read")
	}
	clocks := r.compact
	now := min(clocks.time.Ticks(max(record.time, clocks.origin)-clocks.origin), latest)
	if !t.begun {
		t.first, t.time = now, now
	}
	now = max(now, t.time)
	e := event.Event{Thread: t.id, Action: record.action, Method: event.Innermost, Wall: now}
	switch r.table.Clocks {
	case event.WallOnly:
		e.CPU = now - t.first
	case event.ThreadOnly:
		r.now = min(r.now+now-t.time, latest)
		e.Wall, e.CPU = r.now, now
	default:
		e.CPU = min(clocks.cpu.Ticks(record.cpu), latest)
	}
	t.time = now
	if record.method != innermost {
		e.Method, err = r.methodID(record.method)
	}
	if err != nil {
		return err
	}
	return r.add(&e, record.thread, out)
}
