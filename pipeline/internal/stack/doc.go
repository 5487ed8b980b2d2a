// Package stack is the engine: it rebuilds calls from an execution stream, and writes an event for every frame that
// opens or closes. It alone owns the loop, the pending branches, the clocks, the threads and the stack meter.
// At a step that the plain rules do not explain it asks a [Guest], which answers with a [Verdict].
//
// # Words and rules
//
//   - Block: Instructions that run in a row, and how the last ends: by falling through, a branch, a jump, a call or a
//     return.
//   - Step: One run of a block. It is quiet if it cannot change the stack.
//   - Pending block: A thread's last block. Its branch is followed once the next address is known.
//   - CPU: What runs stacks: a core, or a thread of a process. Each stack is a thread in the output.
//   - Barrier: A frame between interrupted code and its handler, which keeps the pending block.
//   - Rule: Why a frame opened or closed. emutrace dump --explain prints it.
//
// Instructions are trusted before symbols, as libraries are often stripped. These are the plain rules (branch.go).
//
//   - A call: Pushes a frame that remembers its return address.
//   - A return: Pops to the frame with that address.
//   - A jump to a function's start: Nests as a tail call, which ends with its caller. A chain is bounded, or a state
//     machine would grow it for ever.
//   - A jump through a pointer, back into its own chain of tail calls: Shows that those functions are an
//     interpreter's handlers, which from then on replace each other.
//   - A jump into a function on the stack: Unwinds to it, as for longjmp and C++ exceptions. Into any other, it
//     replaces the top frame.
//   - A linker's stub, or the lazy-binding resolver: Has a short frame, which its target replaces. The import that
//     was asked for names that target.
//
// Whose stack this is goes by the best evidence that there is.
//
//   - The guest says so: a thread of a process, a kernel's switch or its pointer to a task (kernel.go), or Go's g.
//   - The architecture says so: a trap, or a return from one.
//   - The stack pointer fits a parked stack: one of its open calls or its interrupted block leads here, or it lies
//     within a frame of this function (landing.go, tasks.go), or in the range that the stack has used (ranges.go). A
//     stack on which only the scheduler waits is nobody's task (wait.go).
//   - Nothing fits, and the stack pointer has left the stack's range or was replaced, so a new stack begins. One that
//     began at the same place has ended.
//
// Without stack pointers, tasks are guessed from where they resume (guess.go), and the output says so. Java frames
// come only from a VM's reports, and are merged for display (java.go).
//
// Each guest has its own signs that a handler begins and ends.
//
//   - process: It begins at an address given to sigaction, unless a call explains it. In a log, where the last block
//     cannot lead after a signal. It ends at sigreturn.
//   - firmware: It begins where the last block cannot lead, or at a vector. Vectors are learned, and read from a
//     Cortex-M file's table. It ends at mret or eret. On Cortex-M, as the handler's own frame is left.
//   - linux: It begins at a vector, which is known by its name. A signal's handler begins at the next return to user
//     mode. It ends at eret, iret or sysret.
//   - android: It begins at a trap. It ends at a return from it. To another address, that is a signal or a new
//     program.
//
// For lines and inlined calls, the engine also writes a Run event as each block begins. The time until the thread's
// next event is shared equally among its instructions, so filters apply to lines, and costs by line sum to exclusive
// time.
package stack
