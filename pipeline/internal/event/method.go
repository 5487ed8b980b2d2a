package event

import (
	"cmp"
	"fmt"
	"path"
	"strings"
)

// Kind is the sort of code that a method is.
type Kind uint8

// The kinds.
const (
	Java Kind = iota
	Native
	Kernel
)

func (k Kind) String() string { return [...]string{"java", "native", "kernel"}[k] }

// KernelFile is the file, and so the class, of every kernel function.
const KernelFile = "[kernel]"

// Origin is where a method's code lives. It identifies the method, with or without symbols.
type Origin struct {
	File    string // in the guest; "" if the source does not say
	BuildID string // of that file, if known
	Offset  uint64 // in that file; for the kernel and for code in no file, an address
	// Inside means that Offset is not known to be the start of a function: the
	// code was reached by a return or a jump, and no symbol covered it.
	Inside bool
	// Linked means that the name is one that dynamic linking showed, such as the one that a caller imported.
	Linked bool
}

// Label is a method's name in parts.
type Label struct {
	Class     string // for native code, the base name of its file
	Name      string
	Signature string // "" for a C function
	Source    string // file, or ""
}

// Method is a Java method or a native function.
type Method struct {
	Label
	// Obfuscated is the label before a mapping changed it, if one has.
	Obfuscated Label
	Line       int // in Source; 0 if unknown
	Kind       Kind
	Library    bool // it lives in a mapped file other than its process's executable
	Unnamed    bool // Name is only its offset
	// Interrupt marks the first frame of an interrupt. The same function without the mark is another method.
	Interrupt bool
	Inlined   bool // it is a function as the compiler has copied it into others
	// InHandler marks a call under an interrupt, for the filters alone: no source or output has such a method.
	InHandler bool
	// MoreCalls, in a summed stream, is how many calls an entry stands for besides one.
	MoreCalls uint64
	Origin    Origin
	Within    uint64 // how far into its function Origin is, where [JoinParts] has found that out
	Aliases   string // the other names of its code, one on each line, as when a linker has folded equal functions
	LocalTo   string // the source file of a static function, if known
	// Place tells the function from its namesakes in an output, and is "" if it has none there. It is the
	// file, and if need be the source file or the offset: "libz.so", "/opt/libz.so", "app:a.c", "app+0x4f0".
	Place string
}

// plt is the Name of all the stubs of a file.
const plt = ".plt"

// ByOrigin returns a method that is shown by its file and offset.
func ByOrigin(kind Kind, origin Origin) Method {
	label := Label{Class: path.Base(origin.File), Name: fmt.Sprintf("%#x", origin.Offset)}
	return Method{Label: label, Kind: kind, Unnamed: true, Origin: origin}
}

// BareName returns the name by which people know the method:
// "pkg.Class.method(I)V", "memcpy", "geo::area(int)", "libc.so+0x810".
func (m *Method) BareName() string {
	switch {
	case m.Class == "":
		return m.Name + m.Signature
	case m.Unnamed:
		return m.Class + "+" + m.Name
	case m.Kind == Java:
		return m.Class + "." + m.Name + m.Signature
	case m.Name == plt:
		return cmp.Or(m.Origin.File, m.PlacedClass()) + ":" + m.Name
	}
	return m.Name + m.Signature
}

// FullName is BareName with the Place of a namesake, and with a mark on kernel
// functions, which often have namesakes in the C library.
func (m *Method) FullName() string {
	if m.Place != "" && m.Name != plt {
		return m.QualifiedName()
	}
	if m.Kind == Kernel && !m.Unnamed && m.Class == KernelFile && m.Name != ":kernel" {
		return m.BareName() + " " + KernelFile
	}
	return m.BareName()
}

// Title is QualifiedName with a mark on an inlined function, for people to read.
func (m *Method) Title() string {
	if m.Inlined {
		return m.QualifiedName() + " (inlined)"
	}
	return m.QualifiedName()
}

// QualifiedName is the name with its class, which for native code is its file.
func (m *Method) QualifiedName() string {
	switch {
	case m.Class == "" || m.Kind == Java && !m.Unnamed:
		return m.BareName()
	case m.Unnamed:
		return m.PlacedClass() + "+" + m.Name
	}
	return m.Name + m.Signature + " [" + cmp.Or(m.Place, strings.Trim(m.Class, "[]")) + "]"
}
