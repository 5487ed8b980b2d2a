package page

import (
	"math"
	"slices"
	"time"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/words"
)

// data is what the page's scripts read. web/data.js says what each part means.
type data struct {
	Title        string   `json:"-"`
	Unit         string   `json:"unit"`
	TickLength   float64  `json:"tickLength"`
	Clocks       []string `json:"clocks"`
	Ordered      bool     `json:"ordered"`
	Date         string   `json:"date"`
	Start        uint64   `json:"start"`
	End          uint64   `json:"end"`
	Ending       []string `json:"ending"`
	Load         float64  `json:"load"`
	Warnings     []string `json:"warnings"`
	DroppedPaths int      `json:"droppedPaths"`
	MergedBelow  uint64   `json:"mergedBelow"`

	Cores int `json:"cores"`

	Processes []string     `json:"processes"`
	Functions []function   `json:"functions"`
	Threads   []thread     `json:"threads"`
	Sources   []sourceFile `json:"sources"`
	Nodes     *table       `json:"nodes"`
	Costs     *table       `json:"costs"`
	Edges     *table       `json:"edges"`
	Points    *table       `json:"points"`
	Lines     *table       `json:"lines"`

	timeline   *timelineBuilder
	categories *categories
	files      map[string]string // the short names of guest files, by path
	cpu, wall  *profile.Profile  // one tree, on each clock
	numbers    []uint64          // by method, one more than its index in Functions
	kept       []bool            // by node, whether it is among Nodes
	places     []place           // by node, that of itself or of its nearest caller that is kept
}

// place is a row of the page's nodes.
type place struct{ row, depth uint32 }

type thread struct {
	Name       string `json:"name"`
	Root       int    `json:"root"`
	FirstPoint int    `json:"firstPoint"`
	EndPoint   int    `json:"endPoint"`
	Deepest    int    `json:"deepest"`
	Process    int    `json:"process"`
	Idle       bool   `json:"idle,omitempty"`
}

func scaleOf(unit event.Unit, megahertz float64) event.Scale {
	if unit.IsWork() {
		return unit.Nanoseconds(megahertz)
	}
	return event.Scale{Rate: event.Rate{Cycles: 1, Per: 1}, Unit: unit}
}

func newData(t *timelineBuilder, o Options) *data {
	table := t.Table
	scale := scaleOf(table.Unit, o.Megahertz)
	d := &data{
		Title: words.Printable(o.Title), Ordered: table.Unit != event.Samples && !table.IsSummed,
		Unit: string(scale.Unit), TickLength: float64(scale.Per) / float64(scale.Cycles),
		Start: table.Start, End: table.End, MergedBelow: t.SlotLength(), Ending: []string{}, Load: table.LoadPercent,
		Warnings: []string{}, Functions: []function{}, Threads: []thread{}, Sources: []sourceFile{},

		Nodes:  newTable("depth", "func", "calls", "self", "total", "wallSelf", "wallTotal", "lacksCallees"),
		Costs:  newTable("thread", "func", "calls", "self", "total", "wallSelf", "wallTotal"),
		Edges:  newTable("thread", "caller", "callee", "calls", "self", "total", "wallSelf", "wallTotal"),
		Points: newTable("wall", "cpu", "node", "floor", "flags", "core"),
		Lines:  newTable("func", "file", "line", "time", "count"),

		timeline: t, cpu: &t.Profile, wall: t.WithTimes(t.WallSelf), places: make([]place, len(t.Nodes)),
		categories: newCategories(&t.Profile), files: shortFileNames(table),
	}
	if table.HasDate() {
		d.Date = table.Date.UTC().Format(time.DateTime) + " UTC"
	}
	sentences := table.Outcome.Ending().Sentences()
	for _, sentence := range sentences {
		d.Ending = append(d.Ending, words.Printable(words.Capital(withoutFolders(sentence))))
	}
	for _, warning := range table.Warnings() {
		if !slices.Contains(sentences, warning) {
			d.Warnings = append(d.Warnings, words.Printable(withoutFolders(warning)))
		}
	}
	d.chooseClocks(o.OnWallClock)
	d.chooseNodes()
	for _, id := range d.cpu.Children(profile.Root) {
		d.addThread(id)
	}
	d.groupByProcess()
	if !o.ShowsCores {
		d.Cores = 0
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
	t.Idle = d.cpu.Thread(root).IsIdle()
	isDropped := func(id profile.NodeID) bool { return !d.kept[id] }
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
		var lacksCallees uint64
		if slices.ContainsFunc(d.cpu.Children(id), isDropped) {
			lacksCallees = 1
		}
		d.Nodes.add(uint64(depth), function, n.Calls, n.Self, n.Total, wall.Self, wall.Total, lacksCallees)
	}
	d.addFigures(root)
	d.addPoints(d.timeline.Points(d.cpu.Nodes[root].Thread))
	t.EndPoint = d.Points.rows
	d.Threads = append(d.Threads, t)
}

// groupByProcess names each process after the program that took most of its time. The kernel's threads count as one.
func (d *data) groupByProcess() {
	threads := d.cpu.Table.Threads()
	leaders := event.Leaders(threads)
	isOutsideKernel := func(id profile.NodeID) bool { return d.cpu.Method(d.cpu.Nodes[id].Method).Kind != event.Kernel }
	indexes := map[int64]int{} // by pid
	for i, root := range d.cpu.Children(profile.Root) {
		leader := threads[leaders[d.cpu.Nodes[root].Thread]]
		if !slices.ContainsFunc(d.cpu.Children(root), isOutsideKernel) {
			leader = event.Thread{PID: event.NoPID, Process: event.NoPID, Name: "The kernel"}
		}
		if _, known := indexes[leader.Process]; !known {
			indexes[leader.Process] = len(d.Processes)
			d.Processes = append(d.Processes, words.Printable(leader.Caption()))
		}
		d.Threads[i].Process = indexes[leader.Process]
	}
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
		wall := wallEdges[i]
		d.Edges.add(thread, d.number(e.Caller), d.number(e.Callee), e.Calls, e.Self, e.Total, wall.Self, wall.Total)
	}
}

func (d *data) addPoints(points []Point) {
	var last Point
	for _, p := range points {
		if !d.kept[p.Node] && d.cpu.Nodes[p.Node].Method != profile.NoMethod {
			p.Flags |= Dropped
		}
		at := d.places[p.Node]
		d.Points.add(p.Wall-last.Wall, p.CPU-last.CPU, uint64(at.row), uint64(min(p.Floor, at.depth)), uint64(p.Flags),
			uint64(p.Core))
		d.Cores = max(d.Cores, int(p.Core))
		last = p
	}
}

func (d *data) number(id event.MethodID) uint64 {
	number := event.At(&d.numbers, id)
	if *number == 0 {
		m := d.cpu.Method(id)
		d.Functions = append(d.Functions, functionOf(withoutPaths(m, d.files), d.categories.of(m)))
		*number = uint64(len(d.Functions))
	}
	return *number - 1
}
