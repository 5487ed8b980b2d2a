package symbolize

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/words"
	"emutrace/symbols"
)

// This file keeps a run's names when its files are gone. A namer tells a stream that is being stored what it looks up,
// and learns the same from one that is read.

// excerpt is as much of a file's symbols as a stream has had, by offset.
type excerpt []execution.Function

func (x excerpt) search(offset uint64) (index int, isExact bool) {
	return slices.BinarySearchFunc(x, offset, func(f execution.Function, offset uint64) int {
		return cmp.Compare(f.From, offset)
	})
}

func (x excerpt) at(offset uint64) (f execution.Function) {
	switch i, isExact := x.search(offset); {
	case isExact:
		return x[i]
	case i > 0:
		return x[i-1]
	}
	return f
}

func (x excerpt) with(f execution.Function) excerpt {
	i, isExact := x.search(f.From)
	if isExact {
		x[i] = f
		return x
	}
	return slices.Insert(x, i, f)
}

// memory is the names that a stream has had.
type memory struct {
	functions map[string]excerpt // by file
	aliases   map[place]string
	methods   map[place]execution.Method
}

func newMemory() memory {
	return memory{map[string]excerpt{}, map[place]string{}, map[place]execution.Method{}}
}

// Tell has each name that is looked up from now on written to a sink, before the lookup returns.
// The sink keeps its own errors.
func (n *Namer) Tell(sink execution.Sink) { n.listener = sink }

func (n *Namer) tell(r execution.Record) {
	if n.listener != nil {
		_ = n.listener.Write(r)
	}
}

// Learn takes one of a stream's records of names.
func (n *Namer) Learn(record execution.Record) {
	switch r := record.(type) {
	case *execution.File:
		n.library.expected[r.Path] = *r
	case *execution.Function:
		n.learned.functions[r.File] = n.learned.functions[r.File].with(*r)
	case *execution.Alias:
		n.learned.aliases[place{r.File, r.Offset}] = r.Name
	case *execution.Method:
		n.learned.methods[place{r.File, r.Offset}] = *r
	}
}

// goesByMemory reports whether a stream's own names for a file are as good as any that can be had now.
func (n *Namer) goesByMemory(file string) bool {
	if expected, isExpected := n.library.expected[file]; isExpected {
		return n.library.object(file).Len() <= expected.Symbols
	}
	return n.learned.functions[file] != nil
}

// functionAt returns the function that holds a place in a file.
func (n *Namer) functionAt(file string, offset uint64) execution.Function {
	var f execution.Function
	if n.goesByMemory(file) {
		f = n.learned.functions[file].at(offset)
	} else if object := n.library.object(file); object != nil {
		f.Function = object.FunctionAt(offset)
		f.LocalTo = object.SourceOf(f.Start)
	}
	if n.listener != nil {
		n.tellFunction(file, offset, f)
	}
	return f
}

func (n *Namer) tellFunction(file string, offset uint64, f execution.Function) {
	told, isTold := n.told[file]
	if !isTold {
		n.tell(n.library.describe(file))
	}
	// A function that has another inside it goes on after that one.
	for _, from := range []uint64{f.Start, offset} {
		if known := told.at(offset); known.Function != f.Function || known.LocalTo != f.LocalTo {
			f.File, f.From = file, from
			told = told.with(f)
			n.tell(&f)
		}
	}
	n.told[file] = told
}

// describe says which build a file is.
func (l *Library) describe(file string) *execution.File {
	f, isExpected := l.expected[file]
	f.Path = file
	o := l.objects[file]
	if o == nil || isExpected && o.Len() < f.Symbols {
		return &f
	}
	f.BuildID = o.BuildID
	f.Symbols = o.Len()
	f.IsProgram = f.IsProgram || l.isProgram(file) || l.isFurther(file)
	f.HostPath, f.DebugPath = l.lastingPath(o.Path), l.lastingPath(o.DWARFPath)
	if f.BuildID == "" {
		f.CodeHash = cmp.Or(l.codeHash(o.Path), f.CodeHash)
	}
	return &f
}

// lastingPath returns an absolute path, which for a member of an archive is only of use in a message.
func (l *Library) lastingPath(hostPath string) string {
	if hostPath == "" {
		return ""
	}
	absolute, _ := filepath.Abs(l.asNamed(hostPath)) // without a working directory, no path is kept
	return absolute
}

