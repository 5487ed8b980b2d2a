package ending

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestTheGravestEndingCountsAndSurvivesItsNotes(t *testing.T) {
	for name, c := range map[string]struct {
		tell func(*Log)
		want Ending
	}{
		"nothing is seen": {func(*Log) {}, Ending{How: Finished}},
		"a status":        {func(l *Log) { l.Exited(3) }, Ending{How: Failed, Status: 3, Reason: "the program failed with status 3"}},
		"the signal that stopped it is no crash": {
			func(l *Log) { l.Died("SIGINT", "it died"); l.Stopped("Ctrl-C", "SIGINT") }, Ending{How: Stopped, Reason: "Ctrl-C"},
		},
		"a crash as it shuts down is one": {
			func(l *Log) { l.Stopped("Ctrl-C", "SIGINT"); l.Died("SIGSEGV", "in f"); l.Died("SIGSEGV", "somewhere") },
			Ending{How: Died, Signal: "SIGSEGV", Reason: "Ctrl-C; in f"},
		},
		"a cut, with caveats": {
			func(l *Log) {
				l.Cut("at byte 7")
				l.Exited(1)
				l.Qualify(Guessed, "a guess")
				l.Qualify(Guessed, "a guess")
				l.EndedIn("main", "f", "main")
			},
			Ending{
				How: Cut, Status: 1, Reason: "the program failed with status 1; at byte 7",
				Caveats: []Caveat{{Guessed, "a guess"}}, Open: []string{"f", "main"},
			},
		},
		"a file with only its reason": {
			func(l *Log) { l.Restore(Note{partialKey, "the program died of SIGBUS"}) },
			Ending{How: Died, Reason: "the program died of SIGBUS"},
		},
		"a note that is damaged": {
			func(l *Log) { l.Restore(Note{howKey, "fail"}) },
			Ending{How: Cut, Reason: `its note of how the run ended cannot be read: "fail"`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var seen, restored Log
			c.tell(&seen)
			for _, note := range Notes(seen.Ending()) {
				parsed, _ := ParseNote(note.String())
				restored.Restore(parsed)
			}
			for _, log := range []*Log{&seen, &restored} {
				if diff := cmp.Diff(c.want, log.Ending(), cmpopts.EquateEmpty()); diff != "" {
					t.Error(diff)
				}
			}
		})
	}
}
