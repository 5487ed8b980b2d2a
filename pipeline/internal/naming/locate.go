package naming

import (
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/symbols"
)

// Stand-ins for the file of code that has none.
const (
	AnonymousFile = "[anonymous]"
	generatedFile = "[generated]"
	bootFile      = "[boot]"
	vectorFile    = "[vectors]"
)

// The fixed addresses of 32-bit ARM Linux.
const (
	kernelStart     = 0xbf000000 // with its modules
	VectorPage      = 0xffff0000
	signalReturn    = 0xffff0500
	HelperPageStart = 0xffff0f00
	vectorPageEnd   = 0xffff1000
)

// vectorFunctions is what the kernel copies into the vector page, by falling
// address. From signalReturn up it runs in user mode.
var vectorFunctions = []symbols.Function{
	{Name: "__kuser_get_tls", Start: 0xffff0fe0},
	{Name: "__kuser_cmpxchg", Start: 0xffff0fc0},
	{Name: "__kuser_memory_barrier", Start: 0xffff0fa0},
	{Name: "__kuser_cmpxchg64", Start: 0xffff0f60},
	{Name: "sigreturn_code", Start: signalReturn},
	{Name: "exception_vectors", Start: VectorPage, Stub: true},
}

// Function is a named function, or all the code between two named functions.
type Function struct {
	symbols.Function
	ID      uint32 // from 1
	Kind    event.Kind
	File    string
	library bool
}

// Location is a place in a function.
type Location struct {
	*Function
	Offset uint64 // in the same terms as the function's Start
}

// Entry reports whether the location is known to be a function's first instruction.
func (l Location) Entry() bool { return l.Name != "" && (l.Offset == l.Start || l.Stub) }

// functionKey leaves out the ID, and which process found the function first.
type functionKey struct {
	file  string
	start uint64
	name  string
}

func (n *Namer) location(kind event.Kind, file string, f symbols.Function, offset uint64) Location {
	key := functionKey{file, f.Start, f.Name}
	function := n.functions[key]
	if function == nil {
		function = &Function{Function: f, ID: uint32(len(n.functions) + 1), Kind: kind, File: file}
		n.functions[key] = function
	}
	return Location{function, offset}
}

func (n *Namer) locateIn(kind event.Kind, file string, offset uint64) Location {
	return n.location(kind, file, n.library.object(file).FunctionAt(offset), offset)
}

// Locate finds user-mode code in an address space.
func (n *Namer) Locate(space *symbols.Space, address uint64) Location {
	if address >= VectorPage && address < vectorPageEnd && space.Find(address) == nil {
		return n.locateInVectorPage(address)
	}
	generated, isGenerated := space.Generated(address)
	if m := space.Find(address); m != nil && m.Path != "" {
		file, offset := strings.TrimSuffix(m.Path, " (deleted)"), m.FileOffset(address)
		if isSharedMemory(file) {
			file = "[" + file[strings.LastIndexByte(file, '/')+1:] + "]"
		}
		if found := n.locateIn(event.Native, file, offset); found.Name != "" || !isGenerated {
			found.library = found.library || !m.Program
			return found
		}
	}
	if isGenerated && generated.Name != "" {
		return n.location(event.Native, generatedFile, generated, address)
	}
	return n.locateInNoFile(space, address)
}

// isSharedMemory is true of mapped paths, like the JIT's cache, that no root can hold.
func isSharedMemory(path string) bool { return strings.HasPrefix(path, "/dev/") }

// locateInNoFile keeps the code of different nameless mappings apart.
func (n *Namer) locateInNoFile(space *symbols.Space, address uint64) Location {
	var stretch symbols.Function
	if m := space.Find(address); m != nil {
		stretch.Start = m.Base
	}
	return n.location(event.Native, AnonymousFile, stretch, address)
}

// LocateInSystem finds code, the kernel's too, in a whole ARM Linux system. While
// booting, code that no mapping holds is the decompressor or the early kernel.
func (n *Namer) LocateInSystem(space *symbols.Space, booting bool, address uint64) Location {
	switch {
	case address >= kernelStart && (address < VectorPage || address >= vectorPageEnd):
		return n.locateIn(event.Kernel, event.KernelFile, address)
	case booting && address < kernelStart && space.Len() == 0:
		return n.locateIn(event.Kernel, bootFile, address)
	}
	return n.Locate(space, address)
}

func (n *Namer) locateInVectorPage(address uint64) Location {
	i := 0
	for vectorFunctions[i].Start > address {
		i++
	}
	if address < signalReturn {
		return n.location(event.Kernel, event.KernelFile, vectorFunctions[i], address)
	}
	return n.location(event.Native, vectorFile, vectorFunctions[i], address)
}

// SignalTrampoline names the code at an address that ends a signal handler.
func (n *Namer) SignalTrampoline(address uint64) Location {
	return n.location(event.Native, vectorFile, symbols.Function{Name: "sigreturn_code", Start: address}, address)
}
