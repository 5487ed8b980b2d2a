package page

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"emutrace/pipeline/internal/event"
)

// loop builds the timeline of a main that calls a for 3 ticks and b for 1, over and over,
// with a tick of its own between.
func loop(t *testing.T, laps uint64, budget int) *timelineBuilder {
	t.Helper()
	table := new(event.Table)
	for _, name := range []string{"main", "a", "b"} {
		if _, err := table.AddMethod(event.Method{Label: event.Label{Name: name}}); err != nil {
			t.Fatal(err)
		}
	}
	b := newTimelineBuilder(table, budget)
	write := func(time uint64, method event.MethodID, action event.Action) {
		if err := b.Write([]event.Event{{Wall: 2 * time, CPU: time, Method: method, Action: action}}); err != nil {
			t.Fatal(err)
		}
	}
	write(0, 0, event.Enter)
	for start := uint64(0); start < 5*laps; start += 5 {
		write(start+1, 1, event.Enter)
		write(start+4, 1, event.Exit)
		write(start+4, 2, event.Enter)
		write(start+5, 2, event.Exit)
	}
	write(5*laps, 0, event.Exit)
	return b
}

func TestAShortStreamIsKeptWhole(t *testing.T) {
	b := loop(t, 2, 100)
	var floors []uint32
	for _, p := range b.Points(0) {
		floors = append(floors, p.Floor)
	}
	if want := []uint32{0, 1, 1, 1, 1, 1, 1, 1, 1, 0}; !slices.Equal(floors, want) || b.SlotLength() != 0 {
		t.Errorf("the floors are %v, and a slot lasts %d", floors, b.SlotLength())
	}
	if want := []uint64{0, 0, 4, 12, 4}; !slices.Equal(b.WallSelf, want) {
		t.Errorf("the wall times are %v, want %v", b.WallSelf, want)
	}
}

func TestALongStreamIsSampledFairlyWithinItsBudget(t *testing.T) {
	const laps, budget = 200_000, 8000
	b := loop(t, laps, budget)
	points := b.Points(0)
	if len(points) > budget || len(points) < budget/4 || b.SlotLength() == 0 {
		t.Fatalf("there are %d points in slots of %d", len(points), b.SlotLength())
	}
	shares := map[event.MethodID]float64{}
	for i, p := range points[1:] {
		shares[b.Nodes[points[i].Node].Method] += float64(p.CPU-points[i].CPU) / (5 * laps)
	}
	for method, want := range []float64{0.2, 0.6, 0.2} {
		if got := shares[event.MethodID(method)]; math.Abs(got-want) > 0.03 {
			t.Errorf("method %d has a share of %.3f, want %.1f", method, got, want)
		}
	}
	endsMain := func(p Point) bool { return p.Floor == 0 }
	if slices.ContainsFunc(points[2:len(points)-2], endsMain) {
		t.Error("main's one call is broken up")
	}
}

func TestSwitchesDivideACallIntoRunningAndWaiting(t *testing.T) {
	table, _ := randomCalls(t, 0)
	b := newTimelineBuilder(table, 100)
	const core1, core2 = 1, 2
	if err := b.Write([]event.Event{
		{Action: event.Switch, Method: core1},
		{Action: event.Enter},
		{Wall: 10, CPU: 10, Action: event.Switch, Method: core1},
		{Wall: 50, CPU: 10, Action: event.Switch, Method: core2},
		{Wall: 55, CPU: 15, Action: event.Exit},
	}); err != nil {
		t.Fatal(err)
	}
	var got [][3]uint64
	for _, p := range b.Points(0) {
		got = append(got, [3]uint64{p.Wall, p.CPU, uint64(p.Core)})
	}
	if want := [][3]uint64{{0, 0, 1}, {10, 10, 1}, {50, 10, 2}, {55, 15, 2}}; !slices.Equal(got, want) {
		t.Errorf("the points' times and cores are %v, want %v", got, want)
	}
}

// randomCalls returns a seeded stream of two threads.
func randomCalls(t *testing.T, seed uint64) (*event.Table, []event.Event) {
	t.Helper()
	table := new(event.Table)
	for _, name := range []string{"a", "b", "c", "d"} {
		if _, err := table.AddMethod(event.Method{Label: event.Label{Name: name}}); err != nil {
			t.Fatal(err)
		}
	}
	random := rand.New(rand.NewPCG(seed, 0))
	var events []event.Event
	var stacks [2][]event.MethodID
	var e event.Event
	for range 20_000 {
		if random.IntN(40) == 0 {
			e.Thread = 1 - e.Thread
		}
		e.CPU += random.Uint64N(4)
		e.Wall = 2 * e.CPU
		if stack := &stacks[e.Thread]; len(*stack) > random.IntN(6) {
			e.Action, e.Method, *stack = event.Exit, (*stack)[len(*stack)-1], (*stack)[:len(*stack)-1]
		} else {
			e.Action, e.Method = event.Enter, event.MethodID(random.IntN(31)/10)
			*stack = append(*stack, e.Method)
		}
		events = append(events, e)
	}
	return table, events
}

func TestTheShortWaysEqualTakingEachEvent(t *testing.T) {
	for seed := range uint64(10) {
		table, events := randomCalls(t, seed)
		fast, plain := newTimelineBuilder(table, 500), newTimelineBuilder(table, 500)
		for batch := range slices.Chunk(events, 1000) {
			if err := fast.Write(batch); err != nil {
				t.Fatal(err)
			}
			for _, e := range batch {
				plain.Add(&e)
				// An event that takes no time and is no call tells where the thread now is.
				node, _ := plain.Add(&event.Event{CPU: e.CPU, Thread: e.Thread, Action: event.Run})
				plain.WallSelf = append(plain.WallSelf, make([]uint64, len(plain.Nodes)-len(plain.WallSelf))...)
				l := event.At(&plain.lanes, e.Thread)
				plain.add(l, plain.follow(l, &e, node))
			}
		}
		if !slices.Equal(fast.Nodes, plain.Nodes) || !slices.Equal(fast.WallSelf, plain.WallSelf) {
			t.Fatalf("with seed %d the sums differ", seed)
		}
		if !slices.Equal(fast.Points(0), plain.Points(0)) || !slices.Equal(fast.Points(1), plain.Points(1)) {
			t.Fatalf("with seed %d the points differ", seed)
		}
	}
}
