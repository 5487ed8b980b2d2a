package callstack

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"path"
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
	if u.names.Locate(&u.space, u.image.Entry+shift).Name == "" {
		u.table.Warn(fmt.Sprintf("%s is stripped, so its code is named by offset; give a build with symbols as --elf", path.Base(u.program)))
	}
	return nil
}

// compareCode notices another build of the program that happens to have the same size.
func (u *userMode) compareCode(offset uint64, code []uint32, narrow bool) {
	var logged []byte
	for _, w := range code {
		switch le := binary.LittleEndian; {
		case u.image.Machine == elf.EM_RISCV && w&3 != 3, u.image.Machine == elf.EM_ARM && narrow && w <= 0xffff:
			logged = le.AppendUint16(logged, uint16(w))
		case u.image.Machine == elf.EM_ARM && narrow:
			logged = le.AppendUint32(logged, bits.RotateLeft32(w, 16))
		default:
			logged = le.AppendUint32(logged, w)
		}
	}
	stored := make([]byte, len(logged))
	if _, err := u.code.ReadAt(stored, int64(offset)); err == nil && len(u.image.Code) > 0 && !bytes.Equal(stored, logged) {
		u.table.Warn(fmt.Sprintf("the instructions in the log differ from those in %s, so its names may be those of another build", path.Base(u.program)))
	}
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

// The evidence that a mapping is of a file, from the weakest up. A descriptor
// says little, as it may be that of another thread's file.
const (
	namedLikeALibrary = 1 << iota
	hasTheDescriptor
	openedAsByALoader
	fitsByPages
	fitsExactly
)

// fileOf returns the newest of the files with the best evidence, or "".
func (u *userMode) fileOf(m qemulog.Mapping, opened []qemulog.Opened) string {
	var best *qemulog.Opened
	strongest := 0
	for i := len(opened) - 1; i >= 0 && m.Descriptor >= 0; i-- {
		if evidence := u.weigh(m, opened[i]); evidence > strongest {
			best, strongest = &opened[i], evidence
		}
	}
	if best == nil {
		return ""
	}
	if best.Descriptor, best.Mapped = m.Descriptor, true; strongest < fitsByPages && u.imageOf(best.Path) != nil {
		u.table.Warn(fmt.Sprintf("%s was not mapped as the file that was found would be, so its names may be those of another build", best.Path))
	}
	return best.Path
}

func (u *userMode) weigh(m qemulog.Mapping, o qemulog.Opened) (evidence int) {
	if image := u.imageOf(o.Path); image != nil && image.Machine == u.image.Machine {
		evidence = fit(image, m)
	} else if image == nil && o.Descriptor >= 0 && strings.Contains(path.Base(o.Path), ".so") && !strings.HasSuffix(o.Path, ".cache") {
		evidence = namedLikeALibrary
	}
	if o.Descriptor == m.Descriptor {
		evidence |= hasTheDescriptor
	}
	if evidence != 0 && o.ClosesOnExec {
		evidence |= openedAsByALoader
	}
	return evidence
}

func (u *userMode) imageOf(file string) *symbols.Image {
	image, known := u.images[file]
	if !known {
		image = u.Library.Image(file)
		u.images[file] = image
	}
	return image
}

// fit compares a mapping with those that a loader makes of a file: of one segment,
// or at first of all.
func fit(image *symbols.Image, m qemulog.Mapping) (evidence int) {
	const page = 1 << 12
	for _, s := range image.Segments {
		last := image.Segments[len(image.Segments)-1]
		for _, size := range []uint64{s.Size, last.Address + last.MemorySize - s.Address} {
			switch length := s.Offset - m.Offset + size; {
			case !s.Executable || s.Offset < m.Offset:
			case length == m.Length:
				return fitsExactly
			case (length+page-1)/page == (m.Length+page-1)/page:
				evidence = fitsByPages
			}
		}
	}
	return evidence
}
