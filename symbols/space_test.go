package symbols

import (
	"fmt"
	"testing"
)

func wantAt(t *testing.T, s *Space, want map[uint64]string) {
	t.Helper()
	for address, place := range want {
		got := ""
		if m := s.Find(address); m != nil {
			got = fmt.Sprintf("%s+%#x", m.Path, m.FileOffset(address))
		}
		if got != place {
			t.Errorf("%#x is %q, want %q", address, got, place)
		}
	}
}

func TestUnmapCutsMappings(t *testing.T) {
	var s Space
	s.Map(Mapping{Start: 0x1000, End: 0x5000, Offset: 0x100, Path: "a"})
	s.Map(Mapping{Start: 0x5000, End: 0x7000, Path: "b"})
	s.Unmap(0x2000, 0x3000)
	s.Unmap(0x4000, 0x6000)
	s.Unmap(0x9000, 0xa000)
	wantAt(t, &s, map[uint64]string{
		0x1fff: "a+0x10ff", 0x2000: "", 0x3000: "a+0x2100", 0x5000: "", 0x6000: "b+0x1000", 0x7000: "",
	})
}

func TestMapReplacesWhatItOverlapsButNotInAFork(t *testing.T) {
	var parent Space
	parent.Map(Mapping{Start: 0x1000, End: 0x4000, Path: "a"})
	child := parent.Fork()
	child.Map(Mapping{Start: 0x2000, End: 0x3000, Path: "b"})
	wantAt(t, child, map[uint64]string{0x1000: "a+0x0", 0x2000: "b+0x0", 0x3000: "a+0x2000"})
	wantAt(t, &parent, map[uint64]string{0x2000: "a+0x1000"})
	if !child.Find(0x1000).Program || child.Find(0x2000).Program {
		t.Error("only the first file mapped is the program")
	}
}

func TestGeneratedCodeReachesToTheNextSymbolOrMapping(t *testing.T) {
	var s Space
	s.Map(Mapping{Start: 0x9000, End: 0xa000, Path: "lib"})
	s.AddSymbol(0x1000, "first")
	s.AddSymbol(0x2000, "removed")
	s.AddSymbol(0x3000, "last")
	s.RemoveSymbol(0x2000)
	for address, want := range map[uint64]string{0xfff: "", 0x2800: "first", 0x3000: "last", 0x9000: ""} {
		if f, ok := s.Generated(address); ok != (want != "") || ok && f.Name != want {
			t.Errorf("%#x is %q (%v), want %q", address, f.Name, ok, want)
		}
	}
}
