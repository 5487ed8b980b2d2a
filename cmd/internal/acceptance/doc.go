// Package acceptance holds only tests. They run the built commands on real
// recordings, and give the results to independent judges and real peers.
//
// The samples in testdata are judged by their truth tables with nothing but Go.
// Any other test whose recordings or tools are absent is skipped, or fails if CI is "true".
package acceptance
