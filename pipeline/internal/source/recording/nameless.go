package recording

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/naming"
	"emutrace/pipeline/internal/words"
	"emutrace/qtrace"
)

// namelessMappings gathers what a recording shows of the mappings that have no path.
type namelessMappings struct {
	evidence []*naming.Evidence // in order of record
	byLabel  map[string]*naming.Evidence
	labels   []string // what stands for each one's path meanwhile
}

func findNameless(rec *Recording) *namelessMappings {
	n := &namelessMappings{byLabel: map[string]*naming.Evidence{}}
	type process struct {
		args   []string
		mapped int
	}
	processes := map[uint32]*process{0: {}}
	p := processes[0]
	records := rec.processRecords()
	defer records.close()
	for ; records.more && len(n.evidence) < maxNameless; records.advance() {
		switch r := &records.record; r.Kind {
		case qtrace.Switch:
			p = cmp.Or(processes[r.PID], &process{})
			processes[r.PID] = p
		case qtrace.Fork, qtrace.Clone:
			processes[r.PID] = &process{args: p.args, mapped: mappedByExec}
		case qtrace.Exec:
			*p = process{args: r.Args}
		case qtrace.Mmap:
			p.mapped++
			if r.Name == "" {
				e := &naming.Evidence{
					Mapping: mappingOf(r),
					Args:    p.args, First: p.mapped == 1, Loader: p.mapped > 1 && p.mapped <= mappedByExec,
				}
				label := fmt.Sprintf("[mapping %d]", len(n.evidence))
				n.evidence = append(n.evidence, e)
				n.labels = append(n.labels, label)
				n.byLabel[label] = e
			}
		}
	}
	return n
}

const (
	mappedByExec = 4 // the code and data of a program and of its loader
	maxNameless  = 1 << 16
)

// inferPaths works out the files of nameless mappings, by rebuilding each kind
// of frame with no names and seeing where the calls go.
func (rec *Recording) inferPaths(ctx context.Context, table *event.Table) error {
	n := findNameless(rec)
	if len(n.evidence) == 0 && !rec.trust.lost(qtrace.ProcessStream) {
		return nil
	}
	var unmapped []uint64
	for _, java := range []bool{false, true} {
		if java && !rec.Java || !java && (!rec.Native || len(n.evidence) == 0) {
			continue
		}
		survey := *rec
		survey.Native = !java
		survey.Java = java
		survey.paths = n.labels
		r, err := survey.dryRun(ctx)
		if err == nil && !java {
			err = n.addCode(r)
		}
		if err != nil {
			return err
		}
		for _, m := range r.table.Methods() {
			if e := n.byLabel[m.Origin.File]; e != nil {
				addOrigin(e, m)
			} else if m.Kind == event.Java && m.Origin.File == naming.AnonymousFile {
				unmapped = append(unmapped, m.Origin.Offset)
			}
		}
	}
	rec.paths = rec.Library.Infer(n.evidence)
	n.report(rec.paths, table)
	if len(unmapped) > 0 && rec.trust.lost(qtrace.ProcessStream) {
		if placed := rec.Library.PlaceDexFiles(unmapped); len(placed) > 0 {
			table.Warn("inferred from their methods' addresses where these were mapped: " + words.List(placed))
		}
	}
	return nil
}

func addOrigin(e *naming.Evidence, m *event.Method) {
	switch {
	case m.Kind == event.Java:
		e.Methods = append(e.Methods, m.Origin.Offset)
	case m.Origin.Inside:
		e.Arrived = append(e.Arrived, m.Origin.Offset)
	default:
		e.Calls = append(e.Calls, m.Origin.Offset)
	}
}

// addCode takes a sample of the instructions that ran in each mapping.
func (n *namelessMappings) addCode(r *replay) error {
	const excerpts = 256
	static := r.staticBlocks()
	defer static.close()
	for ; static.more && static.record.Number <= r.LastBlock(); static.advance() {
		_, at := r.Block(static.record.Number)
		if at == nil {
			continue
		}
		if e := n.byLabel[at.File]; e != nil && len(e.Code) < excerpts {
			e.Code = append(e.Code, naming.Excerpt{Offset: at.Offset, Bytes: appendCode(nil, &static.record)})
		}
	}
	return static.err
}

func (n *namelessMappings) report(paths []string, table *event.Table) {
	var inferred []string
	left := 0
	for i, e := range n.evidence {
		if paths[i] != "" && !slices.Contains(inferred, paths[i]) {
			inferred = append(inferred, paths[i])
		} else if paths[i] == "" && len(e.Calls)+len(e.Arrived)+len(e.Methods) > 0 {
			left++
		}
	}
	if len(inferred) > 0 {
		const listed = 20
		table.Warn(fmt.Sprintf("the recording lacks its mappings' paths; inferred %s: %s",
			words.Count(len(inferred), "file"), words.ListUpTo(listed, inferred)))
	}
	if left > 0 {
		table.Warn(fmt.Sprintf("no one file under -r clearly fits %s, so code there is named by address",
			words.Count(left, "nameless mapping")))
	}
}
