package pprof

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	pprof "github.com/google/pprof/profile"
	"google.golang.org/protobuf/encoding/protowire"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/input"
)

// Kind is a profile of ours, which has exact calls, or one of another tool, which is read as samples.
var Kind = input.Kind{
	Name:      "pprof",
	Recognize: recognize,
	// Among traces, a profile is more likely to be what one of them was converted to.
	IsSure:  func([]byte) bool { return false },
	Sampled: true,
	Open:    func(in *input.Input) input.Source { return source{in} },
}

const largestProfile = 1 << 30

// recognize wants only fields that a profile has, and among them one that says what its values are.
func recognize(head []byte) (hasType bool) {
	isMessage := func(field protowire.Number) bool { return field <= profileStringTable || field == profilePeriodType }
	for len(head) > 0 {
		field, kind, size := protowire.ConsumeField(head)
		if size < 0 {
			return hasType && errors.Is(protowire.ParseError(size), io.ErrUnexpectedEOF)
		}
		isPacked := field == profileComment && kind == protowire.BytesType
		if field > profileLastField || isMessage(field) != (kind == protowire.BytesType) && !isPacked {
			return false
		}
		if field == profileSampleType || field == profilePeriodType {
			content, _ := protowire.ConsumeBytes(head[1:])
			if !isValueType(content) {
				return false
			}
			hasType = true
		}
		head = head[size:]
	}
	return hasType
}

func isValueType(content []byte) bool {
	for len(content) > 0 {
		field, kind, size := protowire.ConsumeField(content)
		if size < 0 || field > valueTypeUnit || kind != protowire.VarintType {
			return false
		}
		content = content[size:]
	}
	return true
}

type source struct{ *input.Input }

func (s source) Read(ctx context.Context, sink event.Sink) error {
	parsed, err := s.parse(ctx)
	if err != nil {
		return err
	}
	return s.spell(parsed, sink)
}

func (s source) spell(parsed *pprof.Profile, sink event.Sink) error {
	tree := newCallTree(s.Input, parsed)
	if err := tree.describe(); err != nil {
		return err
	}
	for _, sample := range parsed.Sample {
		if err := tree.add(sample); err != nil {
			return err
		}
	}
	defer s.Library.WarnOfTrouble(s.Table)
	return tree.spell(sink)
}

func (s source) parse(ctx context.Context) (*pprof.Profile, error) {
	r, err := s.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	content, err := readAtMost(r, largestProfile)
	if err != nil {
		return nil, err
	}
	parsed, err := pprof.ParseUncompressed(content)
	if err == nil {
		err = parsed.CheckValid()
	}
	if err != nil {
		return nil, diag.Damaged(fmt.Errorf("the profile is cut short or corrupt: %w", err))
	}
	return parsed, nil
}

// describe fills in what the table says of the whole run, and chooses the value that is the time.
func (t *callTree) describe() error {
	p, table := t.parsed, t.in.Table
	table.Timing = event.Timing{Unit: event.Samples, Clocks: event.ThreadOnly, IsSummed: true}
	if p.TimeNanos != 0 {
		table.Date = time.Unix(0, p.TimeNanos)
	}
	if len(p.SampleType) == 0 {
		return diag.Damaged(errors.New("the profile does not say what it measures"))
	}
	t.readComments()
	first := p.SampleType[0]
	t.countsCalls = len(p.SampleType) == 2 && p.SampleType[1].Type == "calls" && p.Period == 1
	if first.Type == "wall" && t.countsCalls {
		table.Clocks = event.WallOnly
	}
	for _, unit := range []event.Unit{event.Instructions, event.Cycles, event.Microseconds, event.Nanoseconds} {
		if t.countsCalls && table.Unit == event.Samples && slices.Contains([]string{first.Type, first.Unit}, string(unit)) {
			table.Unit = unit
		}
	}
	t.isOurs = t.isOurs || t.countsCalls
	if !t.isOurs {
		t.chooseSamples()
	}
	return nil
}

func (t *callTree) readComments() {
	table := t.in.Table
	for _, comment := range t.parsed.Comments {
		key, value, _ := strings.Cut(comment, "=")
		switch note, isNote := ending.ParseNote(strings.TrimPrefix(comment, hidden)); {
		case isNote:
			table.Outcome.Restore(note)
		case key == lengthKey:
			length, unit, _ := strings.Cut(value, " ")
			table.End, _ = strconv.ParseUint(length, 10, 63) // the sum of the calls will do
			if known := event.Unit(unit); known.IsWork() || known.IsTime() {
				table.Unit = known
			}
			t.isOurs = true
		case key == sampleKey:
			table.Sample = value
		case key == programKey:
			t.programs[value] = true
		case key == kernelKey:
			t.kernelFiles[value] = true
		}
	}
}

// chooseSamples takes their count if the profile has that, and else the value that pprof would show.
func (t *callTree) chooseSamples() {
	p, table := t.parsed, t.in.Table
	t.value = slices.IndexFunc(p.SampleType, func(v *pprof.ValueType) bool { return v.Type == "samples" })
	if t.value >= 0 && p.PeriodType != nil && p.Period > 1 {
		table.Sample = fmt.Sprintf("%d %s of %s", p.Period, p.PeriodType.Unit, p.PeriodType.Type)
	}
	if t.value >= 0 {
		return
	}
	t.value = slices.IndexFunc(p.SampleType, func(v *pprof.ValueType) bool { return v.Type == p.DefaultSampleType })
	if t.value < 0 {
		t.value = len(p.SampleType) - 1
	}
	table.Sample = fmt.Sprintf("1 of %s (%s)", p.SampleType[t.value].Type, p.SampleType[t.value].Unit)
	table.Warn("the profile counts no samples, so each stands for " + table.Sample)
}

var errValues = diag.Damaged(errors.New("the profile has values that are negative or too large, " +
	"as a difference of two has; compare those two with --diff"))

// sum fails if a value cannot be added.
func sum(total *uint64, value int64) error {
	*total += uint64(value)
	if value < 0 || *total > math.MaxInt64/2 {
		return errValues
	}
	return nil
}

func readAtMost(r io.Reader, largest int64) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(r, largest+1))
	if int64(len(content)) > largest {
		return nil, diag.OverLimit("the profile is too large", largest, "bytes", "make it with --focus")
	}
	return content, err
}
