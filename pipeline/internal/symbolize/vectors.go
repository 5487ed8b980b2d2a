package symbolize

import (
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
	"emutrace/symbols"
)

// This file names the code that a kernel gives to each process.

// Stand-ins for the file of that code.
const (
	VDSOFile   = "[vdso]"
	vectorFile = "[vectors]"
)

const (
	trampolineName = "sigreturn_code"
	signalReturn   = 0xffff0500
)

// vectorFunctions is what 32-bit ARM Linux copies into the vector page, by falling
// address. From signalReturn up it runs in user mode.
var vectorFunctions = []symbols.Function{
	{Name: "__kuser_get_tls", Start: 0xffff0fe0},
	{Name: "__kuser_cmpxchg", Start: 0xffff0fc0},
	{Name: "__kuser_memory_barrier", Start: 0xffff0fa0},
	{Name: "__kuser_cmpxchg64", Start: 0xffff0f60},
	{Name: trampolineName, Start: signalReturn},
	{Name: "exception_vectors", Start: isa.VectorPage, Stub: true},
}

// LocateInProcess finds code in a Linux process's address space, or in the vector page.
func (n *Namer) LocateInProcess(space *symbols.Space, address uint64) event.Location {
	if !isa.IsInVectorPage(address) || space.Find(address) != nil {
		return n.Locate(space, address)
	}
	f := vectorFunctions[slices.IndexFunc(vectorFunctions, func(f symbols.Function) bool { return f.Start <= address })]
	if address < signalReturn {
		return n.LocateAs(event.Kernel, event.KernelFile, f, address)
	}
	return n.LocateAs(event.Native, vectorFile, f, address)
}

// LocateTrampoline returns the place of nameless code that returns from a signal handler.
func (n *Namer) LocateTrampoline(address uint64) event.Location {
	return n.LocateAs(event.Native, vectorFile, symbols.Function{Name: trampolineName, Start: address}, address)
}
