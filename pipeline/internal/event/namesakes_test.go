package event

import "testing"

func TestPartsOfARenamedFunctionAreNoNamesakes(t *testing.T) {
	at := func(offset uint64, inside bool) Method {
		origin := Origin{File: "/app", Offset: offset, Inside: inside}
		return Method{Label: Label{Class: "app", Name: "f"}, Kind: Native, Origin: origin}
	}
	methods := []Method{at(0x28, true), at(0x10, false), at(0x18, true), at(0x20, false)}
	JoinParts(methods)
	var namesakes Namesakes
	for i := range methods {
		namesakes.Add(&methods[i])
	}
	for i, want := range []string{"f [app+0x20]", "f [app+0x10]", "f [app+0x10]", "f [app+0x20]"} {
		if got := namesakes.Placed(&methods[i]).FullName(); got != want {
			t.Errorf("method %d is %q, want %q", i, got, want)
		}
	}
}
