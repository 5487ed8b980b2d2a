package lcov

import (
	"maps"
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/pipeline/internal/symbolize/debuginfo"
)

// Counts is the sink that counts what coverage needs. It keeps no paths of calls.
type Counts struct {
	table   *event.Table
	codes   []codeCount      // by id
	calls   []uint64         // by method
	inlined []*bool          // by method
	last    [][]event.CodeID // by thread, the code that each open call ran last
}

type codeCount struct {
	*event.Code
	runs uint64
	// followers has how often it went on with code that begins just after it.
	followers []follower
}

type follower struct{ offset, runs uint64 }

// NewCounts returns Counts at 0.
func NewCounts(table *event.Table) *Counts { return &Counts{table: table} }

func (c *Counts) Write(batch []event.Event) error {
	for i := range batch {
		e := &batch[i]
		last := event.At(&c.last, e.Thread)
		switch {
		case e.Action == event.Run && len(*last) > 0:
			c.run(&(*last)[len(*last)-1], e.Code())
		case e.Action == event.Run || c.isInlined(e.Method):
		case e.Action == event.Enter:
			*event.At(&c.calls, e.Method)++
			*last = append(*last, event.NoCode)
		default:
			*last = (*last)[:len(*last)-1]
		}
	}
	return nil
}

func (c *Counts) Close() error { return nil }

func (c *Counts) isInlined(id event.MethodID) bool {
	known := event.At(&c.inlined, id)
	if *known == nil {
		*known = &c.table.Method(id).Inlined
	}
	return **known
}

func (c *Counts) run(last *event.CodeID, id event.CodeID) {
	const longestInstruction = 15
	code := event.At(&c.codes, id)
	if code.Code == nil {
		code.Code = c.table.Code(id)
	}
	if len(code.Instructions) == 0 {
		return
	}
	code.runs++
	before := &c.codes[*last]
	*last = id
	if before.Code == nil || len(before.Instructions) == 0 {
		return
	}
	start := code.Instructions[0].Offset
	if start-before.Call().Offset > longestInstruction {
		return
	}
	for i := range before.followers {
		if before.followers[i].offset == start {
			before.followers[i].runs++
			return
		}
	}
	before.followers = append(before.followers, follower{start, 1})
}

// step is from one instruction to another.
type step struct{ from, to uint64 }

// executions is the counts of one file, by offset.
type executions struct {
	counts  map[uint64]uint64
	offsets []uint64 // the keys of counts, sorted
	steps   map[step]uint64
	calls   map[uint64]uint64
}

func (c *Counts) of(file string) *executions {
	ran := &executions{counts: map[uint64]uint64{}, steps: map[step]uint64{}, calls: map[uint64]uint64{}}
	for _, code := range c.codes {
		if code.runs == 0 || code.File != file {
			continue
		}
		for _, instruction := range code.Instructions {
			ran.counts[instruction.Offset] += code.runs
		}
		for _, f := range code.followers {
			ran.steps[step{code.Call().Offset, f.offset}] += f.runs
		}
	}
	ran.offsets = slices.Sorted(maps.Keys(ran.counts))
	for id, calls := range c.calls {
		if origin := c.table.Method(event.MethodID(id)).Origin; origin.File == file {
			ran.calls[origin.Offset] += calls
		}
	}
	return ran
}

// most returns the count of the most executed instruction in some code.
func (e *executions) most(code debuginfo.Range) (count uint64) {
	i, _ := slices.BinarySearch(e.offsets, code.Start)
	for ; i < len(e.offsets) && e.offsets[i] < code.End; i++ {
		count = max(count, e.counts[e.offsets[i]])
	}
	return count
}

// entries returns how often a copy was entered. The optimiser may lead past its first instruction.
func (e *executions) entries(code symbolize.FunctionCopy) uint64 {
	if !slices.ContainsFunc(code.Ranges, func(r debuginfo.Range) bool { return e.most(r) > 0 }) {
		return 0
	}
	count := max(e.counts[code.Entry], 1)
	// A loop may begin at the first instruction, which then runs more often than the function is called.
	if calls := e.calls[code.Entry]; !code.Inlined && calls > 0 {
		return min(count, calls)
	}
	return count
}
