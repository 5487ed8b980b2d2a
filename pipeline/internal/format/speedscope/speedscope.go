// Package speedscope writes the JSON files of the speedscope viewer: one profile
// for each thread, on the thread's own clock.
package speedscope

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/spool"
	"emutrace/pipeline/internal/words"
)

const schema = "https://www.speedscope.app/file-format-schema.json"

type frame struct {
	Name string `json:"name"`
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// frames numbers methods in order of first use.
type frames struct {
	table   *event.Table
	used    []event.MethodID
	twins   event.Twins
	numbers []int // by method, one more than its number
}

func (f *frames) number(id event.MethodID) int64 {
	id = f.twins.Join(f.table, id)
	number := event.At(&f.numbers, id)
	if *number == 0 {
		f.used = append(f.used, id)
		*number = len(f.used)
	}
	return int64(*number - 1)
}

func (f *frames) list() []frame {
	shown := f.table.Shown(f.used)
	list := make([]frame, len(f.used))
	for i, id := range f.used {
		m := shown[id]
		list[i] = frame{m.FullName(), cmp.Or(m.Source, m.Origin.File), max(m.Line, 0)}
	}
	return list
}

// writeFile writes what surrounds the profiles. out keeps its first error, so only the flush is checked.
func writeFile(w io.Writer, f *frames, threads int, writeThread func(out *bufio.Writer, i int) error) error {
	out := bufio.NewWriterSize(w, 1<<16)
	// The title is the only text that speedscope shows of a file as a whole.
	title := append([]string{f.table.Clock() + " time"}, f.table.Outcome.Ending().Sentences()...)
	fmt.Fprintf(
		out,
		`{"$schema":%q,"exporter":"emutrace","name":%s,"profiles":[`,
		schema,
		quoted(strings.Join(title, "; ")),
	)
	for i := range threads {
		if i > 0 {
			fmt.Fprint(out, ",")
		}
		if err := writeThread(out, i); err != nil {
			return err
		}
	}
	fmt.Fprint(out, `],"shared":{"frames":`)
	err := words.WriteJSON(out, f.list(), "")
	fmt.Fprintln(out, "}}")
	return cmp.Or(err, out.Flush())
}

func beginProfile(out io.Writer, kind string, thread event.Thread, unit string, start, end uint64) {
	fmt.Fprintf(out, "\n"+`{"type":%q,"name":%s,"unit":%q,"startValue":%d,"endValue":%d,`,
		kind, quoted(thread.Caption()), unit, start, end)
}

func quoted(text string) []byte {
	encoded, _ := json.Marshal(words.Printable(text)) // no string fails
	return encoded
}

// Writer turns a stream into timelines.
type Writer struct {
	frames
	lanes     *spool.Lanes
	megahertz float64
	threads   []span
	text      []byte
}

type span struct {
	id         event.ThreadID
	begun      bool
	start, end uint64
}

// NewWriter returns a Writer. If the clock rate is not 0, times are real.
func NewWriter(table *event.Table, scratch *os.File, megahertz float64) *Writer {
	return &Writer{frames: frames{table: table}, lanes: spool.NewLanes(scratch), megahertz: megahertz}
}

func (w *Writer) clock() (rate event.Rate, unit string) {
	if w.table.Unit == event.Microseconds {
		return event.Rate{Cycles: 1, Per: 1}, "microseconds"
	}
	scale := w.table.Unit.Nanoseconds(w.megahertz)
	if scale.Unit.IsTime() {
		return scale.Rate, "nanoseconds"
	}
	return scale.Rate, "none"
}

func (w *Writer) Write(batch []event.Event) error {
	rate, _ := w.clock()
	for _, e := range batch {
		t := event.At(&w.threads, e.Thread)
		t.end = rate.Ticks(e.CPU)
		text := w.text[:0]
		if t.begun {
			text = append(text, ",\n"...)
		} else {
			*t = span{id: e.Thread, begun: true, start: t.end, end: t.end}
		}
		text = append(append(text, `{"type":"`...), "OCC"[e.Action]) // open, or close
		text = strconv.AppendInt(append(text, `","frame":`...), w.number(e.Method), 10)
		w.text = append(strconv.AppendUint(append(text, `,"at":`...), t.end, 10), '}')
		if err := w.lanes.Append(int(e.Thread), w.text); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) Close() error { return w.lanes.Flush() }

// Finish writes the file, with the longest thread first, as that is the one shown.
func (w *Writer) Finish(to io.Writer) error {
	threads := slices.DeleteFunc(w.threads, func(t span) bool { return !t.begun })
	slices.SortStableFunc(threads, func(a, b span) int { return cmp.Compare(b.end-b.start, a.end-a.start) })
	_, unit := w.clock()
	return writeFile(to, &w.frames, len(threads), func(out *bufio.Writer, i int) error {
		t := threads[i]
		beginProfile(out, "evented", w.table.Thread(t.id), unit, t.start, t.end)
		fmt.Fprintln(out, `"events":[`)
		events, _ := w.lanes.Reader(int(t.id))
		_, err := io.Copy(out, events)
		fmt.Fprint(out, "]}")
		return err
	})
}

// WriteSampled writes a profile that has no timeline.
func WriteSampled(w io.Writer, p *profile.Profile) error {
	f := &frames{table: p.Table}
	threads := p.Children(profile.Root)
	return writeFile(w, f, len(threads), func(out *bufio.Writer, i int) error {
		beginProfile(out, "sampled", p.Thread(threads[i]), "none", 0, p.Nodes[threads[i]].Total)
		return writeSamples(out, f, p, threads[i])
	})
}

// writeSamples ends a thread's profile. A sample lists its whole stack, so only
// one is held in memory at a time.
func writeSamples(out io.Writer, f *frames, p *profile.Profile, thread profile.NodeID) error {
	var sample, weights []byte
	fmt.Fprint(out, `"samples":[`)
	for n, stack := range p.Stacks(thread) {
		if n.Self == 0 {
			continue
		}
		sample = sample[:0]
		if len(weights) > 0 {
			sample = append(sample, ',')
			weights = append(weights, ',')
		}
		weights = strconv.AppendUint(weights, n.Self, 10)
		sample = append(sample, '[')
		for depth, method := range stack {
			if depth > 0 {
				sample = append(sample, ',')
			}
			sample = strconv.AppendInt(sample, f.number(method), 10)
		}
		sample = append(sample, ']')
		if _, err := out.Write(sample); err != nil {
			return err
		}
	}
	_, err := fmt.Fprintf(out, "]\n"+`,"weights":[%s]`+"\n}", weights)
	return err
}
