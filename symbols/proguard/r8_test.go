package proguard

import (
	"slices"
	"strings"
	"testing"

	"emutrace/symbols"
)

const optimized = `shop.Ui$$ExternalSyntheticLambda0 -> k.a:
    1:9:void shop.Ui.lambda$open$0(int):40:48 -> run
    1:9:void shop.Ui$$InternalSyntheticLambda$1$ab$0.run():0 -> run
      # {"id":"com.android.tools.r8.synthesized"}
    1:1:void shop.Ui.left():3:3 -> a
    1:1:void merged():0 -> a
      # {"id":"com.android.tools.r8.synthesized"}
    2:2:void shop.Net.right():4:4 -> a
    2:2:void merged():0 -> a
    1:1:void shop.Ui.piece():3:3 -> b
    1:1:void outline():0 -> b
      # {"id":"com.android.tools.r8.synthesized"}
      # {"id":"com.android.tools.r8.outline"}
shop.Cache -> q.h:
    1:1:void q.Cache.evict():0:0 -> a
      # {"id":"com.android.tools.r8.synthesized"}
    1:4:int total(int,java.lang.String):30:33 -> b
    1:2:shop.Kind kindOf(shop.Cache):40:41 -> c
    1:1:void put(int):3:3 -> d
    1:1:void drop(long):7:7 -> d
    void keep(shop.Elsewhere) -> e
    void h(int,long) -> g
    void one(int,long) -> f
    void two(int,char) -> f
`

func openText(t *testing.T, text string) *Mapping {
	t.Helper()
	m, err := Open(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestWhatR8MadeOfMethods(t *testing.T) {
	m := openText(t, optimized)
	for situation, c := range map[string][2]string{
		"a lambda":                      {"k.a.run()V", "shop.Ui.lambda$open$0(I)V"},
		"an outline":                    {"k.a.b()V", "shop.Ui$$ExternalSyntheticLambda0.outline()V"},
		"a new package and an old name": {"q.h.a()V", "shop.Cache.evict()V"},
		"a removed argument":            {"q.h.b(I)I", "shop.Cache.total(ILjava/lang/String;)I"},
		"an unboxed enum":               {"q.h.c(Lq/h;)I", "shop.Cache.kindOf(Lshop/Cache;)Lshop/Kind;"},
		"an unlisted overload":          {"q.h.g(I)V", "shop.Cache.g(I)V"},
		"a string is no enum":           {"q.h.b(II)I", "shop.Cache.b(II)I"},
		"overloads numbered from 1":     {"q.h.d(I)V", "shop.Cache.put(I)V"},
		"a class of another part":       {"q.h.e(Lz/z;)V", "shop.Cache.keep(Lshop/Elsewhere;)V"},
	} {
		if got := m.Method(symbols.SplitName(c[0])); got.Name != symbols.SplitName(c[1]) {
			t.Errorf("%s: got %+v, want %s", situation, got, c[1])
		}
	}
	for name, want := range map[string][]string{
		"k.a.a()V": {"shop.Ui.left", "shop.Net.right"}, "q.h.f(I)V": {"one", "two"},
	} {
		if got := m.Method(symbols.SplitName(name)).Candidates; !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestFormat22IsTakenAtItsWord(t *testing.T) {
	m := openText(t, `# {"id":"com.android.tools.r8.mapping","version":"2.2"}`+"\n"+optimized)
	if got := m.Method(symbols.SplitName("q.h.b(I)I")); got.Listed {
		t.Errorf("got %+v", got)
	}
}

func TestFitCountsObfuscatedNamesOfRenamedClasses(t *testing.T) {
	var methods []symbols.Name
	for _, name := range []string{"q.h.a()V", "q.h.a()V", "q.h.x()V", "q.h.a(J)J", "q.h.toString()V", "z.z.a()V"} {
		methods = append(methods, symbols.SplitName(name))
	}
	fields := []symbols.Name{{Class: "a.a", Method: "a"}, {Class: "a.a", Method: "z"}}
	if got := openText(t, sample+optimized).Fit(methods, fields); got != (Fit{Accounted: 2, Unaccounted: 3}) {
		t.Errorf("got %+v", got)
	}
}
