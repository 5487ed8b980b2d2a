package job

import (
	"cmp"
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/filter"
	"emutrace/pipeline/option"
)

const kernelThread = "thread:(kernel)"

// ParsePatterns parses the values of --include, --exclude or --lump.
func ParsePatterns(texts []string) ([]*filter.Pattern, error) {
	patterns := make([]*filter.Pattern, len(texts))
	for i, text := range texts {
		if text == kernelThread { // that thread is made only after selecting
			text = filter.KernelGroup
		}
		pattern, err := filter.ParsePattern(text)
		if err != nil {
			return nil, &UsageError{err.Error()}
		}
		patterns[i] = pattern
	}
	return patterns, nil
}

// Filters returns sink with the view's filters in front of it, last one first.
func (s Settings) Filters(table *event.Table, sink event.Sink, selectsFrames bool) (event.Sink, error) {
	if s.KernelFrames == option.KernelNone {
		s.Exclude = append(slices.Clip(s.Exclude), filter.KernelGroup)
	}
	include, includeErr := ParsePatterns(s.Include)
	exclude, excludeErr := ParsePatterns(s.Exclude)
	lumps, lumpErr := ParsePatterns(s.Lump)
	handlers := filter.NewHandlers(table)
	if s.usesKernelGroup() {
		sink = handlers.Unmark(sink)
	}
	if s.dropsBrief() {
		sink = s.dropBrief(sink, table)
	}
	if s.KernelFrames == option.KernelThread {
		sink = filter.NewKernelThread(sink, table)
	}
	for _, group := range lumps {
		sink = &filter.Lump{Next: sink, Table: table, Group: group}
	}
	if len(include)+len(exclude) > 0 {
		isPart := s.hasWindow() || s.hasFocus()
		sink = &filter.Select{Next: sink, Table: table, Include: include, Exclude: exclude, Windowed: isPart}
	}
	sourceChose := !selectsFrames && (s.noJava() || s.skipsNative())
	if (s.noNative() || s.noJava()) && !sourceChose {
		sink = filter.SelectJava(sink, table, s.noNative())
	}
	if s.hasFocus() {
		sink = s.newFocus(sink, table)
	}
	if s.usesKernelGroup() {
		sink = handlers.Mark(sink)
	}
	// The window comes first, as every event of every thread helps to tell who ran at its edges.
	if s.hasWindow() {
		sink = s.window(sink, table)
	}
	return sink, cmp.Or(includeErr, excludeErr, lumpErr)
}

func (s Settings) newFocus(next event.Sink, table *event.Table) *filter.Focus {
	focus := filter.NewFocus(next, table, s.Focus, s.hasWindow())
	focus.MayMiss = s.FocusMayMiss
	return focus
}

// atMostFocuses reports whether the view has no filter but a focus.
func (s Settings) atMostFocuses() bool {
	s.Focus = nil
	return s.KeepsOccupants() && !s.Narrows() && !s.Inlines
}

func (s Settings) usesKernelGroup() bool {
	patterns := slices.Concat(s.Include, s.Exclude, s.Lump)
	return s.KernelFrames == option.KernelThread || slices.Contains(patterns, filter.KernelGroup) ||
		slices.Contains(patterns, kernelThread)
}

func (s Settings) hasWindow() bool {
	return s.From != 0 || s.To != 0 || s.FromTime != 0 || s.ToTime != 0
}

func (s Settings) dropsBrief() bool { return s.MinDuration != 0 || s.MinTime != 0 }

func (s Settings) hasFocus() bool { return len(s.Focus) > 0 }

// skipsNative reports whether a source may leave native frames out. A focus may name one.
func (s Settings) skipsNative() bool { return s.noNative() && !s.hasFocus() }

// Narrows reports whether the view may leave no calls.
func (s Settings) Narrows() bool {
	return len(s.Include)+len(s.Exclude)+len(s.Focus) > 0 || s.hasWindow() || s.dropsBrief() ||
		s.noNative() || s.noJava()
}

// KeepsOccupants reports whether the view still shows all threads and interrupts that had a processor.
func (s Settings) KeepsOccupants() bool {
	return len(s.Include)+len(s.Exclude)+len(s.Lump)+len(s.Focus) == 0 && !s.dropsBrief() && !s.noNative() &&
		cmp.Or(s.KernelFrames, option.KernelInline) == option.KernelInline
}

func (s Settings) noNative() bool { return s.Frames == option.JavaFrames }

func (s Settings) noJava() bool { return s.Frames == option.NativeFrames }
