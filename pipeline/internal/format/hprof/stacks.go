package hprof

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"time"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile"
)

// Stack is the samples of one thread that have the same innermost frames. It refers
// to the call tree for them, as copies would grow with the square of the depth.
type Stack struct {
	Thread event.ThreadID
	Count  uint64

	profile   *profile.Profile
	innermost profile.NodeID
	depth     int // the most frames to keep
	key       stackKey
}

// stackKey is a digest of a stack's thread and methods.
type stackKey [sha256.Size]byte

// methods visits the stack's frames, the innermost first.
func (s Stack) methods() iter.Seq[event.MethodID] {
	return func(yield func(event.MethodID) bool) {
		n := &s.profile.Nodes[s.innermost]
		for range s.depth {
			if n.Method == profile.NoMethod || !yield(n.Method) {
				return
			}
			n = &s.profile.Nodes[n.Parent]
		}
	}
}

// Stacks cuts each sampled node's path to a depth, and merges those that are then
// equal. The most frequent come first.
func Stacks(p *profile.Profile, depth int, countOf func(profile.NodeID) uint64) (stacks []Stack, total uint64) {
	places := map[stackKey]int{}
	var encoded []byte
	for id := range profile.NodeID(len(p.Nodes)) {
		s := Stack{Thread: p.Nodes[id].Thread, Count: countOf(id), profile: p, innermost: id, depth: depth}
		if s.Count == 0 {
			continue
		}
		total += s.Count
		encoded = binary.AppendUvarint(encoded[:0], uint64(s.Thread))
		for method := range s.methods() {
			encoded = binary.AppendUvarint(encoded, uint64(method))
		}
		s.key = sha256.Sum256(encoded)
		if place, known := places[s.key]; known {
			stacks[place].Count += s.Count
		} else {
			places[s.key] = len(stacks)
			stacks = append(stacks, s)
		}
	}
	slices.SortStableFunc(stacks, func(a, b Stack) int { return cmp.Compare(b.Count, a.Count) })
	return stacks, total
}

// CheckSize refuses a profile that is too large, or whose counts Java would read as negative.
func CheckSize(p *profile.Profile, depth int) error {
	if p.Time() > math.MaxInt32 {
		what := fmt.Sprintf("%d samples are too many for hprof", p.Time())
		return diag.OverLimit(what, math.MaxInt32, "", "raise --sample-interval")
	}
	return p.CheckStacks(depth, false)
}

// spelling is a frame as libcore's reader compares it, which leaves out the signature.
type spelling struct {
	class, name, source string
	line                int32
}

// spellings gives each method of a profile a frame that equals no other's. An
// overload that nothing else tells apart has its signature in its name.
func spellings(p *profile.Profile) map[event.MethodID]spelling {
	frames := map[event.MethodID]spelling{}
	uses := map[spelling]int{}
	var order []event.MethodID
	for _, n := range p.Nodes {
		if _, known := frames[n.Method]; !known && n.Method != profile.NoMethod {
			frames[n.Method] = spell(p.Method(n.Method))
			order = append(order, n.Method)
			uses[frames[n.Method]]++
		}
	}
	taken := map[spelling]bool{}
	for _, id := range order {
		s := frames[id]
		if uses[s] > 1 {
			s.name += valid(p.Method(id).Signature)
		}
		for taken[s] {
			s.name += "'"
		}
		frames[id] = s
		taken[s] = true
	}
	return frames
}

func spell(m *event.Method) spelling {
	s := spelling{valid(cmp.Or(m.PlacedClass(), noClass)), valid(m.Name), valid(m.Source), unknownLine}
	if m.Unnamed {
		s.name = valid(m.BareName())
	}
	if m.Kind != event.Java {
		s.source = valid(m.Origin.File)
		s.line = nativeLine
		if !isGuestFile(s.source) || m.PlacedClass() != m.Class {
			s.source = "[" + strings.Trim(s.class, "[]") + "]"
		}
	} else if m.Line > 0 {
		s.line = int32(min(m.Line, math.MaxInt32))
	}
	return s
}

func valid(text string) string { return strings.ToValidUTF8(text, "\ufffd") }

// threadSerials gives each thread its pid where that is unique and above 0.
func threadSerials(table *event.Table) []int64 {
	return event.UniquePIDs(table.Threads(), 1, 999_999_999)
}

// dateOf returns when recording began, or the epoch if that is not known.
func dateOf(table *event.Table) time.Time {
	if table.HasDate() {
		return table.Date
	}
	return time.Unix(0, 0)
}

// firstTrace is where the agent, too, begins to number traces.
const firstTrace = 300001
