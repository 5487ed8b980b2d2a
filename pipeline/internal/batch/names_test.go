package batch

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"emutrace/pipeline/internal/archive"
)

func TestStemsAreShortUnlessTheyWouldMeet(t *testing.T) {
	for situation, c := range map[string]struct{ names, want string }{
		"alone":                     {"a/run.tar.zst b.trace.gz c.d/", "a/run b c.d"},
		"two packagings":            {"run.zip run.tgz run/", "run.zip run.tgz run"},
		"differing only in case":    {"Run.zip run.tgz", "Run.zip run.tgz"},
		"beside its unpacked files": {"run.zip run/first/", "run.zip run/first"},
		"one inside the other":      {"run.tar run.tar.gz", "run.tar run.tar.gz"},
		"nothing but an extension":  {"a/.zip", "a/.zip"},
	} {
		var names []name
		for _, path := range strings.Fields(c.names) {
			names = append(names, name{strings.TrimSuffix(path, "/"), strings.HasSuffix(path, "/")})
		}
		if got := stems(names); !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%s: got %v, want %s", situation, got, c.want)
		}
	}
}

func TestMembersCannotLeaveTheirDirectoryOrMeet(t *testing.T) {
	var traces []archive.Trace
	for _, member := range []string{
		".", "..", "../../etc/x", "c:/x", "a\nb", "a_b", "A_B", ".emutrace/x", "-rf", strings.Repeat("é", 300),
	} {
		traces = append(traces, archive.Trace{Member: member})
	}
	seen := map[string]bool{}
	for _, stem := range (&Item{Stem: "run"}).Stems(traces) {
		inside, _ := strings.CutPrefix(stem, "run/")
		if inside == stem || !filepath.IsLocal(inside) || strings.ContainsAny(stem, "\n:") ||
			strings.Contains(stem, "/.") || len(stem) > 200 || seen[fold(stem)] {
			t.Errorf("a member's stem is %q", stem)
		}
		seen[fold(stem)] = true
	}
}
