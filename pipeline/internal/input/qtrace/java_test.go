package qtrace

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"emutrace/pipeline/internal/stack/stacktest"
)

func TestExitWithNoEntryIsDroppedAndCounted(t *testing.T) {
	got := check(t, `
		exit early        |
		enter main        | +main
		exit early        |
		exit native early |
		exit main         | -main`)
	if warnings := got.Table.Warnings(); len(warnings) != 1 || !strings.HasPrefix(warnings[0], "dropped 3 exits") {
		t.Errorf("warnings: %q", warnings)
	}
}

func TestExitOfADeeperFrameUnwindsToIt(t *testing.T) {
	check(t, `
		enter main  | +main
		enter pay   | +pay
		enter check | +check
		enter fail  | +fail
		unwind fail | !fail
		exit pay    | !check -pay
		enter open  | +open -open -main`)
}

func TestNativeMethodsPairByPosition(t *testing.T) {
	check(t, `
		enter native bridge | +bridge
		enter callback      | +callback
		exit callback       | -callback
		exit native another | -bridge`)
}

func TestReusedPIDIsANewThread(t *testing.T) {
	got := check(t, `
		clone 8     |
		switch 8    |
		enter first | +first
		quit        |
		switch 7    | -first
		fork 8      |
		switch 8    |
		enter again | +again -again`)
	if first, again := got.Events[0], got.Events[2]; first.Thread == again.Thread || again.CPU != 10 {
		t.Errorf("got %+v and %+v", first, again)
	}
}

func TestJavaFramesOnTopOfNativeOnes(t *testing.T) {
	check(t, `
		vm        bl       | +vm
		prepare   bl       | +prepare
		report    ret      | +report
		enter main         | -report -prepare +main
		prepare+4 ret      |
		vm+4      bl       |
		alloc     nop      |
		dabt      alloc    |
		k_fault   eret     | +k_fault
		alloc     ret      | -k_fault
		vm+8      bl       |
		report    ret      |
		enter native copy  | +copy
		vm+12     bl       |
		copy      bl       |
		memmove   ret      | +memmove
		copy+4    ret      | -memmove
		vm+16     bl       |
		report    ret      | +report
		exit native copy   | -report -copy
		vm+20     bl       |
		report    ret      |
		exit main          | -main
		vm+24     bl       |
		cleanup   nop      | +cleanup`)
}

func TestHelperIsNoCallerEvenIfInterrupted(t *testing.T) {
	check(t, `
		vm     bl       | +vm
		report nop      | +report
		enter main      | -report +main
		irq    report+4 |
		k_irq  eret     | +k_irq
		report+4 ret    | -k_irq`)
}

// checkBalanced relies on rebuild, which validates the stream.
func checkBalanced(t *testing.T, first string, choices []string) {
	rapid.Check(t, func(rt *rapid.T) {
		lines := rapid.SliceOfN(rapid.SampledFrom(choices), 1, 200).Draw(rt, "lines")
		s, _ := parseScript(t, strings.Join(append([]string{first}, lines...), "\n"))
		if got := s.rebuild(t); len(got.Events) < 2 {
			rt.Fatalf("the first line left no call: %s", got.Text())
		}
	})
}

var javaLines = []string{
	"enter a", "enter b", "enter native c", "exit a", "exit b", "unwind a", "exit native d", "unwind native c",
	"switch 7", "switch 8", "switch 0", "fork 8", "clone 9", "switch 9", "quit", "exec",
}

func TestAnyMethodStreamGivesBalancedEvents(t *testing.T) { checkBalanced(t, "enter main", javaLines) }

func TestAnyExecutionGivesBalancedEvents(t *testing.T) {
	choices := slices.Clone(javaLines)
	for _, place := range []string{
		"a", "a+4", "b", "b+4", "anon", "anon+4", "__a_veneer", "k_a", "k_a+4", "k_b", "sigreturn",
	} {
		for _, ending := range []string{"nop", "b", "bl", "ret", "bx", "eret", "ldm-sp-pc"} {
			choices = append(choices, place+" "+ending)
		}
		choices = append(choices, "irq "+place, "svc "+place, fmt.Sprintf("off\n%s nop", place))
	}
	checkBalanced(t, "main bl", choices)
}

func TestWindowSeesARecordingsSwitchesInsideCalls(t *testing.T) {
	s, _ := parseScript(t, "clone 8\nenter a\nswitch 8\nenter b\nswitch 7\nswitch 8\nswitch 7\nswitch 8\nexit b")
	turns := strings.Repeat("8888888888"+"7777777777", 2) + "8888888888"
	stacktest.CheckTurns(t, 31, turns, s.recording(t, s.files()))
}
