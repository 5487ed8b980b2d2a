package event

import "slices"

// Branch is one of the sinks of a [Tee].
type Branch struct {
	Sink
	WantsRuns bool
}

// Tee returns a sink that gives a stream to several. Each gets only the actions that it wants.
func Tee(branches ...Branch) Sink {
	if len(branches) == 1 {
		return branches[0].Sink
	}
	return &tee{branches: branches}
}

type tee struct {
	branches []Branch
	copied   []Event // as a sink may change its batch
}

func (t *tee) WantsSwitches() bool {
	return slices.ContainsFunc(t.branches, func(b Branch) bool { return WantsSwitches(b.Sink) })
}

func (t *tee) Write(batch []Event) error {
	for _, branch := range t.branches {
		wantsSwitches := WantsSwitches(branch.Sink)
		t.copied = t.copied[:0]
		for _, e := range batch {
			if (e.Action != Run || branch.WantsRuns) && (e.Action != Switch || wantsSwitches) {
				t.copied = append(t.copied, e)
			}
		}
		if err := branch.Write(t.copied); err != nil {
			return err
		}
	}
	return nil
}

func (t *tee) Close() error {
	for _, branch := range t.branches {
		if err := branch.Close(); err != nil {
			return err
		}
	}
	return nil
}
