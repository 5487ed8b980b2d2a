package callgrind

import (
	"strings"
	"testing"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile/profiletest"
)

func TestPartialRecursionWithoutLines(t *testing.T) {
	p := profiletest.Build(t, event.Cycles, "7 0 0 +f; 7 1 1 +f; 7 3 3 +f; 7 7 7 -f; 7 7 7 -f; 7 9 9 -f")
	p.Table.Outcome.Cut("cut\nshort")
	var file strings.Builder
	if err := Write(&file, p); err != nil {
		t.Fatal(err)
	}
	const want = `# callgrind format
version: 1
creator: emutrace
desc: Note: the trace is partial: cut\nshort
desc: Clock: thread time
positions: line
event: cycles : cycles
events: cycles
summary: 9

ob=(1) ???
fl=(1) ???
fn=(1) f
0 3
cob=(1)
cfi=(1)
cfn=(2) f'2
calls=1 0
0 6

ob=(1)
fl=(1)
fn=(2)
0 6
cob=(1)
cfi=(1)
cfn=(2)
calls=1 0
0 4

totals: 9
`
	if file.String() != want {
		t.Errorf("got\n%s", &file)
	}
}
