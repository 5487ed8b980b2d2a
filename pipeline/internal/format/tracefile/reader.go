package tracefile

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"net/url"
	"strconv"
	"strings"

	"emutrace/dmtrace"
	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/words"
)

// Recognize reports whether a file starts as a .trace file, or half of one, does.
func Recognize(head []byte) bool {
	isData := bytes.HasPrefix(head, []byte("SLOW")) && len(head) > 5 && head[5] == 0
	return isData || bytes.HasPrefix(head, []byte("*version"))
}

// Source is a .trace file whose key has been read.
type Source struct {
	Key     dmtrace.Key
	Header  dmtrace.Header
	Methods []event.Method // for each line of the key
	// Forgive, if set, is given the damage that ends the records. If it returns nil, the calls before are kept.
	Forgive func(error) error

	early        event.EarlyCalls // by the file's own ids
	compact      *compactClocks   // nil for versions 1 to 3
	lacksSummary bool
}

// ReadSource reads a file's key, and looks for calls that have only an exit. If a streaming file is corrupt,
// the error is a [diag.Damage], and the Source has the names that came before.
func ReadSource(file io.Reader) (Source, error) { return readSource(file, true) }

// ReadNames is [ReadSource] for a caller that will not read the calls. It stops after a leading key.
func ReadNames(file io.Reader) (Source, error) { return readSource(file, false) }

func readSource(file io.Reader, wantsCalls bool) (Source, error) {
	in := bufio.NewReader(file)
	head, err := in.Peek(len("*version\n4\n"))
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return Source{}, err
	case StartsAsLayoutA(head):
		return Source{}, ErrLayoutA
	case IsCompact(head):
		return readCompactSource(in)
	}
	records, err := dmtrace.NewReader(in)
	if err != nil {
		return Source{}, markCorrupt(err)
	}
	s := Source{Header: records.Header}
	// Files from emutrace have an entry for each exit.
	if s.Header.Streaming || wantsCalls && records.Key.Option(unitKey) == "" {
		err = s.findEarlyCalls(records)
	}
	// Where the key comes first, it is whole, and reading the calls meets any damage again.
	if !s.Header.Streaming || errors.Is(err, io.EOF) || errors.Is(err, dmtrace.ErrCutShort) {
		err = nil
	}
	s.Key = records.Key
	s.lacksSummary = s.Header.Streaming && s.Key.Option("clock") == ""
	methods, originsErr := Methods(&s.Key)
	s.Methods = methods
	return s, cmp.Or(originsErr, markCorrupt(err))
}

func (s *Source) findEarlyCalls(records *dmtrace.Reader) error {
	for {
		record, err := records.Read()
		if err != nil {
			return err
		}
		s.early.Add(event.ThreadID(record.Thread), event.MethodID(record.Method), event.Action(record.Action))
	}
}

// markCorrupt makes damage of a corrupt record, and returns other errors as they are.
func markCorrupt(err error) error {
	if _, isCorrupt := errors.AsType[dmtrace.CorruptError](err); isCorrupt {
		return diag.Damaged(err)
	}
	return err
}

type reading struct {
	Source
	table          *event.Table
	methodIDs      map[uint32]event.MethodID
	lines          map[uint32]int
	threads        []*threadClock // by id in the file
	undeclared     int
	entries, exits uint64

	tickLength float64
	wallOrigin uint64
	now        uint64 // the running sum of thread time
}

// threadClock follows a thread's 32-bit times across their wrapping.
type threadClock struct {
	id                event.ThreadID
	started, begun    bool
	time, wall, first uint64
}

// unwrap extends a 32-bit time to 64 bits, given the time before it.
func unwrap(last uint64, next uint32) uint64 {
	if last < 1<<31 && uint64(next) >= last {
		return uint64(next)
	}
	// A small step back is a clock's jitter, and a huge one its wrap.
	if step := next - uint32(last); step < 1<<32-1<<24 {
		return last + uint64(step)
	}
	return last
}

