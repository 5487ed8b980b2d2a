package pipeline

import (
	"cmp"
	"math"
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/shape"
)

func parsePatterns(texts []string) ([]*shape.Pattern, error) {
	patterns := make([]*shape.Pattern, len(texts))
	for i, text := range texts {
		if text == "thread:(kernel)" { // that thread is made only after selecting
			text = shape.KernelGroup
		}
		var err error
		if patterns[i], err = shape.ParsePattern(text); err != nil {
			return nil, &UsageError{err.Error()}
		}
	}
	return patterns, nil
}

// filters returns sink with the view's filters in front of it, last one first.
func (v View) filters(table *event.Table, sink event.Sink, selectsFrames bool) (event.Sink, error) {
	if v.KernelFrames == KernelNone {
		v.Exclude = append(slices.Clip(v.Exclude), shape.KernelGroup)
	}
	include, includeErr := parsePatterns(v.Include)
	exclude, excludeErr := parsePatterns(v.Exclude)
	lumps, lumpErr := parsePatterns(v.Lump)
	if v.MinDuration != 0 {
		sink = shape.NewDropBrief(sink, v.MinDuration)
	}
	if v.KernelFrames == KernelThread {
		sink = shape.NewKernelThread(sink, table)
	}
	for _, group := range lumps {
		sink = &shape.Lump{Next: sink, Table: table, Group: group}
	}
	if len(include)+len(exclude) > 0 {
		sink = &shape.Select{Next: sink, Table: table, Include: include, Exclude: exclude, Windowed: v.hasWindow()}
	}
	if selectsFrames && (v.Frames == JavaFrames || v.Frames == NativeFrames) {
		sink = shape.SelectJava(sink, table, v.Frames == JavaFrames)
	}
	// The window comes first, as every event of every thread helps to tell who ran at its edges.
	if v.hasWindow() {
		sink = shape.NewWindow(sink, table, v.From, cmp.Or(v.To, math.MaxUint64))
	}
	return sink, cmp.Or(includeErr, excludeErr, lumpErr)
}

func (v View) hasWindow() bool { return v.From != 0 || v.To != 0 }

func (v View) narrows() bool {
	return len(v.Include)+len(v.Exclude) > 0 || v.hasWindow() || v.MinDuration != 0 || v.Frames == JavaFrames || v.Frames == NativeFrames
}
