package plugin

import (
	"bytes"
	"debug/elf"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/symbols"
)

var fullVersion = regexp.MustCompile(`^(.*\.so\.\d+)(\.\d+)+$`)

// asLinked returns the name that programs ask for a library by, as in libz.so.1 for libz.so.1.2.13.
// The kernel gives only the file that the link leads to.
func asLinked(host string) string {
	link := fullVersion.ReplaceAllString(host, "$1")
	if target, err := filepath.EvalSymlinks(link); err == nil && target == host {
		return link
	}
	return host
}

// guestPath takes the sysroot off the host's path of a file.
func (p *program) guestPath(host string) string {
	for _, root := range slices.Backward(p.in.Symbols.Roots) {
		root, _ = filepath.Abs(root)          // a root that cannot be found holds no file
		root, _ = filepath.EvalSymlinks(root) // likewise
		if rest, isUnder := strings.CutPrefix(host, root+"/"); isUnder && root != "" {
			return "/" + rest
		}
	}
	return host
}

// mapVDSO maps the library that the kernel gives to each process, from the bytes at its address.
func (p *program) mapVDSO(in *input.Process, address uint64, memory []byte) {
	const headerBytes = 64
	// It has one name in a trace, so only that of the first program's processor gets symbols.
	if len(memory) < headerBytes || in.Architecture != p.root.Architecture {
		return
	}
	// Section headers are not loaded, so the ELF header must not point at them.
	memory = slices.Clone(memory)
	if in.Image.Class == elf.ELFCLASS64 {
		clear(memory[40:48])
		clear(memory[60:64])
	} else {
		clear(memory[32:36])
		clear(memory[48:52])
	}
	p.in.Library.AddImage(symbolize.VDSOFile, memory)
	// The bytes may go on into the next mapping.
	if image, err := symbols.ReadImage(bytes.NewReader(memory)); err == nil && len(image.Segments) > 0 {
		in.Map(symbols.Mapping{Start: address, End: address + image.Segments[0].Size, Path: symbolize.VDSOFile})
	}
}
