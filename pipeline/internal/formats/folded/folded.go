// Package folded writes the folded stacks that flame graph tools read: one line
// for each stack, with frames parted by semicolons, and then its time.
package folded

import (
	"bufio"
	"io"
	"regexp"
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
	for _, thread := range p.Children(profile.Root) {
		line := []byte(frame(p.Thread(thread).Caption()))
		ends := []int{len(line)} // by depth, where that frame ends in line
		for n, stack := range p.Stacks(thread) {
			name := event.At(&names, n.Method)
			if *name == "" {
				*name = ";" + frame(p.Method(n.Method).FullName())
			}
			line = append(line[:ends[len(stack)-1]], *name...)
			ends = append(ends[:len(stack)], len(line))
			if n.Self == 0 {
				continue
			}
			line = append(strconv.AppendUint(append(line, ' '), n.Self, 10), '\n')
			if _, err := out.Write(line); err != nil {
				return err
			}
		}
	}
	return out.Flush()
}

// Readers take a last word that is a number for a second count, and "#" for a comment.
var misleading = regexp.MustCompile(`^#| +([\d.]*)$`)

// frame replaces the characters that would mislead a reader, as the format cannot escape them.
func frame(name string) string {
	return misleading.ReplaceAllString(strings.ReplaceAll(words.Printable(name), ";", ":"), "_$1")
}
