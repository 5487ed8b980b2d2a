package symbols

import "testing"

func TestSplitName(t *testing.T) {
	for name, want := range map[string]Name{
		"java.util.LinkedList.size()I": {"java.util.LinkedList", "size", "()I"},
		"a.B.<init>(Lc.d;)V":           {"a.B", "<init>", "(Lc.d;)V"},
		"a.b(c.d(e))":                  {"a", "b", "(c.d(e))"},
		"..x()":                        {".", "x", "()"},
		"main.(*T).Hot":                {Method: "main.(*T).Hot"},
		"main.F[go.shape.func(int)]":   {Method: "main.F[go.shape.func(int)]"},
		"no.parenthesis":               {Method: "no.parenthesis"},
		"no_dot(a.b)":                  {Method: "no_dot(a.b)"},
		".leading()":                   {Method: ".leading()"},
		"":                             {},
	} {
		if got := SplitName(name); got != want {
			t.Errorf("SplitName(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestParenthesesInsideANameAreNoSignature(t *testing.T) {
	for _, want := range [][2]string{
		{"main.(*T).Hot"}, {"main.(*T[go.shape.int]).Hot.func1"}, {"main.Map[go.shape.func(int) bool]"},
		{"<() as std::process::Termination>::report"}, {"core::ptr::drop_in_place<(u8, fn(i32))>"},
		{"<fn() as a::B>::c::{{closure}}"}, {"a::b (.llvm.7)"}, {"(anonymous namespace)::f"},
		{"f(int)::{lambda(char)#1}::operator()", "(char) const &&"}, {"log", "(...)"}, {"memcpy (resolver)"},
		{"f", "(int) [clone .isra.0] [clone .cold]"},
	} {
		if name, signature := SplitFunction(want[0] + want[1]); [2]string{name, signature} != want {
			t.Errorf("got %q and %q, want %q", name, signature, want)
		}
	}
}

func TestSplitDemangledFunction(t *testing.T) {
	for symbol, want := range map[string][2]string{
		"memcpy":                 {"memcpy", ""},
		"_ZNK3geo5AdderclEii":    {"geo::Adder::operator()", "(int, int) const"},
		"_ZN12_GLOBAL__N_11fEv":  {"(anonymous namespace)::f", "()"},
		"_Z4callPFviE":           {"call", "(void (*)(int))"},
		"_Z7guardedv.cold":       {"guarded", "() [clone .cold]"},
		"_Znot a mangled name )": {"_Znot a mangled name )", ""},
	} {
		if name, signature := SplitFunction(Demangle(symbol)); [2]string{name, signature} != want {
			t.Errorf("%s gives %q and %q, want %q", symbol, name, signature, want)
		}
	}
}

func TestARustNameKeepsItsUnderscore(t *testing.T) {
	for symbol, want := range map[string]string{
		"_ZN3std2io5stdio6_print17h0123456789abcdefE": "std::io::stdio::_print",
		"_ZN13_$LT$impl$GT$3fmt17h0123456789abcdefE":  "<impl>::fmt",
	} {
		if got := Demangle(symbol); got != want {
			t.Errorf("%s is %q, want %q", symbol, got, want)
		}
	}
}
