// Package agent speaks the hprof agent's socket protocol in the place of a VM, and
// answers from a recorded trace.
//
// # The protocol
//
// The agent dials the front end and sends it an hprof stream. A command is a tag byte, a 4-byte serial, a 4-byte
// length and a body. As in the JDK's agent, the tag alone decides how long that is.
//
//   - 1: Collect garbage. It has no reply.
//   - 2: Dump the heap. The reply is heap records.
//   - 3: Allocation sites, with 2 bytes of flags and a cutoff as a float. The reply is ALLOC_SITES.
//   - 4: Heap summary. The reply is HEAP_SUMMARY.
//   - 5: Exit.
//   - 6: Dump the traces that were not yet sent.
//   - 7: CPU samples since the last clear, with 2 unused bytes and a cutoff. The reply is CPU_SAMPLES.
//   - 8: Control, with a 2-byte sub-command. 1, 2 and 6 are for allocations. 3 and 4 switch sampling on and off for a
//     thread's id, in either byte order, or for all with 0. 5 clears samples, and 7 sets a 2-byte depth.
//   - 255: No more commands; it is the tag alone. The agent sends CPU_SAMPLES once the trace has ended, and exits.
package agent
