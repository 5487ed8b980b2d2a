package page

import (
	"cmp"
	_ "embed"
	"io"
	"slices"

	"emutrace/pipeline/internal/change"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/words"
)

var (
	//go:embed web/change.html
	changeMarkup string
	//go:embed web/change.css
	changeStyle string
)

// Comparison is what the page of a change shows.
type Comparison struct {
	Title           string
	Heading, Ending []string // sentences
	ByCall, ByPath  *change.Change
	Megahertz       float64
}

// changeData is what web/change.js reads.
type changeData struct {
	Title        string          `json:"-"`
	Heading      []string        `json:"-"`
	Ending       []string        `json:"-"`
	Unit         string          `json:"unit"`
	TickLength   float64         `json:"tickLength"`
	DroppedPaths int             `json:"droppedPaths"`
	Functions    []function      `json:"functions"`
	Rows         []changedCost   `json:"rows"`  // by function
	Nodes        []changedNode   `json:"nodes"` // depth first; the first is all threads
	Causes       []changedReason `json:"causes"`
}

// changedCost has calls, exclusive time and inclusive time.
type changedCost struct {
	Old [3]uint64 `json:"old"`
	New [3]uint64 `json:"new"`
	Why string    `json:"why,omitempty"`
}

type changedNode struct {
	changedCost
	Parent   int `json:"parent"`
	Function int `json:"func"`
	// Width has room for the larger side of each path under it, so that what has gone is seen too.
	Width uint64 `json:"width"`
}

type changedReason struct {
	Node  int    `json:"node"`
	Depth int    `json:"depth"`
	Delta int64  `json:"delta"`
	Why   string `json:"why"`
}

func costOfChange(before, after profile.Cost) changedCost {
	return changedCost{
		Old: [3]uint64{before.Calls, before.Self, before.Total}, New: [3]uint64{after.Calls, after.Self, after.Total},
		Why: change.Why(before, after),
	}
}

// WriteChange writes the page of a change: a flame graph that is coloured by growth, and a table of both sides.
func WriteChange(out io.Writer, c Comparison) error {
	p := c.ByCall.New
	scale := scaleOf(p.Unit, c.Megahertz)
	d := &changeData{
		Title: words.Printable(c.Title), Heading: c.Heading, Causes: []changedReason{},
		Unit: string(scale.Unit), TickLength: float64(scale.Per) / float64(scale.Cycles),
	}
	for _, sentence := range c.Ending {
		d.Ending = append(d.Ending, withoutFolders(sentence))
	}
	files := shortFileNames(p.Table)
	numbers := map[event.MethodID]int{profile.NoMethod: -1}
	before, _ := c.ByCall.Old.Functions(profile.Root)
	after, _ := p.Functions(profile.Root)
	for i, f := range after {
		numbers[f.Method] = i
		d.Functions = append(d.Functions, functionOf(withoutPaths(p.Method(f.Method), files), "app"))
		d.Rows = append(d.Rows, costOfChange(before[i].Cost, f.Cost))
	}
	d.addNodes(c.ByPath, numbers)
	return write(out, changeMarkup, style+changeStyle, "change.js", d)
}

func (d *changeData) addNodes(c *change.Change, numbers map[event.MethodID]int) {
	const mostChangedNodes, mostCauses = 20_000, 5
	nodes := c.New.Nodes
	widths := make([]uint64, len(nodes))
	for id := len(nodes) - 1; id > 0; id-- {
		widths[id] += max(nodes[id].Self, c.Old.Nodes[id].Self)
		widths[nodes[id].Parent] += widths[id]
	}
	kept := c.New.Heaviest(mostChangedNodes, func(id profile.NodeID) float64 { return float64(widths[id]) })
	causes := slices.DeleteFunc(c.Causes(), func(cause change.Cause) bool { return cause.Delta == 0 })
	causes = causes[:min(len(causes), mostCauses)]
	for _, cause := range causes {
		for _, id := range c.Path(cause.Node) {
			kept[id] = true
		}
	}
	c.New.SortChildren(func(a, b profile.NodeID) int { return cmp.Compare(widths[b], widths[a]) })
	rows := map[profile.NodeID]int{profile.Root: -1}
	for path := range c.New.Paths(c.New.Children(profile.Root)[0]) {
		id := path[len(path)-1]
		if !kept[id] {
			d.DroppedPaths++
			continue
		}
		rows[id] = len(d.Nodes)
		d.Nodes = append(d.Nodes, changedNode{
			costOfChange(c.Costs(id)), rows[nodes[id].Parent], numbers[nodes[id].Method], widths[id],
		})
	}
	for _, cause := range causes {
		d.Causes = append(d.Causes, changedReason{rows[cause.Node], cause.Depth, cause.Delta, cause.Why})
	}
}
