package symbolize

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
	"emutrace/symbols"
)

// AddressedFile is the file of the addresses in an event log. As with the kernel,
// an origin's offset in it is an address.
const AddressedFile = "[program]"

// program is an ELF file that lies outside the roots.
type program struct {
	*symbols.Object
	image *symbols.Image
}

func (l *Library) loadProgram(hostPath string) (program, error) {
	return loadFile(l, "program", hostPath, func(f File) (p program, err error) {
		defer f.Close()
		p.image, err = symbols.ReadImage(f)
		if err == nil {
			p.Object, err = symbols.ReadELF(f)
		}
		// Damage costs only some names, but a file that was named and is past a limit is refused.
		if err == nil && diag.IsLimit(p.Damage()) {
			err = p.Damage()
		}
		return p, err
	})
}

// Program returns the guest path and the layout of the ELF file that was named, if one was.
func (l *Library) Program() (file string, image *symbols.Image) {
	return "/" + l.programName(), l.program.image
}

func (l *Library) programName() string {
	if l.program.isDebugFile() {
		return withoutDebugSuffix(filepath.Base(l.programPath))
	}
	return filepath.Base(l.programPath)
}

// OpenProgram returns that file's bytes.
func (l *Library) OpenProgram() (File, error) { return l.sharing.Unpacker.Open(l.programPath) }

// Program is an ELF file that was named.
type Program struct {
	File  string // its guest path
	Image *symbols.Image
	Open  func() (File, error)
	Shift uint64 // how far from its own addresses it was said to run
}

var withAddress = regexp.MustCompile(`(?i)^(.+)@(?:0x)?([0-9a-f]{1,16})$`)

// SplitAddress reads FILE@ADDRESS, unless a file has that whole name.
func SplitAddress(named string) (file string, address uint64, hasAddress bool) {
	parts := withAddress.FindStringSubmatch(named)
	if _, err := os.Stat(named); parts == nil || err == nil {
		return named, 0, false
	}
	address, _ = strconv.ParseUint(parts[2], 16, 64) // the pattern allows nothing else
	return parts[1], address, true
}

// shiftOf takes an address that was given for that of a program's first byte, as in its raw image.
func (l *Library) shiftOf(hostPath string, image *symbols.Image) uint64 {
	address, isGiven := l.addresses[hostPath]
	if !isGiven || len(image.Code) == 0 {
		return 0
	}
	lowest := image.Code[0].Address
	for _, s := range slices.Concat(image.Segments, image.Code) {
		// A linker may put the file's own header in the first segment.
		if s.Size > 0 && s.Offset > 0 {
			lowest = min(lowest, s.Address)
		}
	}
	return address - lowest
}

// Programs returns the ELF files that were named.
func (l *Library) Programs() []Program {
	file, image := l.Program()
	if image == nil {
		return nil
	}
	programs := []Program{{File: file, Image: image, Open: l.OpenProgram, Shift: l.shiftOf(l.sources.ELF, image)}}
	for _, p := range l.further {
		open := func() (File, error) { return l.sharing.Unpacker.Open(p.hostPath) }
		programs = append(programs, Program{File: p.file, Image: p.image, Open: open, Shift: l.shiftOf(p.hostPath, p.image)})
	}
	return programs
}

// SearchHost makes guest paths that no root has stand for the host's own, as they
// do for a program that runs here.
func (l *Library) SearchHost() { l.searchesHost = true }

func (l *Library) isProgram(file string) bool {
	return l.sources.ELF != "" && l.executed[file].info == nil &&
		path.Base(file) == cmp.Or(l.programAlias, l.programName())
}

// recognizeProgram lets the ELF file stand for a finished trace's only program,
// whatever it is called now.
func (l *Library) recognizeProgram(methods []event.Method) {
	var programs []string
	for _, m := range methods {
		file := m.Origin.File
		if l.isProgram(file) || l.isFurther(file) {
			return
		}
		if m.Kind == event.Native && !m.Library && isFile(file) && !slices.Contains(programs, file) {
			programs = append(programs, file)
		}
	}
	if len(programs) == 1 {
		l.programAlias = path.Base(programs[0])
	}
}

// outsideRoots looks for a library beside the program, or on the host.
func (l *Library) outsideRoots(file string) (p program, hostPath string) {
	if l.sources.ELF == "" {
		return p, ""
	}
	switch dir := filepath.Dir(l.programPath); {
	case l.searchesHost:
		hostPath = file
	case filepath.IsLocal(file):
		hostPath = filepath.Join(dir, file)
	default:
		hostPath = filepath.Join(dir, path.Base(file))
	}
	l.consult(hostPath)
	if info, err := os.Stat(hostPath); err == nil && info.Mode().IsRegular() && isELF(hostPath) {
		p, _ = l.loadProgram(hostPath) // a file that fails to load counts as missing
	}
	return p, hostPath
}

func isELF(hostPath string) bool {
	f, err := os.Open(hostPath)
	if err != nil {
		return false
	}
	defer f.Close()
	_, err = symbols.ReadImage(f)
	return err == nil
}

func (l *Library) guestObject(file string) (*symbols.Object, error) {
	if hostPath := l.executed[file].hostPath; hostPath != "" {
		p, err := l.loadProgram(hostPath)
		if err != nil {
			return nil, err
		}
		return l.withDebugFile(p, hostPath), nil
	}
	if o := l.furtherObject(file); o != nil {
		return o, nil
	}
	if l.isProgram(file) {
		return l.withDebugFile(l.program, l.programPath), nil
	}
	o, err := loadGuest(l, "elf", file, (*symbols.Roots).Object)
	if err == nil && l.searchesHost {
		return l.withHostDebugFile(o, file), nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return o, err
	}
	if p, hostPath := l.outsideRoots(file); p.Object != nil {
		return l.withDebugFile(p, hostPath), nil
	}
	return nil, err
}

// Image returns the layout of a guest file, or nil if it is not an ELF file to be had.
func (l *Library) Image(file string) *symbols.Image {
	f, err := (&symbols.Roots{Dirs: l.sources.Roots, Consulted: l.consult}).Open(file)
	if err != nil {
		p, _ := l.outsideRoots(file)
		return p.image
	}
	defer f.Close()
	image, _ := symbols.ReadImage(f) // it need not be one
	return image
}

// addressed returns the symbols of AddressedFile.
func (l *Library) addressed() (*symbols.Object, error) {
	switch {
	case l.symbolMap != nil:
		return l.symbolMap, nil
	case l.sources.ELF == "":
		return nil, fs.ErrNotExist
	}
	return loadFile(l, "kernel", l.sources.ELF, readByAddress)
}

func readByAddress(f File) (*symbols.Object, error) {
	defer f.Close()
	return symbols.ReadKernel(f)
}

// AtAddress returns the function that holds an address in an event log.
func (l *Library) AtAddress(address uint64) event.Method {
	object := l.objectAt(AddressedFile, address)
	f := object.FunctionAt(address)
	origin := event.Origin{File: AddressedFile, Offset: address, Inside: address%2 == 1}
	if f.Name != "" {
		origin.Offset = f.Start
		origin.Inside = false
	}
	if object != nil {
		origin.BuildID = object.BuildID
	}
	return l.nativeMethod(event.Native, origin, f.Name)
}

// Improve demangles or deobfuscates a method that came with its name.
func (l *Library) Improve(m *event.Method) {
	resplit(m)
	l.demangle(m)
	l.Deobfuscate(m)
}
