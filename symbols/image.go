package symbols

import (
	"debug/elf"
	"io"
	"strings"
)

// Image is what an ELF file tells its loader.
type Image struct {
	Machine           elf.Machine
	Class             elf.Class
	ByteOrder         elf.Data
	Fixed             bool // it runs only at its own addresses
	HasGo             bool // it holds the Go runtime
	IsMicrocontroller bool // it is for a Cortex-M
	Entry             uint64
	Interpreter       string    // the guest path of its dynamic loader, if it has one
	Segments          []Segment // in the file's order
	// Code is the sections with instructions. A symbol-only file has none.
	Code []Segment
}

// Segment is a part of a file that gets loaded.
type Segment struct {
	Address, Offset uint64
	Size            uint64 // in the file
	MemorySize      uint64
	Executable      bool
}

// usualLoader returns the loader of a symbol-only file, which keeps only the size of its path, or "".
func usualLoader(machine elf.Machine, size uint64) string {
	loaders := map[elf.Machine][]string{
		elf.EM_ARM:     {"/lib/ld-linux.so.3", "/lib/ld-linux-armhf.so.3", "/lib/ld-musl-armhf.so.1"},
		elf.EM_AARCH64: {"/lib/ld-linux-aarch64.so.1", "/lib/ld-musl-aarch64.so.1"},
		elf.EM_RISCV:   {"/lib/ld-linux-riscv64-lp64d.so.1", "/lib/ld-musl-riscv64.so.1"},
		elf.EM_X86_64:  {"/lib64/ld-linux-x86-64.so.2", "/lib/ld-musl-x86_64.so.1"},
	}
	for _, loader := range loaders[machine] {
		if uint64(len(loader))+1 == size {
			return loader
		}
	}
	return ""
}

// ReadImage reads an ELF file's layout, and not its symbols.
func ReadImage(r io.ReaderAt) (*Image, error) {
	var image *Image
	err := withELF(r, func(file *elf.File, _ error) error {
		image = &Image{
			Machine: file.Machine, Class: file.Class, ByteOrder: file.Data,
			Fixed: file.Type == elf.ET_EXEC, Entry: file.Entry, Segments: loadSegments(file),
		}
		image.IsMicrocontroller = file.Machine == elf.EM_ARM && isForCortexM(file)
		for _, p := range file.Progs {
			if p.Type == elf.PT_INTERP {
				const longestPath = 4096
				name, _ := io.ReadAll(io.LimitReader(p.Open(), longestPath)) // a symbol-only file has lost it
				if text, _, _ := strings.Cut(string(name), "\x00"); strings.HasPrefix(text, "/") {
					image.Interpreter = text
				} else {
					image.Interpreter = usualLoader(file.Machine, p.Memsz)
				}
			}
		}
		for _, s := range file.Sections {
			image.HasGo = image.HasGo || s.Name == ".go.buildinfo"
			if s.Type == elf.SHT_PROGBITS && s.Flags&elf.SHF_EXECINSTR != 0 {
				image.Code = append(image.Code, Segment{s.Addr, s.Offset, s.Size, s.Size, true})
			}
		}
		return nil
	})
	return image, err
}
