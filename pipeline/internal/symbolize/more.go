package symbolize

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/symbols"
)

// furtherProgram is an ELF file that was named after the first.
type furtherProgram struct {
	program
	file, hostPath string
}

// loadFurtherPrograms gives each a guest path of its own. One whose name is taken gets its number as a directory.
func (l *Library) loadFurtherPrograms() error {
	first, _ := l.Program()
	taken := []string{first}
	for i, hostPath := range l.sources.MoreELF {
		p, err := l.loadProgram(hostPath)
		if err != nil {
			return err
		}
		file := "/" + filepath.Base(hostPath)
		if slices.Contains(taken, file) {
			file = fmt.Sprint("/", i+2, file)
		}
		taken = append(taken, file)
		l.further = append(l.further, furtherProgram{p, file, hostPath})
	}
	return nil
}

// furtherObject returns the symbols of a guest file, if it is one of the further programs.
func (l *Library) furtherObject(file string) *symbols.Object {
	for _, p := range l.further {
		if p.file == file || path.Base(p.file) == path.Base(file) && !l.isProgram(file) && !l.isFurther(file) {
			return l.withDebugFile(p.program, p.hostPath)
		}
	}
	return nil
}

func (l *Library) isFurther(file string) bool {
	return slices.ContainsFunc(l.further, func(p furtherProgram) bool { return p.file == file })
}

// chooseAmongNamesakes lets a finished trace's file have the program of its name that fits it,
// as they need not be named in the order of the recording.
func (l *Library) chooseAmongNamesakes(file string, methods []*event.Method) {
	if len(l.further) == 0 || l.doubtBuild(file, methods) == "" {
		return
	}
	presumed := l.object(file)
	first, _ := l.Program()
	for _, p := range append([]furtherProgram{{l.program, first, l.programPath}}, l.further...) {
		if path.Base(p.file) != path.Base(file) {
			continue
		}
		l.objects[file] = l.withDebugFile(p.program, p.hostPath)
		if l.doubtBuild(file, methods) == "" {
			return
		}
	}
	l.objects[file] = presumed
}

// objectAt is object for one place. An event log's address may be in any of the programs.
func (l *Library) objectAt(file string, offset uint64) *symbols.Object {
	if file != AddressedFile || l.symbolMap != nil {
		return l.object(file)
	}
	holds := func(s symbols.Segment) bool { return s.Executable && offset-s.Address < s.MemorySize }
	for _, p := range l.further {
		if !slices.ContainsFunc(p.image.Segments, holds) {
			continue
		}
		key := AddressedFile + p.file
		if _, known := l.objects[key]; !known {
			l.objects[key], _ = loadFile(l, "kernel", p.hostPath, readByAddress) // it has been read once
		}
		return l.objects[key]
	}
	return l.object(file)
}
