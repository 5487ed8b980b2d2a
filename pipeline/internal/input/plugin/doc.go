// Package plugin parses a program that runs now, under QEMU with our plugin.
// The plugin writes each thread's blocks to a ring in shared memory, and describes blocks and
// mappings in a journal. A [Session] owns that memory, and reads it while QEMU runs.
//
// # The shared memory
//
// The plugin and emutrace share one anonymous file, whose layout is private to a release. Each guest thread has a
// ring of 8-byte steps: a block's id and the low half of the stack pointer. A journal describes blocks, mappings, the
// vDSO, signal handlers, names, forks and execs. Processes that map the same files at the same places share their
// blocks. Marks between the steps tell of system calls and of leaps of the stack pointer. Each takes a stamp from one
// counter, and the reader goes by those, so a fiber is parked before another thread resumes it. A full ring stalls
// its thread. The write position is stored after every block, so a killed program loses nothing.
//
// QEMU before 9.0 gives plugins no registers, and later versions are slow to. So the plugin reads the stack pointer
// from QEMU's own state of the processor, whose address generated code keeps in rbp (x19 on an AArch64 host, which
// has not been run). No version promises this. The first block checks that the value points at the program's
// arguments. If it does not, or if EMUTRACE_REGISTER_INTERFACE is set, the plugin asks QEMU for the register. Without
// that interface too, record uses the log. A board has no arguments, so where QEMU has the interface, the state is
// read only after it has agreed with that on eight values.
//
// At an execve the plugin asks the reader how to run the file, and executes that QEMU in place of its own. QEMU would
// reorder the environment and obey parts of it, so each entry passes as INDEX=ENTRY, and is restored before the first
// block.
//
// QEMU tells plugins of no fault and no fatal signal. So the plugin takes the place of two of QEMU's imports. At
// siglongjmp, by which QEMU leaves a block at an exception, it reads the pc of the instruction that faulted. At kill,
// by which QEMU ends itself, it marks the thread that took the signal. Where the state cannot be read, a block that
// faults counts whole.
package plugin
