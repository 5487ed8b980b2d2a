package page

import (
	"math"
	"slices"
	"time"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/timeline"
	"emutrace/pipeline/internal/words"
)

// data is what the page's scripts read. web/data.js says what each part means.
type data struct {
	Title        string   `json:"-"`
	Unit         string   `json:"unit"`
	Clocks       []string `json:"clocks"`
	Ordered      bool     `json:"ordered"`
	Date         string   `json:"date"`
	Start        uint64   `json:"start"`
	End          uint64   `json:"end"`
	Partial      string   `json:"partial"`
	Warnings     []string `json:"warnings"`
	DroppedPaths int      `json:"droppedPaths"`
	MergedBelow  uint64   `json:"mergedBelow"`

	Functions []function   `json:"functions"`
	Threads   []thread     `json:"threads"`
	Sources   []sourceFile `json:"sources"`
	Nodes     *table       `json:"nodes"`
	Costs     *table       `json:"costs"`
	Edges     *table       `json:"edges"`
	Points    *table       `json:"points"`
	Lines     *table       `json:"lines"`

	timeline   *timeline.Builder
	categories *categories
	cpu, wall  *profile.Profile // one tree, on each clock
	numbers    []uint64         // by method, one more than its index in Functions
	kept       []bool           // by node, whether it is among Nodes
	places     []place          // by node, that of itself or of its nearest caller that is kept
}

// place is a row of the page's nodes.
type place struct{ row, depth uint32 }

type thread struct {
	Name       string `json:"name"`
	Root       int    `json:"root"`
	FirstPoint int    `json:"firstPoint"`
	EndPoint   int    `json:"endPoint"`
	Deepest    int    `json:"deepest"`
}

func newData(t *timeline.Builder, o Options) *data {
	table := t.Table
	d := &data{
		Title: words.Printable(o.Title), Unit: string(table.Unit), Ordered: table.Unit != event.Samples,
		Start: table.Start, End: table.End, Partial: words.Printable(table.Partial()), MergedBelow: t.SlotLength(),
		Warnings: []string{}, Functions: []function{}, Threads: []thread{}, Sources: []sourceFile{},

		Nodes:  newTable("depth", "func", "calls", "self", "total", "wallSelf", "wallTotal"),
		Costs:  newTable("thread", "func", "calls", "self", "total", "wallSelf", "wallTotal"),
		Edges:  newTable("thread", "caller", "callee", "calls", "total", "wallTotal"),
		Points: newTable("wall", "cpu", "node", "floor", "flags"),
		Lines:  newTable("func", "file", "line", "time", "count"),

		timeline: t, cpu: &t.Profile, wall: t.WithTimes(t.WallSelf), places: make([]place, len(t.Nodes)),
		categories: newCategories(&t.Profile),
	}
	if table.HasDate() {
		d.Date = table.Date.UTC().Format(time.DateTime) + " UTC"
	}
	for _, warning := range table.Warnings() {
		d.Warnings = append(d.Warnings, words.Printable(warning))
	}
	d.chooseClocks(o.OnWallClock)
	d.chooseNodes()
	for _, id := range d.cpu.Children(profile.Root) {
		d.addThread(id)
	}
	d.addLines(o)
	return d
}

func (d *data) chooseClocks(onWallClock bool) {
	sameTime := func(a, b profile.Node) bool { return a.Self == b.Self }
	switch clocks := d.cpu.Table.Clocks; {
	case clocks == event.WallOnly:
		d.Clocks = []string{"wall"}
	case clocks == event.ThreadOnly || !d.Ordered || !onWallClock && slices.EqualFunc(d.cpu.Nodes, d.wall.Nodes, sameTime):
		d.Clocks = []string{"thread"}
	case onWallClock:
		d.Clocks = []string{"wall", "thread"}
	default:
		d.Clocks = []string{"thread", "wall"}
	}
}

// chooseNodes keeps the paths that matter most on either clock. A short thread keeps more
// detail than its share, as it can be looked at alone.
func (d *data) chooseNodes() {
	weigh := func(p *profile.Profile) func(profile.NodeID) float64 {
		var scales []float64
		for _, id := range p.Children(profile.Root) {
			*event.At(&scales, p.Nodes[id].Thread) = math.Sqrt(float64(p.Nodes[id].Total+1) * float64(p.Time()+1))
		}
		return func(id profile.NodeID) float64 { return float64(p.Nodes[id].Total) / scales[p.Nodes[id].Thread] }
	}
	onCPU, onWall := weigh(d.cpu), weigh(d.wall)
	d.kept = d.cpu.Heaviest(mostNodes, func(id profile.NodeID) float64 { return max(onCPU(id), onWall(id)) })
	d.DroppedPaths = max(len(d.cpu.Nodes)-1-mostNodes, 0)
}

func (d *data) addThread(root profile.NodeID) {
	t := thread{Name: words.Printable(d.cpu.Thread(root).Caption()), Root: d.Nodes.rows, FirstPoint: d.Points.rows}
	for path := range d.cpu.Paths(root) {
		id := path[len(path)-1]
		n, wall := &d.cpu.Nodes[id], &d.wall.Nodes[id]
		if id != root && !d.kept[id] {
			d.places[id] = d.places[n.Parent]
			continue
		}
		depth := len(path) - 1
		d.places[id] = place{uint32(d.Nodes.rows), uint32(depth)}
		t.Deepest = max(t.Deepest, depth)
		var function uint64
		if id != root {
			function = d.number(n.Method)
		}
		d.Nodes.add(uint64(depth), function, n.Calls, n.Self, n.Total, wall.Self, wall.Total)
	}
	d.addFigures(root)
	d.addPoints(d.timeline.Points(d.cpu.Nodes[root].Thread))
	t.EndPoint = d.Points.rows
	d.Threads = append(d.Threads, t)
}

// addFigures sums a thread's functions on both clocks, which list them in the same order.
func (d *data) addFigures(root profile.NodeID) {
	thread := uint64(len(d.Threads))
	functions, edges := d.cpu.Functions(root)
	wallFunctions, wallEdges := functions, edges
	if len(d.Clocks) > 1 {
		wallFunctions, wallEdges = d.wall.Functions(root)
	}
	for i, f := range functions {
		d.Costs.add(thread, d.number(f.Method), f.Calls, f.Self, f.Total, wallFunctions[i].Self, wallFunctions[i].Total)
	}
	for i, e := range edges {
		d.Edges.add(thread, d.number(e.Caller), d.number(e.Callee), e.Calls, e.Total, wallEdges[i].Total)
	}
}

func (d *data) addPoints(points []timeline.Point) {
	var last timeline.Point
	for _, p := range points {
		if !d.kept[p.Node] && d.cpu.Nodes[p.Node].Method != profile.NoMethod {
			p.Flags |= timeline.Merged
		}
		at := d.places[p.Node]
		d.Points.add(p.Wall-last.Wall, p.CPU-last.CPU, uint64(at.row), uint64(min(p.Floor, at.depth)), uint64(p.Flags))
		last = p
	}
}

func (d *data) number(id event.MethodID) uint64 {
	number := event.At(&d.numbers, id)
	if *number == 0 {
		m := d.cpu.Method(id)
		d.Functions = append(d.Functions, functionOf(m, d.categories.of(m)))
		*number = uint64(len(d.Functions))
	}
	return *number - 1
}
