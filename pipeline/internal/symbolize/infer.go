package symbolize

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"

	"emutrace/symbols"
)

// Evidence is what is known of a mapping that was recorded without its path.
type Evidence struct {
	symbols.Mapping
	Args    []string // of the process that mapped it
	First   bool     // it is the first mapping after an exec: the program
	Loader  bool     // it came with the exec, after the program
	Calls   []uint64 // file offsets that were called
	Arrived []uint64 // and those reached by a jump or a return
	Code    []Excerpt
	Methods []uint64 // offsets of the Java methods that ran in it
}

// program returns argv[0], or "".
func (e *Evidence) program() string {
	if len(e.Args) == 0 {
		return ""
	}
	return e.Args[0]
}

// Excerpt is instructions that ran, as they lie in a file.
type Excerpt struct {
	Offset uint64
	Bytes  []byte
}

// Infer returns the guest file of each mapping, or "" unless one clearly fits.
func (l *Library) Infer(evidence []*Evidence) []string {
	files := make([]string, len(evidence))
	possible := make([][]string, len(evidence))
	type place struct{ start, end, offset uint64 }
	twins := map[place][]string{} // the files that were found at each place
	loaders := map[string]bool{}
	for i, e := range evidence {
		var scores map[string]int
		if len(e.Methods) > 0 {
			scores = l.scoreDexFiles(e)
		} else if len(e.Calls)+len(e.Arrived)+len(e.Code) > 0 {
			scores = l.scoreImages(e, loaders)
		}
		files[i] = clearWinner(scores)
		possible[i] = slices.Collect(maps.Keys(scores))
		if files[i] != "" {
			at := place{e.Start, e.End, e.Offset}
			twins[at] = append(twins[at], files[i])
		}
		if e.First && files[i] != "" {
			loaders[l.catalog().interpreter(files[i])] = true
		}
	}
	// Processes share libraries, and code that one has run is no evidence for the next.
	for i, e := range evidence {
		same := slices.Compact(slices.Sorted(slices.Values(twins[place{e.Start, e.End, e.Offset}])))
		switch {
		case files[i] != "" || possible[i] == nil && !e.First:
		case !e.First && len(same) == 1 && slices.Contains(possible[i], same[0]):
			files[i] = same[0]
		case e.First && len(e.Calls)+len(e.Arrived) > 0 && path.IsAbs(e.program()) &&
			l.catalog().images[e.program()] == nil:
			// This names no function, but tells the user which file to supply.
			files[i] = e.program()
		}
	}
	return files
}

// clearWinner wants two pieces of evidence, and over twice that of any other.
func clearWinner(scores map[string]int) string {
	ranked := slices.SortedFunc(maps.Keys(scores), func(a, b string) int { return scores[b] - scores[a] })
	if len(ranked) == 0 || scores[ranked[0]] < 2 || len(ranked) > 1 && scores[ranked[0]] <= 2*scores[ranked[1]] {
		return ""
	}
	return ranked[0]
}

// catalog is every file under the roots that could be mapped.
type catalog struct {
	images map[string]*symbols.Image
	dexes  []string
}

func (c *catalog) Len() int { return len(c.images) + len(c.dexes) }

func (c *catalog) interpreter(file string) string {
	return cmp.Or(c.images[file], &symbols.Image{}).Interpreter
}

func (l *Library) catalog() *catalog {
	if l.files == nil {
		l.files, _ = loadGuest(l, "catalog", "", l.readCatalog)
	}
	return l.files
}

func (l *Library) readCatalog(roots *symbols.Roots, _ string) (*catalog, error) {
	c := &catalog{images: map[string]*symbols.Image{}}
	// A batch's outputs depend on the directories and on the close candidates, not on every file.
	unreported := symbols.Roots{Dirs: roots.Dirs}
	for _, name := range roots.Files() {
		if slices.Contains([]string{".jar", ".apk", ".dex", ".odex"}, path.Ext(name)) {
			c.dexes = append(c.dexes, name)
		} else if file, err := unreported.Open(name); err == nil {
			if image, err := symbols.ReadImage(file); err == nil {
				c.images[name] = image
				l.sharing.Read.Add(file.Name())
			}
			_ = file.Close() // only read from
		}
	}
	return c, nil
}

// scoreImages counts the evidence for each ELF file that none speaks against.
func (l *Library) scoreImages(e *Evidence, loaders map[string]bool) map[string]int {
	scores := map[string]int{}
	var named []string // by argv[0]
	for file, image := range l.catalog().images {
		if FitOf(e.Mapping, image) == NoFit {
			continue
		}
		starts, fits := l.countStarts(e, file)
		excerpts, same := l.countExcerpts(e, file, image)
		if !fits || !same {
			continue
		}
		scores[file] = starts + excerpts
		if e.End-e.Start >= 4*pageBytes {
			scores[file]++
		}
		if e.Loader && image.Fixed {
			scores[file]++
		}
		if e.Loader && loaders[file] {
			scores[file] += 2
		}
		if e.First && (e.program() == file || !path.IsAbs(e.program()) && path.Base(e.program()) == path.Base(file)) {
			named = append(named, file)
			scores[file] += 2
		}
	}
	if len(named) == 1 {
		return map[string]int{named[0]: scores[named[0]]}
	}
	return scores
}

// countStarts counts the arrivals at a function's start. A file fits unless
// calls keep landing inside its functions.
func (l *Library) countStarts(e *Evidence, file string) (starts int, fits bool) {
	object, _ := loadGuest(l, "elf", file, (*symbols.Roots).Object) // nil has no functions
	misses := 0
	for i, offset := range slices.Concat(e.Calls, e.Arrived) {
		switch f := object.FunctionAt(offset); {
		case f.Name == "" || f.Stub:
		case f.Start == offset:
			starts++
		case f.Sized && i < len(e.Calls):
			misses++
		}
	}
	return starts, misses <= starts/startsPerMiss
}

// countExcerpts compares what ran with a file's bytes, if it has any. A few may
// differ, as a loader can patch code.
func (l *Library) countExcerpts(e *Evidence, name string, image *symbols.Image) (equal int, same bool) {
	file, err := (&symbols.Roots{Dirs: l.sources.Roots}).Open(name)
	if err != nil {
		return 0, true
	}
	defer file.Close()
	different := 0
	for _, excerpt := range e.Code {
		stored := make([]byte, len(excerpt.Bytes))
		if !slices.ContainsFunc(image.Code, func(s symbols.Segment) bool { return excerpt.Offset-s.Offset < s.Size }) {
			continue
		}
		if _, err := file.ReadAt(stored, int64(excerpt.Offset)); err == nil && bytes.Equal(stored, excerpt.Bytes) {
			equal++
		} else {
			different++
		}
	}
	return equal, different <= equal/16
}
