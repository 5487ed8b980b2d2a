package page

import (
	"cmp"
	"math"
	"path"
	"time"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/words"
)

// drawnFrames keeps the page small and quick. The table is exact regardless.
const drawnFrames = 100_000

// data is what the page's scripts read. Rows of numbers lie end to end in flat
// arrays, which are smaller and parse faster.
type data struct {
	Title    string   `json:"title"`
	Unit     string   `json:"unit"`
	Date     string   `json:"date"`
	Duration uint64   `json:"duration"`
	Partial  string   `json:"partial"`
	Warnings []string `json:"warnings"`
	Merged   int      `json:"merged"` // call paths that are too small to be drawn
	// Functions holds name, file and kind.
	Functions [][3]string `json:"functions"`
	Threads   []thread    `json:"threads"`

	profile *profile.Profile
	numbers []uint64 // by method, one more than its index in Functions
}

type thread struct {
	Name string `json:"name"`
	Time uint64 `json:"time"`
	// Frames is the tree depth first: depth, function, calls, inclusive, exclusive.
	Frames []uint64 `json:"frames"`
	Costs  []uint64 `json:"costs"` // function, calls, inclusive, exclusive
	Edges  []uint64 `json:"edges"` // caller, callee, calls, inclusive
}

func newData(p *profile.Profile) *data {
	t := p.Table
	d := &data{
		Unit: string(t.Unit), Duration: t.End - t.Start, Partial: words.Printable(t.Partial()), profile: p,
		Warnings: []string{}, Functions: [][3]string{}, Threads: []thread{},
	}
	if t.HasDate() {
		d.Date = t.Date.UTC().Format(time.DateTime) + " UTC"
	}
	for _, warning := range t.Warnings() {
		d.Warnings = append(d.Warnings, words.Printable(warning))
	}
	// A short thread keeps more detail than its share, as it can be looked at alone.
	var scales []float64
	for _, id := range p.Children(profile.Root) {
		*event.At(&scales, p.Nodes[id].Thread) = math.Sqrt(float64(p.Nodes[id].Total) + 1)
	}
	drawn := p.Heaviest(drawnFrames, func(n *profile.Node) float64 { return float64(n.Total) / scales[n.Thread] })
	d.Merged = max(len(p.Nodes)-1-drawnFrames, 0)
	leaders := event.Leaders(t.Threads())
	for _, id := range p.Children(profile.Root) {
		d.Threads = append(d.Threads, d.threadOf(p, id, drawn))
		if name := t.Thread(leaders[p.Nodes[id].Thread]).Name; name != "" {
			d.Title = cmp.Or(d.Title, words.Printable(path.Base(name)))
		}
	}
	return d
}

func (d *data) threadOf(p *profile.Profile, id profile.NodeID, drawn []bool) thread {
	t := thread{
		Name: words.Printable(p.Thread(id).Caption()), Time: p.Nodes[id].Total,
		Frames: []uint64{}, Costs: []uint64{}, Edges: []uint64{},
	}
	functions, edges := p.Functions(id)
	for _, f := range functions {
		t.Costs = append(t.Costs, d.number(f.Method), f.Calls, f.Total, f.Self)
	}
	for _, e := range edges {
		t.Edges = append(t.Edges, d.number(e.Caller), d.number(e.Callee), e.Calls, e.Total)
	}
	for path := range p.Paths(id) {
		if last := path[len(path)-1]; last != id && drawn[last] {
			n := &p.Nodes[last]
			t.Frames = append(t.Frames, uint64(len(path)-1), d.number(n.Method), n.Calls, n.Total, n.Self)
		}
	}
	return t
}

func (d *data) number(id event.MethodID) uint64 {
	number := event.At(&d.numbers, id)
	if *number == 0 {
		m := d.profile.Method(id)
		file := m.Source
		if m.Kind != event.Java {
			file = m.Class
		}
		name := m.BareName()
		if m.Place != "" {
			name = m.FullName()
		}
		row := [3]string{words.Printable(name), words.Printable(file), m.Kind.String()}
		d.Functions = append(d.Functions, row)
		*number = uint64(len(d.Functions))
	}
	return *number - 1
}
