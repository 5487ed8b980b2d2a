package symbolize

import (
	"emutrace/symbols"
)

const pageBytes = 4096

// Fit is how well a mapping agrees with those that a loader makes of a file.
type Fit int

// The degrees of fit.
const (
	NoFit Fit = iota
	FitsByPages
	FitsExactly
)

// FitOf compares a mapping with those of a file's code. A loader maps one segment, or at first the whole file.
func FitOf(m symbols.Mapping, image *symbols.Image) Fit {
	pages := func(bytes uint64) uint64 { return (bytes + pageBytes - 1) / pageBytes }
	best := NoFit
	for _, s := range image.Segments {
		lead := s.Offset - m.Offset
		if !s.Executable || s.Offset < m.Offset || image.Fixed && s.Address != m.Start+lead {
			continue
		}
		last := image.Segments[len(image.Segments)-1]
		for _, size := range []uint64{s.Size, last.Address + last.MemorySize - s.Address} {
			if lead+size == m.End-m.Start {
				return FitsExactly
			}
			if pages(lead+size) == pages(m.End-m.Start) {
				best = FitsByPages
			}
		}
	}
	return best
}
