package isa

// This file has the little of Linux's interface that both a source and a guest must know.

// The fixed addresses of 32-bit ARM Linux. From HelperPage up, the vector page holds functions for programs to call.
const (
	VectorPage = 0xffff0000
	HelperPage = 0xffff0f00
)

// IsInVectorPage reports whether an address is in that page.
func IsInVectorPage(address uint64) bool { return address&^0xfff == VectorPage }

// IsSignalReturn reports whether a system call's number is that of sigreturn or rt_sigreturn.
func IsSignalReturn(in Set, number int) bool {
	switch in {
	case ARM, Thumb:
		return number == 173 || number == 119
	case X86:
		return number == 15
	}
	return number == 139
}
