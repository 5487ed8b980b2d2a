// Package qemu parses the execution logs of user-mode and system-mode QEMU. They are debugging text, in which threads
// tear each other's lines.
//
// # The log of user mode
//
//   - IN: and instructions (in_asm): How each block ends. We decode the values, as mnemonics vary.
//   - OBJD-T: (in_asm, with no disassembler): A block's bytes. On ARM, a flag in its first Trace tells Thumb.
//   - Trace, Stopped (exec, nochain): Which CPU entered which block, and which block then did not run.
//   - start_code, entry (page): Where the program and its loader are.
//   - System calls, --- SIG (strace): Opened paths, thread exits, forks, signals, and the end.
//   - target_mmap (the trace: items): Where libraries are.
//
// Threads tear each other's system call lines, and results cannot be paired with calls. So a mapping's file is the
// newest opened one whose layout fits, and its descriptor only decides where no file is found.
//
// Without the trace: items, the loader is placed by entry and its own ELF header, and a library by its mmap call.
// Unless that is MAP_FIXED, its address is the next result at which the table of pages shows new code of that size.
// If that fits the calls of two threads, there is a warning.
//
// A log has no stack pointer. A program is taken to change stacks, with a warning, when it runs a function such as
// swapcontext or runtime.mcall, or returns into a named function that has no open call. A stripped program's own
// switches go unnoticed.
//
// A --- SIG line names no thread. A fatal one is put down to the threads that have not run since.
//
// # The log of system mode
//
// Blocks and Trace records are as in user mode. A log is taken for system mode if its start has no line of user
// mode's page or strace, and has a reset, an exception, machine mode, or a Trace record whose flags only a board
// gives.
//
//   - Trace: A core is about to run a translation. The host address identifies it, as -icount makes short copies of a
//     block.
//   - Stopped execution: That block did not run. If several cores were about to run it, their next blocks tell which.
//     The same holds for a rewind.
//   - cpu_io_recompile: rewound: The last block ran only up to where the core goes on. On RISC-V, QEMU 7.2 gives the
//     block's start instead of that address.
//   - ...loaded new PC, ...to EL1 PC, riscv_cpu_do_interrupt: The next block begins a handler. Returns are told from
//     the code.
//   - Taking exception with a data fault; async:0 inside a block: The block was cut before its closing branch, as is
//     one with RISC-V's wfi. It counts up to the fault, or whole on Cortex-M, whose log does not give that address.
//     What is resumed is not counted again.
//   - R13=, x2/sp, SP=: The stack pointer as a block begins. The dump's pc and hart say whose it is.
//   - qemu: fatal: Lockup: The end of the run.
//
// The disassembler splits v8.1-M instructions wrongly, so a block's bytes are joined and decoded again.
package qemu
