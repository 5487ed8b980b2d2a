package proguard

import (
	"slices"
	"strings"
	"testing"

	"emutrace/symbols"
	"emutrace/symbols/text"
)

const sample = "\ufeff# compiler: R8\r\n" + `shop.Cart -> a.a:
# {"id":"sourceFile","fileName":"Cart.kt"}
    int size -> a
    shop.Item[] items -> a
    void add(shop.Item) -> a
    int add(shop.Item[][],long) -> a
    1:2:void shop.Util.check():7:8 -> b
    1:2:void validate():30 -> b
    1:2:void pay():20 -> b
    3:3:void pay():21:21 -> b
    4:4:void trim(int,boolean):40:40 -> c
      # {"id":"com.android.tools.r8.residualsignature","signature":"(I)V"}
    5:5:void trim(int,boolean):41:41 -> c
    6:6:void shop.Merged.run():9:9 -> d
    12:12:void one(int) -> e
    12:12:void two(long) -> e
    void left() -> f
    void right() -> f
shop.Item -> b:
`

func TestMethods(t *testing.T) {
	m, err := Open(strings.NewReader(sample))
	if err != nil {
		t.Fatal(err)
	}
	for situation, c := range map[string][2]string{
		"overloads part by signature":    {"a.a.a(Lb;)V", "shop.Cart.add(Lshop/Item;)V"},
		"arrays":                         {"a.a.a([[Lb;J)I", "shop.Cart.add([[Lshop/Item;J)I"},
		"slashes stay":                   {"a/a.a(Lb;)V", "shop/Cart.add(Lshop/Item;)V"},
		"inlined entries are left out":   {"a.a.b()V", "shop.Cart.pay()V"},
		"a residual signature":           {"a.a.c(I)V", "shop.Cart.trim(IZ)V"},
		"moved from another class":       {"a.a.d()V", "shop.Merged.run()V"},
		"one line holds two overloads":   {"a.a.e(I)V", "shop.Cart.one(I)V"},
		"a method that is not listed":    {"a.a.<init>(La/a;)V", "shop.Cart.<init>(Lshop/Cart;)V"},
		"a signature that is not listed": {"a.a.b(I)V", "shop.Cart.b(I)V"},
		"a class that is not listed":     {"java.util.List.add(Lb;)Z", "java.util.List.add(Lshop/Item;)Z"},
		"an ambiguous name":              {"a.a.f()V", "shop.Cart.f()V"},
	} {
		if got := m.Method(symbols.SplitName(c[0])); got.Name != symbols.SplitName(c[1]) {
			t.Errorf("%s: got %+v, want %s", situation, got, c[1])
		}
	}
	if got := m.Method(symbols.SplitName("a.a.f()V")); got.Source != "Cart.kt" ||
		!slices.Equal(got.Candidates, []string{"left", "right"}) {
		t.Errorf("want the source file and both candidates, got %+v", got)
	}
	got := slices.Concat(m.Field("a.a", "a", 'I'), m.Field("a/a", "a", 'L'))
	got = append(got, m.Class("b[][]"), m.Class("[La/a;"))
	if want := []string{"size", "items", "shop.Item[][]", "[Lshop/Cart;"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEveryLineEndIsRead(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r"} {
		m, err := Open(strings.NewReader("\ufeffshop.Cart -> a:" + end + " void pay() -> b" + end))
		if err != nil {
			t.Fatal(err)
		}
		if got := m.Method(symbols.SplitName("a.b()V")); got.Name != symbols.SplitName("shop.Cart.pay()V") {
			t.Errorf("%q: got %+v", end, got)
		}
	}
}

func TestOtherTextIsRefusedWithItsLine(t *testing.T) {
	tooLong := strings.Repeat("x", text.MaxLineBytes+1)
	for _, mapping := range []string{"\nshop.Cart\n", "\n    int size -> a\n", "a -> b:\n" + tooLong} {
		if _, err := Open(strings.NewReader(mapping)); err == nil || !strings.HasPrefix(err.Error(), "line 2: ") {
			t.Errorf("%.20q: got %v", mapping, err)
		}
	}
}

func FuzzMapping(f *testing.F) {
	f.Add(sample, "a.a.c(I)V")
	f.Fuzz(func(t *testing.T, text, name string) {
		if m, err := Open(strings.NewReader(text)); err == nil {
			obfuscated := symbols.SplitName(name)
			m.Method(obfuscated)
			m.Field(obfuscated.Class, obfuscated.Method, 'L')
			if m.Err() != nil {
				t.Error(m.Err())
			}
		}
	})
}

func BenchmarkOpen(b *testing.B) {
	mapping := strings.Repeat(sample, 50_000)
	b.SetBytes(int64(len(mapping)))
	for b.Loop() {
		if _, err := Open(strings.NewReader(mapping)); err != nil {
			b.Fatal(err)
		}
	}
}
