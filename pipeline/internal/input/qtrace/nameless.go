package qtrace

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/pipeline/internal/words"
	"emutrace/qtrace"
	"emutrace/symbols"
)

// namelessMappings gathers what a recording shows of the mappings that have no path.
type namelessMappings struct {
	evidence []*symbolize.Evidence // in order of record
	byLabel  map[string]*symbolize.Evidence
	labels   []string // what stands for each one's path meanwhile
}

func findNameless(rec *recording) *namelessMappings {
	n := &namelessMappings{byLabel: map[string]*symbolize.Evidence{}}
	type process struct {
		args   []string
		mapped int
	}
	processes := map[uint32]*process{0: {}}
	p := processes[0]
	records := rec.processRecords()
	defer records.close()
	for ; records.more && len(n.evidence) < maxNameless; records.advance() {
		switch r := records.record; r.Kind {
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
				e := &symbolize.Evidence{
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
func (rec *recording) inferPaths(ctx context.Context, in *input.Input) error {
	n := findNameless(rec)
	if len(n.evidence) == 0 && !rec.trust.lost(qtrace.ProcessStream) {
		return nil
	}
	var unmapped []uint64
	for _, java := range []bool{false, true} {
		if java && !rec.java || !java && (!rec.native || len(n.evidence) == 0) {
			continue
		}
		survey := *rec
		survey.native = !java
		survey.java = java
		survey.paths = n.labels
		survey.ranIn = n.addCode
		table, err := in.Rehearse(ctx, *in, func(ctx context.Context, quiet *input.Input, sink execution.Sink) error {
			return survey.newReplay(quiet.Progress, sink).play(ctx)
		})
		if err != nil {
			return err
		}
		for _, m := range table.Methods() {
			if e := n.byLabel[m.Origin.File]; e != nil {
				addOrigin(e, m)
			} else if m.Kind == event.Java && m.Origin.File == symbolize.AnonymousFile {
				unmapped = append(unmapped, m.Origin.Offset)
			}
		}
	}
	rec.paths = in.Library.Infer(n.evidence)
	n.report(rec.paths, in)
	if len(unmapped) == 0 || !rec.trust.lost(qtrace.ProcessStream) {
		return nil
	}
	var files []string
	for _, m := range in.Library.PlaceDexFiles(unmapped) {
		rec.placed.Map(m)
		files = append(files, m.Path)
	}
	if len(files) > 0 {
		in.Warn("inferred from their functions' addresses where these were mapped: " + words.List(slices.Compact(files)))
	}
	return nil
}

func addOrigin(e *symbolize.Evidence, m *event.Method) {
	switch {
	case m.Kind == event.Java:
		e.Methods = append(e.Methods, m.Origin.Offset)
	case m.Origin.Inside:
		e.Arrived = append(e.Arrived, m.Origin.Offset)
	default:
		e.Calls = append(e.Calls, m.Origin.Offset)
	}
}

func (n *namelessMappings) addCode(m *symbols.Mapping, b *execution.Block) {
	const excerpts = 256
	if e := n.byLabel[m.Path]; e != nil && len(e.Code) < excerpts {
		e.Code = append(e.Code, symbolize.Excerpt{Offset: m.FileOffset(b.Address), Bytes: slices.Clone(b.Bytes)})
	}
}

func (n *namelessMappings) report(paths []string, in *input.Input) {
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
		in.Warn(fmt.Sprintf("the recording lacks its mappings' paths; inferred %s: %s",
			words.Count(len(inferred), "file"), words.ListUpTo(listed, inferred)))
	}
	if left > 0 {
		in.Warn(fmt.Sprintf("no one file under -r clearly fits %s, so code there is named by address",
			words.Count(left, "nameless mapping")))
	}
}
