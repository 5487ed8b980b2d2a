package report

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/words"
)

// The errors that [Judge] wraps.
var (
	ErrSlower  = errors.New("total time grew")
	ErrPartial = errors.New("partial")
)

// Judge fails a comparison in which the time grew by more than a percentage, or that cannot be trusted.
func Judge(r *Profile, allowed float64) error {
	grown := r.growth
	if r.byEndedCalls {
		grown = r.ended.growth
	}
	switch {
	case r.doubt != nil:
		return r.doubt
	case r.Benchmarks != nil:
		return r.judgeEach(allowed)
	case grown > allowed:
		return fmt.Errorf("%w by %.2f%%, which is over the %v%% allowed", ErrSlower, grown, allowed)
	}
	return nil
}

// side is one of the two runs of a comparison.
type side struct {
	*Profile
	name string
}

// examine says why two runs cannot be judged, or else whether only their calls that ended can.
func examine(report, base *Profile, view job.Settings) (byEndedCalls bool, doubt error) {
	ours, theirs := side{report, "the trace"}, side{base, "the base"}
	if err := cmp.Or(ours.checkWhole(view), theirs.checkWhole(view)); err != nil {
		return false, err
	}
	if err := cmp.Or(ours.checkChildren(theirs), theirs.checkChildren(ours)); err != nil {
		return false, err
	}
	isStopped, isBaseStopped := report.Ending.How == ending.Stopped, base.Ending.How == ending.Stopped
	switch {
	case isStopped && !isBaseStopped:
		return false, ours.partial(report.Ending.Reason + ", and the base's was not")
	case isBaseStopped && !isStopped:
		return false, theirs.partial(base.Ending.Reason + ", and the other was not")
	}
	unfinished := cmp.Or(ours.checkEndsAlike(theirs), theirs.checkEndsAlike(ours))
	if isStopped {
		unfinished = ours.partial(report.Ending.Reason)
	}
	switch {
	case unfinished == nil:
		return false, nil
	case !isStopped && (report.Ending.Open == nil || base.Ending.Open == nil):
		return false, unfinished // one of the two is known to finish
	case report.sums.Table.IsSummed || base.sums.Table.IsSummed:
		return false, fmt.Errorf("%w; a profile does not say which calls ended, so store runs that never finish as .emurun",
			unfinished)
	case len(view.Focus) == 0:
		return false, fmt.Errorf("%w; runs that never finish can be compared under --focus, by its calls that ended",
			unfinished)
	case report.ended.calls != base.ended.calls || report.ended.calls == 0:
		return false, fmt.Errorf("%w; %s of the focus ended in the trace and %s in the base, "+
			"and such runs are compared only by equally many", unfinished,
			words.Count(report.ended.calls, "call"), words.Number(base.ended.calls))
	}
	return true, cmp.Or(ours.checkHang(theirs), theirs.checkHang(ours))
}

// checkChildren lets children fail if they do so on both sides, as a shell's tests do.
func (s side) checkChildren(other side) error {
	failed := s.Ending.Find(ending.FailedChild)
	if failed == nil || slices.Contains(other.Ending.Caveats, *failed) {
		return nil
	}
	return s.partial(failed.Text + ", unlike in " + other.name)
}

// checkHang refuses a run whose last call of the focus has gone on far longer than those that ended,
// unless the other's has too.
func (s side) checkHang(other side) error {
	const manyTimes = 10
	hangs := func(p *Profile) bool { return p.Time-p.ended.time > manyTimes*(p.ended.time/p.ended.calls) }
	if !hangs(s.Profile) || hangs(other.Profile) {
		return nil
	}
	return s.partial("it ends in a call of the focus that seems to hang, after " + words.Time(s.Time-s.ended.time, s.Unit))
}

func (s side) partial(cause string) error {
	return fmt.Errorf("--fail-over needs two whole runs, and %s is %w: %s", s.name, ErrPartial, cause)
}

// A rounded time of fewer ticks may be off by a percent or more.
const fewestTicks = 100

func (r *Profile) isTooShort(time uint64) bool {
	return r.Unit == string(event.Samples) && time < fewestTicks || time/fewestTicks < r.resolution
}

// checkWhole refuses a run that lacks some of its work, or whose figures may be wrong.
func (s side) checkWhole(view job.Settings) error {
	guess := s.Ending.Find(ending.Guessed)
	switch {
	case s.Partial != "":
		return s.partial(s.Partial)
	case s.Ending.Status != 0 || s.Ending.How == ending.Failed:
		return s.partial(s.Ending.Reason)
	case guess != nil && view.Narrows():
		return fmt.Errorf("--fail-over cannot judge a part of %s, as which part it is rests on guesses: %s",
			s.name, guess.Text)
	case s.Unit == string(event.Samples) && s.Time < fewestTicks:
		return fmt.Errorf("--fail-over cannot judge %s by only %s; convert it again with a lower --sample-interval",
			s.name, words.Time(s.Time, s.Unit))
	case s.Time/fewestTicks < s.resolution:
		return fmt.Errorf("--fail-over cannot judge %s, whose total of %s is rounded to steps of %s; "+
			"convert it again without --cpu-mhz", s.name, words.Time(s.Time, s.Unit), words.Time(s.resolution, s.Unit))
	}
	return nil
}

// checkEndsAlike refuses a run that ends inside a function whose calls the other has all ended. An input with no
// mark for its end may be cut at any record, and nothing else shows that.
func (s side) checkEndsAlike(other side) error {
	isLog := s.Ending.Find(ending.OpenCalls) != nil
	ended := slices.DeleteFunc(slices.Clone(s.Ending.Open), func(function string) bool {
		_, isOpenThere := slices.BinarySearch(other.Ending.Open, function)
		// Firmware always ends inside some calls. Which ones is not always known, and changes with inlining.
		return isOpenThere || !isLog && (other.Ending.Open == nil || !other.hasRun(function))
	})
	if len(ended) == 0 {
		return nil
	}
	return s.partial(fmt.Sprintf("it ends with calls open that %s had ended (%s), so it seems to be cut",
		other.name, words.List(ended)))
}

// hasRun also knows the functions that a filter has removed.
func (s side) hasRun(function string) bool {
	return slices.ContainsFunc(s.methods, func(m *event.Method) bool { return m.BareName() == function })
}