// Read writes the file's calls to sink, and closes it.
func (s Source) Read(file io.Reader, table *event.Table, sink event.Sink) error {
	r := &reading{
		Source: s, table: table, threads: make([]*threadClock, 1<<16),
		methodIDs: map[uint32]event.MethodID{}, lines: map[uint32]int{},
	}
	if err := r.begin(s.Header); err != nil {
		return err
	}
	s.RestoreEnding(table)
	out := event.NewBalancer(table, sink)
	read := r.readRecords
	if s.compact != nil {
		read = r.readCompact
	}
	err := markCorrupt(read(file, out))
	switch {
	case errors.Is(err, io.EOF):
	case errors.Is(err, dmtrace.ErrCutShort) && s.Key.Option(recordsKey) == strconv.FormatUint(r.entries+r.exits, 10):
		// Every record is there, and a tool has added something such as a line end.
	case errors.Is(err, dmtrace.ErrCutShort):
		table.WarnOfDamage("the file is "+err.Error(), "the calls before that are kept")
	case s.Forgive == nil || !diag.IsDamage(err):
		return err
	default:
		if err := s.Forgive(err); err != nil {
			return err
		}
	}
	if r.undeclared > 0 {
		table.Warn("the file's own table lacks " + words.Count(r.undeclared, "function") + ", which are shown by id")
	}
	if err := r.restoreStackUse(); err != nil {
		return err
	}
	s.markIfShort(table, r.entries, r.exits)
	return out.Close(table.LeastEnd)
}

// readRecords returns the error that ends the reading, which is io.EOF for a whole file.
func (r *reading) readRecords(file io.Reader, out *event.Balancer) error {
	records, err := dmtrace.NewReader(file)
	if err != nil {
		return err
	}
	var e event.Event
	for {
		record, err := records.Read()
		if err != nil {
			return err
		}
		if err := r.translate(&record, &e); err != nil {
			return err
		}
		if r.entries+r.exits == 0 && r.Key.Option(unitKey) != "" {
			r.table.Start = e.Wall
		}
		if err := r.add(&e, record.Thread, out); err != nil {
			return err
		}
	}
}

// add passes an event on. A thread's first comes after the entries of the calls that began before tracing did.
func (r *reading) add(e *event.Event, fileThread uint16, out *event.Balancer) error {
	if e.Action == event.Enter {
		r.entries++
	} else {
		r.exits++
	}
	if t := r.threads[fileThread]; !t.begun {
		t.begun = true
		var early []event.MethodID
		for _, fileID := range r.early.Of(event.ThreadID(fileThread)) {
			id, err := r.methodID(uint32(fileID))
			if err != nil {
				return err
			}
			early = append(early, id)
		}
		if err := out.Begin(*e, early); err != nil {
			return err
		}
	}
	return out.Add(e)
}

func (r *reading) begin(header dmtrace.Header) error {
	key := &r.Key
	timing := event.Timing{Unit: event.Microseconds, Date: header.Start, SideBySide: key.Option(sideBySideKey) == "true"}
	if load, _ := strconv.ParseFloat(key.Option(loadKey), 64); load > 0 && load <= 100 {
		timing.LoadPercent = load
	}
	if unit := event.Unit(key.Option(unitKey)); unit.IsWork() || unit.IsTime() {
		timing.Unit = unit
	} else if unit == "" && header.Emulated && key.Option(tickKey(event.Microseconds)) == "" {
		timing.Unit = event.Cycles
	}
	switch clock := key.Option("clock"); {
	case key.Option(event.ClockKey) == event.ThreadClock:
		timing.Clocks = event.ThreadOnly
	case header.TwoClocks:
	case clock == "wall" || clock == "global":
		timing.Clocks = event.WallOnly
	default:
		timing.Clocks = event.ThreadOnly
	}
	var err error
	r.tickLength, err = strconv.ParseFloat(cmp.Or(key.Option(tickKey(timing.Unit)), "1"), 64)
	if err != nil || !(r.tickLength > 0 && r.tickLength <= 1e16) {
		return fmt.Errorf("its %s is not a usable number", tickKey(timing.Unit))
	}
	if timing.Unit == event.Nanoseconds {
		r.tickLength *= nanosecondsPerMicrosecond
	}
	if r.tickLength > 1 {
		timing.Resolution = uint64(r.tickLength)
	}
	r.wallOrigin, _ = strconv.ParseUint(cmp.Or(key.Option(wallOriginKey(timing.Unit)), "0"), 10, 63)
	elapsed, err := strconv.ParseUint(key.Option("elapsed-time-usec"), 10, 40)
	if err == nil && timing.Clocks != event.ThreadOnly && key.Option(overflowKey) != "true" {
		timing.LeastEnd = r.wallOrigin + r.scale(elapsed)
	}
	r.table.Timing = timing
	for i, line := range key.Methods {
		r.lines[line.ID] = i
	}
	origins, err := readOrigins(key)
	for i, t := range key.Threads {
		fileID := uint16(t.ID)
		if r.compact != nil {
			fileID = uint16(i)
		}
		if r.threads[fileID] == nil && err == nil {
			err = r.addThread(fileID, threadOf(t, origins))
		}
	}
	return err
}

