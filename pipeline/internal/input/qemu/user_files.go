package qemu

import (
	"path"
	"slices"
	"strings"

	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/symbols"
)

// loaded maps the program, and its dynamic loader if it has one.
func (r *userRun) loaded(l load) error {
	if err := r.Load(l.startCode, l.endCode); err != nil {
		return err
	}
	for _, m := range r.loaderCandidates(l) {
		if l.entry >= m.Start && l.entry < m.End && r.Space.Find(l.entry) == nil {
			m.Path = r.Image.Interpreter
			r.Map(m)
		}
	}
	r.guessVDSO(l.code)
	return nil
}

// loaderCandidates returns mappings of code, of which the dynamic loader's is the one that holds the entry.
func (r *userRun) loaderCandidates(l load) (code []symbols.Mapping) {
	for _, m := range l.mappings {
		if m.executable {
			code = append(code, m.Mapping)
		}
	}
	if len(code) > 0 || r.Image.Interpreter == "" {
		return code
	}
	loader := r.imageOf(r.Image.Interpreter)
	if loader == nil {
		return l.code
	}
	shift := l.entry - loader.Entry
	if shift%pageBytes != 0 {
		r.warnOfAnotherBuild(r.Image.Interpreter)
		return l.code
	}
	for _, s := range loader.Segments {
		if s.Executable {
			start := s.Address + shift
			code = append(code, symbols.Mapping{Start: start, End: start + s.Size, Offset: s.Offset})
		}
	}
	return code
}

func (r *userRun) warnOfAnotherBuild(file string) {
	r.in.Table.Outcome.Qualify(ending.Guessed, file+
		" was not mapped as the file that was found would be, so its names may be those of another build")
}

// mapped is also given the files that were opened lately, the newest last.
func (r *userRun) mapped(m mapping, files []opened) error {
	if m.executable {
		m.Path = r.fileOf(m, files)
		r.Map(m.Mapping)
	} else {
		r.Unmap(m.Start, m.End)
	}
	return r.Err()
}

// The evidence that a mapping is of a file, from the weakest up. A descriptor
// says little, as it may be that of another thread's file.
const (
	namedLikeALibrary = 1 << iota
	hasTheDescriptor
	openedAsByALoader
	fitsLayout // times a symbolize.Fit
)

// fileOf returns the newest of the files with the best evidence, or "".
func (r *userRun) fileOf(m mapping, files []opened) string {
	if m.descriptor < 0 {
		return ""
	}
	var best *opened
	strongest := 0
	for i, file := range slices.Backward(files) {
		if evidence := r.weigh(m, file); evidence > strongest {
			best = &files[i]
			strongest = evidence
		}
	}
	if best == nil {
		return ""
	}
	best.descriptor = m.descriptor
	best.mapped = true
	if strongest < fitsLayout && r.imageOf(best.path) != nil {
		r.warnOfAnotherBuild(best.path)
	}
	return best.path
}

func (r *userRun) weigh(m mapping, file opened) (evidence int) {
	isLibraryName := strings.Contains(path.Base(file.path), ".so") && !strings.HasSuffix(file.path, ".cache")
	if image := r.imageOf(file.path); image != nil && image.Machine == r.Image.Machine {
		evidence = fitsLayout * int(symbolize.FitOf(m.Mapping, image))
	} else if image == nil && file.descriptor >= 0 && isLibraryName {
		evidence = namedLikeALibrary
	}
	if file.descriptor == m.descriptor {
		evidence |= hasTheDescriptor
	}
	if evidence != 0 && file.closesOnExec {
		evidence |= openedAsByALoader
	}
	return evidence
}

func (r *userRun) imageOf(file string) *symbols.Image {
	image, known := r.images[file]
	if !known {
		image = r.in.Library.Image(file)
		r.images[file] = image
	}
	return image
}

// guessVDSO takes, of the code that is there as a program starts, a small piece that is neither the program's
// nor its loader's.
func (r *userRun) guessVDSO(code []symbols.Mapping) {
	const largest = 16 << 10
	shift := r.Programs.Shift
	for _, m := range code {
		isTaken := r.Space.Find(m.Start) != nil || r.Space.Find(m.End-1) != nil || isa.IsInVectorPage(m.Start)
		holdsProgram := slices.ContainsFunc(r.Image.Segments, func(s symbols.Segment) bool {
			return s.Address+shift < m.End && m.Start < s.Address+shift+s.MemorySize
		})
		if !isTaken && !holdsProgram && m.End-m.Start <= largest {
			r.Map(symbols.Mapping{Start: m.Start, End: m.End, Path: symbolize.VDSOFile})
		}
	}
}

// nameInVDSO takes QEMU's name for a block that is about to be defined, if that lies in the vDSO.
// A function starts where it first runs.
func (r *userRun) nameInVDSO(address uint64, name string) {
	m := r.Space.Find(address)
	if m == nil || m.Path != symbolize.VDSOFile {
		return
	}
	named := execution.Function{File: m.Path, From: m.FileOffset(address)}
	if _, isKnown := r.vdsoStarts[name]; !isKnown {
		r.vdsoStarts[name] = named.From
	}
	if name != "" {
		named.Function = symbols.Function{Name: name, Start: r.vdsoStarts[name], Sized: true}
	}
	r.Write(&named)
}
