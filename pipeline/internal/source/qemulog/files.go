package qemulog

import (
	"path"
	"slices"
	"strings"

	"emutrace/pipeline/internal/naming"
	"emutrace/symbols"
)

// loaded maps the program, and its dynamic loader if it has one.
func (r *run) loaded(l load) error {
	if err := r.Load(l.startCode, l.endCode); err != nil {
		return err
	}
	for _, m := range l.mappings {
		if m.executable && l.entry >= m.Start && l.entry < m.End && r.Space.Find(l.entry) == nil {
			m.Path = r.Image.Interpreter
			r.Map(m.Mapping)
		}
	}
	return nil
}

// mapped is also given the files that were opened lately, the newest last.
func (r *run) mapped(m mapping, files []opened) error {
	if m.executable {
		m.Path = r.fileOf(m, files)
		r.Map(m.Mapping)
	} else {
		r.Space.Unmap(m.Start, m.End)
	}
	return r.Err()
}

// The evidence that a mapping is of a file, from the weakest up. A descriptor
// says little, as it may be that of another thread's file.
const (
	namedLikeALibrary = 1 << iota
	hasTheDescriptor
	openedAsByALoader
	fitsLayout // times a naming.Fit
)

// fileOf returns the newest of the files with the best evidence, or "".
func (r *run) fileOf(m mapping, files []opened) string {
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
		r.in.Table.Warn(best.path +
			" was not mapped as the file that was found would be, so its names may be those of another build")
	}
	return best.path
}

func (r *run) weigh(m mapping, file opened) (evidence int) {
	isLibraryName := strings.Contains(path.Base(file.path), ".so") && !strings.HasSuffix(file.path, ".cache")
	if image := r.imageOf(file.path); image != nil && image.Machine == r.Image.Machine {
		evidence = fitsLayout * int(naming.FitOf(m.Mapping, image))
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

func (r *run) imageOf(file string) *symbols.Image {
	image, known := r.images[file]
	if !known {
		image = r.in.Library.Image(file)
		r.images[file] = image
	}
	return image
}