// threadOf undoes TitleAs.
func threadOf(line dmtrace.Thread, options origins) event.Thread {
	t := event.Thread{PID: int64(line.ID), Process: int64(line.ID), Name: line.Name}
	if process, err := strconv.ParseInt(options["pid"], 10, 64); err == nil {
		t.Process = process
	}
	if _, err := fmt.Sscanf(options[threadKey+strconv.Itoa(line.ID)], "%d,%d", &t.PID, &t.Process); err == nil {
		t.Name = strings.TrimSuffix(t.Name, fmt.Sprintf(" (pid %d)", t.PID))
	}
	if fields := strings.Split(options[threadKey+strconv.Itoa(line.ID)], ","); len(fields) >= 4 {
		t.Parent, _ = strconv.ParseInt(fields[2], 10, 64) // what cannot be read is not known
		t.Ending, _ = url.PathUnescape(fields[3])
	}
	return t
}

func (r *reading) addThread(fileID uint16, t event.Thread) error {
	id, err := r.table.AddThread(t)
	r.threads[fileID] = &threadClock{id: id}
	return err
}

func (r *reading) scale(ticks uint64) uint64 {
	if r.tickLength == 1 {
		return ticks
	}
	return uint64(min(math.Round(float64(ticks)*r.tickLength), 1<<62))
}

// translate fills in a record's event.
func (r *reading) translate(record *dmtrace.Record, e *event.Event) (err error) {
	if r.threads[record.Thread] == nil {
		pid := int64(record.Thread)
		if err := r.addThread(record.Thread, event.Thread{PID: pid, Process: pid}); err != nil {
			return err
		}
	}
	t := r.threads[record.Thread]
	if !t.started {
		t.started = true
		t.first = uint64(record.Time)
		t.time = t.first
	}
	before := t.time
	t.time = unwrap(t.time, record.Time)
	e.Thread = t.id
	e.Action = event.Action(record.Action)
	e.CPU = r.scale(t.time)
	clocks := r.table.Clocks
	if r.Header.TwoClocks {
		clocks = event.BothClocks // a conversion has filled in the one that was not measured
	}
	switch clocks {
	case event.WallOnly:
		e.Wall, e.CPU = r.wallOrigin+e.CPU, e.CPU-r.scale(t.first)
	case event.ThreadOnly:
		r.now += t.time - before
		e.Wall = r.scale(r.now)
	default:
		t.wall = unwrap(t.wall, record.Wall)
		e.Wall = r.wallOrigin + r.scale(t.wall)
	}
	e.Method, err = r.methodID(record.Method)
	return err
}

func (r *reading) methodID(fileID uint32) (id event.MethodID, err error) {
	id, known := r.methodIDs[fileID]
	if known {
		return id, nil
	}
	m := event.Method{Label: event.Label{Name: fmt.Sprintf("%#x", fileID)}, Unnamed: true}
	if line, declared := r.lines[fileID]; declared {
		m = r.Methods[line]
	} else {
		r.undeclared++
	}
	id, err = r.table.AddMethod(m)
	r.methodIDs[fileID] = id
	return id, err
}
