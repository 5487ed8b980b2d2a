package callstack

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"emutrace/pipeline/internal/formats/qemulog"
	"emutrace/symbols"
)

func (u *userMode) Loaded(load qemulog.Load) error {
	start, end := uint64(math.MaxUint64), uint64(0)
	for _, s := range u.image.Segments {
		if s.Executable {
			start, end = min(start, s.Address), max(end, s.Address+s.Size)
		}
	}
	shift := load.StartCode - start
	if load.EndCode != end+shift || u.image.Fixed && shift != 0 {
		return fmt.Errorf("the log is not of this build of %s, whose code has %d bytes and not %d", path.Base(u.program), end-start, load.EndCode-load.StartCode)
	}
	for _, s := range u.image.Segments {
		if s.Executable {
			u.add(symbols.Mapping{Start: s.Address + shift, End: s.Address + shift + s.Size, Offset: s.Offset, Path: u.program})
		}
	}
	for _, m := range load.Mappings {
		if m.Executable && load.Entry-m.Start < m.Length && u.space.Find(load.Entry) == nil {
			u.add(symbols.Mapping{Start: m.Start, End: m.Start + m.Length, Offset: m.Offset, Path: u.image.Interpreter})
		}
	}
	return nil
}

func (u *userMode) add(m symbols.Mapping) {
	if u.space.Map(m); u.QEMULog.Mapped != nil && m.Path != "" {
		u.QEMULog.Mapped(1, m)
	}
}

func (u *userMode) Mapped(m qemulog.Mapping, opened []qemulog.Opened) error {
	if m.Executable {
		u.add(symbols.Mapping{Start: m.Start, End: m.Start + m.Length, Offset: m.Offset, Path: u.fileOf(m, opened)})
	} else {
		u.space.Unmap(m.Start, m.Start+m.Length)
	}
	if u.space.Len() > maxMappings {
		return errTooManyMappings
	}
	return nil
}

// fileOf trusts a file's layout before its descriptor, which may be that of
// another thread's file.
func (u *userMode) fileOf(m qemulog.Mapping, opened []qemulog.Opened) string {
	const couldBe, hasDescriptor, fitsLayout = 1, 2, 4
	var best *qemulog.Opened
	bestScore := 0
	for i := len(opened) - 1; i >= 0 && m.Descriptor >= 0; i-- {
		o, score := &opened[i], 0
		if o.Descriptor == m.Descriptor {
			score += hasDescriptor
		}
		if image := u.Library.Image(o.Path); image != nil && fits(image, m) && image.Machine == u.image.Machine {
			score += fitsLayout
		} else if image == nil && o.Descriptor == 0 && strings.Contains(o.Path, ".so") {
			score += couldBe
		}
		if score > bestScore {
			best, bestScore = o, score
		}
	}
	if best == nil {
		return ""
	}
	if best.Descriptor = m.Descriptor; bestScore < fitsLayout && u.Library.Image(best.Path) != nil {
		u.table.Warn(fmt.Sprintf("%s was not mapped as the file that was found would be, so its names may be those of another build", best.Path))
	}
	return best.Path
}

// fits reports whether a loader would make a mapping of a file: of one segment,
// or at first of all.
func fits(image *symbols.Image, m qemulog.Mapping) bool {
	const page = 1 << 12
	endsAt := func(length uint64) bool { return (length+page-1)/page == (m.Length+page-1)/page }
	return slices.ContainsFunc(image.Segments, func(s symbols.Segment) bool {
		last := image.Segments[len(image.Segments)-1]
		return s.Executable && s.Offset >= m.Offset &&
			(endsAt(s.Offset-m.Offset+s.Size) || endsAt(s.Offset-m.Offset+last.Address+last.MemorySize-s.Address))
	})
}
