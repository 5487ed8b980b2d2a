package job

import (
	"cmp"
	"slices"
	"time"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/shape"
)

// View says which calls are kept, and how they are shown. The zero View keeps all.
type View struct {
	NoNative, NoJava       bool
	NoKernel, KernelThread bool
	Inlines                bool
	Include, Exclude, Lump []string
	Focus                  []string
	From, To, MinDuration  uint64
	// FromTime, ToTime and MinTime stand for those three in real time.
	FromTime, ToTime, MinTime time.Duration

	megahertz float64 // turns those into cycles
}

const kernelThread = "thread:(kernel)"

// ParsePatterns parses the values of --include, --exclude or --lump.
func ParsePatterns(texts []string) ([]*shape.Pattern, error) {
	patterns := make([]*shape.Pattern, len(texts))
	for i, text := range texts {
		if text == kernelThread { // that thread is made only after selecting
			text = shape.KernelGroup
		}
		pattern, err := shape.ParsePattern(text)
		if err != nil {
			return nil, &UsageError{err.Error()}
		}
		patterns[i] = pattern
	}
	return patterns, nil
}

// Filters returns sink with the view's filters in front of it, last one first.
func (v View) Filters(table *event.Table, sink event.Sink, selectsFrames bool) (event.Sink, error) {
	if v.NoKernel {
		v.Exclude = append(slices.Clip(v.Exclude), shape.KernelGroup)
	}
	include, includeErr := ParsePatterns(v.Include)
	exclude, excludeErr := ParsePatterns(v.Exclude)
	lumps, lumpErr := ParsePatterns(v.Lump)
	handlers := shape.NewHandlers(table)
	if v.usesKernelGroup() {
		sink = handlers.Unmark(sink)
	}
	if v.dropsBrief() {
		sink = v.dropBrief(sink, table)
	}
	if v.KernelThread {
		sink = shape.NewKernelThread(sink, table)
	}
	for _, group := range lumps {
		sink = &shape.Lump{Next: sink, Table: table, Group: group}
	}
	if len(include)+len(exclude) > 0 {
		isPart := v.hasWindow() || v.hasFocus()
		sink = &shape.Select{Next: sink, Table: table, Include: include, Exclude: exclude, Windowed: isPart}
	}
	sourceChose := !selectsFrames && (v.NoJava || v.skipsNative())
	if (v.NoNative || v.NoJava) && !sourceChose {
		sink = shape.SelectJava(sink, table, v.NoNative)
	}
	if v.hasFocus() {
		sink = shape.NewFocus(sink, table, v.Focus, v.hasWindow())
	}
	if v.usesKernelGroup() {
		sink = handlers.Mark(sink)
	}
	// The window comes first, as every event of every thread helps to tell who ran at its edges.
	if v.hasWindow() {
		sink = v.window(sink, table)
	}
	return sink, cmp.Or(includeErr, excludeErr, lumpErr)
}

func (v View) usesKernelGroup() bool {
	patterns := slices.Concat(v.Include, v.Exclude, v.Lump)
	return v.KernelThread || slices.Contains(patterns, shape.KernelGroup) || slices.Contains(patterns, kernelThread)
}

func (v View) hasWindow() bool { return v.From != 0 || v.To != 0 || v.FromTime != 0 || v.ToTime != 0 }

func (v View) dropsBrief() bool { return v.MinDuration != 0 || v.MinTime != 0 }

func (v View) hasFocus() bool { return len(v.Focus) > 0 }

// skipsNative reports whether a source may leave native frames out. A focus may name one.
func (v View) skipsNative() bool { return v.NoNative && !v.hasFocus() }

// Narrows reports whether the view may leave no calls.
func (v View) Narrows() bool {
	return len(v.Include)+len(v.Exclude)+len(v.Focus) > 0 || v.hasWindow() || v.dropsBrief() ||
		v.NoNative || v.NoJava
}
