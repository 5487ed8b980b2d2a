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
    java.util.List copy(java.util.Collection) -> i
    void listen(java.lang.Object,shop.Listener) -> j
    void print(java.lang.String) -> k
    void fill(q.Cache,int) -> l
      # {"id":"com.android.tools.r8.synthesized"}
    1:3:void shop.Sync$1.<init>():0:0 -> m
    1:3:void q.Cache.pull():0 -> m
      # {"id":"com.android.tools.r8.synthesized"}
    4:5:void shop.Log.note():7:8 -> m
    4:5:void q.Cache.pull():0 -> m
    6:9:void shop.Sync.pull():20:23 -> m
    6:9:void q.Cache.pull():0 -> m
    1:3:void shop.Sync$1.<init>():0:0 -> n
    1:3:void q.Cache.push():0 -> n
      # {"id":"com.android.tools.r8.synthesized"}
    1:1:void shop.Log.note():7:7 -> o
    1:1:void q.Cache.size$shop$Base():0 -> o
      # {"id":"com.android.tools.r8.synthesized"}
    2:2:void shop.Base.size():9:9 -> o
    2:2:void q.Cache.size$shop$Base():0 -> o
    1:1:void shop.Left.draw():7:7 -> p
    1:1:void q.Cache.draw():0 -> p
      # {"id":"com.android.tools.r8.synthesized"}
    2:2:void shop.Right.draw():9:9 -> p
    2:2:void q.Cache.draw():0 -> p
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
		"narrowed types": {"q.h.i(Ljava/util/Set;)Ljava/util/ArrayList;",
			"shop.Cache.copy(Ljava/util/Collection;)Ljava/util/List;"},
		"narrowed and swapped":             {"q.h.j(Lk/a;[I)V", "shop.Cache.listen(Ljava/lang/Object;Lshop/Listener;)V"},
		"a string has no subtype":          {"q.h.k(Ljava/util/Set;)V", "shop.Cache.k(Ljava/util/Set;)V"},
		"a repackaged argument":            {"q.h.l(Lq/h;I)V", "shop.Cache.fill(Lshop/Cache;I)V"},
		"a method behind a bridge":         {"q.h.m()V", "shop.Sync.pull()V"},
		"a bridge with only a constructor": {"q.h.n()V", "shop.Cache.push()V"},
		"a class merged into its subclass": {"q.h.o()V", "shop.Base.size()V"},
		"sibling classes that were merged": {"q.h.p()V", "shop.Cache.draw()V"},
	} {
		if got := m.Method(symbols.SplitName(c[0])); got.Name != symbols.SplitName(c[1]) {
			t.Errorf("%s: got %+v, want %s", situation, got, c[1])
		}
	}
	for name, want := range map[string][]string{
		"k.a.a()V": {"shop.Ui.left", "shop.Net.right"}, "q.h.f(I)V": {"one", "two"},
		"q.h.p()V": {"shop.Left.draw", "shop.Right.draw"},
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