// codeHash returns a hash of an ELF file's instructions, which stripping does not change, or "" if it has none.
func (l *Library) codeHash(hostPath string) string {
	file, err := l.sharing.Unpacker.Open(hostPath)
	if err != nil {
		return ""
	}
	defer file.Close()
	image, err := symbols.ReadImage(file)
	if err != nil || len(image.Code) == 0 {
		return ""
	}
	sum := sha256.New()
	for _, section := range image.Code {
		_, _ = io.Copy(sum, io.NewSectionReader(file, int64(section.Offset), int64(section.Size))) // a part differs too
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

// findBuild returns the best symbols of the very build that ran, or nil. usual is what the flags give for its path.
func (l *Library) findBuild(f execution.File, usual *symbols.Object) (best *symbols.Object) {
	if f.BuildID == "" && f.CodeHash == "" {
		return usual
	}
	consider := func(o *symbols.Object) bool {
		isSame := o != nil && o.BuildID == f.BuildID && (f.BuildID != "" || l.codeHash(o.Path) == f.CodeHash)
		if isSame && (best == nil || o.Len() > best.Len() || best.DWARFPath == "" && o.DWARFPath != "") {
			best = o
		}
		return isSame
	}
	for _, hostPath := range ELFFiles(l.sources) {
		l.fitsTheRun[hostPath] = consider(l.loadBuild(f, hostPath)) || l.fitsTheRun[hostPath]
	}
	consider(usual)
	for _, hostPath := range []string{f.HostPath, filepath.Join(l.runDir, path.Base(f.Path))} {
		if best == nil || best.DWARFPath == "" && f.DebugPath != "" {
			consider(l.loadBuild(f, hostPath))
		}
	}
	if f.DebugPath != "" && (best == nil || best.DWARFPath == "") {
		l.debug.changed = append(l.debug.changed, cmp.Or(f.HostPath, f.Path))
	}
	return best
}

// loadBuild returns nil unless a host file is an ELF file. It adds the debug file that the run had, if that is there.
func (l *Library) loadBuild(f execution.File, hostPath string) *symbols.Object {
	isFile := func(hostPath string) bool {
		l.consult(hostPath)
		info, err := os.Stat(hostPath)
		return err == nil && (info.Mode().IsRegular() || slices.Contains(ELFFiles(l.sources), hostPath))
	}
	if hostPath == "" || !isFile(hostPath) {
		return nil
	}
	if f.Path == event.KernelFile {
		o, _ := loadFile(l, "kernel", hostPath, readByAddress) // one that cannot be read is not the build
		return o
	}
	p, err := l.loadProgram(hostPath)
	if err != nil {
		return nil
	}
	o := l.withDebugFile(p, hostPath)
	if o.DWARFPath != "" || f.BuildID == "" || f.DebugPath == "" || !isFile(f.DebugPath) {
		return o
	}
	debug, err := l.sharing.Unpacker.Open(f.DebugPath)
	if err != nil {
		return o
	}
	defer debug.Close()
	merged, _ := o.WithSymbolsOf(namedFile{debug, f.DebugPath}) // that of another build adds nothing
	return cmp.Or(merged, o)
}

// LookBeside names the directory of a stored run, in which its files may be if they were moved with it.
func (l *Library) LookBeside(dir string) { l.runDir = dir }

// warnOfOtherBuilds tells of the programs that were named, and are none of a stored run's.
func (l *Library) warnOfOtherBuilds(table *event.Table) {
	for _, hostPath := range slices.Sorted(maps.Keys(l.fitsTheRun)) {
		if !l.fitsTheRun[hostPath] && !l.namesCode(hostPath) {
			table.Warn("left out " + hostPath + ", which is another build than any that ran")
		}
	}
	if len(l.debug.changed) > 0 && (l.debug.namesSources || table.WantsRuns) {
		table.Warn(l.errChanged(l.debug.changed).Error())
	}
}

// namesCode reports whether a host file gives names to some code, as it may where the run had no file at all.
func (l *Library) namesCode(hostPath string) bool {
	for _, o := range l.objects {
		if o != nil && o.Path == hostPath {
			return true
		}
	}
	return false
}

func (l *Library) errChanged(hostPaths []string) error {
	advice := "give the build that ran with --elf or -r"
	if l.sources.ELF != "" || len(l.sources.Roots) > 0 {
		advice = "nor is the build that ran among the files that were given"
	}
	return fmt.Errorf("there are no source lines for what has been rebuilt or removed since the run, or lies in an archive "+
		"(%s); %s", words.List(hostPaths), advice)
}
