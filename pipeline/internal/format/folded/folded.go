// Package folded writes the folded stacks that flame graph tools read: one line
// for each stack, with frames parted by semicolons, and then its time.
package folded

import (
	"bufio"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/words"
)

// Write writes a profile. Each stack begins with its thread.
func Write(w io.Writer, p *profile.Profile) error {
	if err := p.CheckStacks(event.MaxDepth, false); err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, 1<<16)
	var names []string
	hasInlined := slices.ContainsFunc(p.Table.Methods(), func(m *event.Method) bool { return m.Inlined })
	for _, thread := range p.Children(profile.Root) {
		line := []byte(frame(p.Thread(thread).Caption()))
		ends := []int{len(line)} // by depth, where that frame ends in line
		var joined []uint64
		if hasInlined {
			joined = joinedTimes(p, thread)
		}
		for n, stack := range p.Stacks(thread) {
			self := n.Self
			if hasInlined {
				self, joined = joined[0], joined[1:]
			}
			name := event.At(&names, n.Method)
			if *name == "" {
				*name = ";" + frame(p.Method(n.Method).FullName())
			}
			line = append(line[:ends[len(stack)-1]], *name...)
			ends = append(ends[:len(stack)], len(line))
			if self == 0 {
				continue
			}
			line = append(strconv.AppendUint(append(line, ' '), self, 10), '\n')
			if _, err := out.Write(line); err != nil {
				return err
			}
		}
	}
	return out.Flush()
}

// joinedTimes returns the time of each of a thread's stacks, in order. A function and its inlined copies
// have one name, so the first of the stacks that read alike gets the time of all.
func joinedTimes(p *profile.Profile, thread profile.NodeID) (times []uint64) {
	type call struct {
		caller int
		name   string
	}
	first := map[call]int{}
	callers := []int{-1} // by depth
	for n, stack := range p.Stacks(thread) {
		c := call{callers[len(stack)-1], p.Method(n.Method).FullName()}
		if _, known := first[c]; !known {
			first[c] = len(times)
		}
		times = append(times, 0)
		times[first[c]] += n.Self
		callers = append(callers[:len(stack)], first[c])
	}
	return times
}

// Readers take a last word that is a number for a second count, and "#" for a comment.
var misleading = regexp.MustCompile(`^#| +([\d.]*)$`)

// frame replaces the characters that would mislead a reader, as the format cannot escape them.
func frame(name string) string {
	return misleading.ReplaceAllString(strings.ReplaceAll(words.Printable(name), ";", ":"), "_$1")
}
