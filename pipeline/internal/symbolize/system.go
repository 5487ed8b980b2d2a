package symbolize

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"emutrace/symbols"
)

// This file is for a whole system, whose kernel brings its own names.

// UseKernel takes those. A vmlinux that was named adds its source lines, if it is the same build.
func (l *Library) UseKernel(own *symbols.Object) error {
	named := l.kernel
	l.kernel = own
	if named == nil {
		return nil
	}
	if named.BuildID != "" && own.BuildID != "" && named.BuildID != own.BuildID {
		return fmt.Errorf("%s is another build than the kernel that QEMU boots; give its own vmlinux, or leave out -k",
			l.sources.Kernel)
	}
	own.Path, own.DWARFPath = named.Path, named.DWARFPath
	return nil
}

// Contradicts reports whether a guest file under the roots has other code at an offset.
func (l *Library) Contradicts(file string, offset uint64, code []byte) bool {
	content, err := (&symbols.Roots{Dirs: l.sources.Roots, Consulted: l.consult}).Open(file)
	if err != nil {
		return false
	}
	defer content.Close()
	stored, _ := io.ReadAll(io.NewSectionReader(content, int64(offset), int64(len(code)))) // too little differs too
	if bytes.Equal(stored, code) {
		return false
	}
	// A separate debug file has no code to compare.
	image, err := symbols.ReadImage(content)
	return err == nil && len(image.Code) > 0
}

// HasProgram reports whether a root has one of a name, where a shell would look.
func (l *Library) HasProgram(name string) bool {
	return slices.ContainsFunc([]string{"/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/", "/"}, func(dir string) bool {
		return l.Image(dir+name) != nil
	})
}
