package archive

import (
	"errors"
	"testing"
)

func TestAnArchiveMayReachItsLimitsButNotPassThem(t *testing.T) {
	for want, s := range map[error]*scan{
		errMemberCount: {members: maxMembers - 1},
		errNameBytes:   {nameBytes: maxNameBytes - len("name") - len("target")},
	} {
		s.Input = &Input{ctx: t.Context()}
		if err := s.count("name", "target"); err != nil {
			t.Errorf("at the limit: %v", err)
		}
		if err := s.count("x", ""); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}
