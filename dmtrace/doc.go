// Package dmtrace reads and writes Android's method trace files, the ".trace"
// files of traceview and dmtracedump.
//
// A file is a key, which is text that names threads and methods, and then
// binary records of entries and exits.
//
// # The format
//
// A .trace is a key text, a header that starts with SLOW, and little-endian records. The key has the sections
// *version, *threads, *methods and *end. A record is a thread, a method id whose low two bits are the action (0
// entry, 1 exit, 2 exit by exception), and one or two times.
//
//   - Version 1 has records of 9 bytes, with one clock. It is only read.
//   - Version 2 has 10 bytes. It is written with a 16-byte header, clock=thread-cpu, and no action 2.
//   - Version 3 has 14 bytes, with thread and wall time. It is written with a 32-byte header, clock=dual, and six
//     fields for every method, which is what all viewers agree on.
//   - 0xF2 and 0xF3 stream versions 2 and 3: names come between the records, and the key last, if at all.
//
// A trace with only a wall clock is written with clock=wall and records of 10 bytes. A line end in a thread's name is
// read as part of the name, and written as \n.
package dmtrace
