// Package hprof reads, writes and renames the profiles and heap dumps of Java's
// hprof agent, of HotSpot and of Android.
//
// # The binary format
//
// A binary file is big-endian: JAVA PROFILE 1.0.x, the size of an id, a date, and records of a tag, a time and a
// length. We check the length of the 14 known records and skip others. Of several CPU_SAMPLES records the last
// counts, as each includes those before. Frames of one method merge, whatever their lines.
//
// We write version 1.0.2 with 4-byte ids, in which everything is defined once and before its use. A native frame has
// line -3, and its guest file as its source. resym reads a file twice: it writes strings and classes first, then an
// empty trace for each one that the heap lacks, and then the rest with its references to names changed.
package hprof
