// Package qtrace reads and writes the trace directory of the ARM Android
// emulator, versions 1 and 2. It knows the wire format and nothing of symbols
// or call stacks.
//
// Every reader streams, never writes to the trace, and reports damage as a
// [*StreamError].
//
// # The streams
//
// Time counts simulated cycles on one CPU, from 1. It stands still while tracing is off.
//
//   - qtrace.static: An 88-byte header with the version and the date; then each translated block's number, address
//     and instructions, in little-endian words.
//   - qtrace.bb: Block, start time, repeats and stride. The repeats of up to 1,024 records interleave. Block 0 marks
//     the end.
//   - qtrace.exc: Interrupts, faults and system calls: which block execution they follow, and where the code goes on.
//   - qtrace.pid: Switches, fork, clone, exec, exit, mmap, munmap, names, and symbols of generated code.
//   - qtrace.method: Java entries and exits: time, address, pid and kind.
//   - qtrace.dexlist: The output of dexlist: for each jar, its methods' offsets and names.
//   - qtrace.insn, .load, .store: Never read.
//
// The four streams in the middle are variable-length numbers, mostly differences from the previous record, and end in
// zeros. A number's leading one bits give its length.
package qtrace
