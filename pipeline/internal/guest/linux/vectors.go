package linux

import (
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/naming"
	"emutrace/symbols"
)

// Stand-ins for the file of code that has none.
const (
	bootFile   = "[boot]"
	vectorFile = "[vectors]"
)

// The fixed addresses of 32-bit ARM Linux.
const (
	kernelBase    = 0xbf000000 // with its modules
	vectorPage    = 0xffff0000
	signalReturn  = 0xffff0500
	helperPage    = 0xffff0f00
	vectorPageEnd = 0xffff1000
)

const trampolineName = "sigreturn_code"

// vectorFunctions is what the kernel copies into the vector page, by falling
// address. From signalReturn up it runs in user mode.
var vectorFunctions = []symbols.Function{
	{Name: "__kuser_get_tls", Start: 0xffff0fe0},
	{Name: "__kuser_cmpxchg", Start: 0xffff0fc0},
	{Name: "__kuser_memory_barrier", Start: 0xffff0fa0},
	{Name: "__kuser_cmpxchg64", Start: 0xffff0f60},
	{Name: trampolineName, Start: signalReturn},
	{Name: "exception_vectors", Start: vectorPage, Stub: true},
}

// IsVector reports whether an address is one at which an exception is taken.
func IsVector(address uint64) bool { return address&^0x1f == vectorPage }

func isInVectorPage(address uint64) bool { return address >= vectorPage && address < vectorPageEnd }

func isHelper(address uint64) bool { return address >= helperPage && address < vectorPageEnd }

// Locate finds code in a process's address space, or in the vector page.
func Locate(names *naming.Namer, space *symbols.Space, address uint64) event.Location {
	if !isInVectorPage(address) || space.Find(address) != nil {
		return names.Locate(space, address)
	}
	i := 0
	for vectorFunctions[i].Start > address {
		i++
	}
	if address < signalReturn {
		return names.LocateAs(event.Kernel, event.KernelFile, vectorFunctions[i], address)
	}
	return names.LocateAs(event.Native, vectorFile, vectorFunctions[i], address)
}

// LocateInSystem also finds the kernel's code. While booting, code that no mapping
// holds is the decompressor or the early kernel.
func LocateInSystem(names *naming.Namer, space *symbols.Space, booting bool, address uint64) event.Location {
	switch {
	case address >= kernelBase && !isInVectorPage(address):
		return names.LocateIn(event.Kernel, event.KernelFile, address)
	case booting && address < kernelBase && space.Len() == 0:
		return names.LocateIn(event.Kernel, bootFile, address)
	}
	return Locate(names, space, address)
}
