package lcov

import (
	"slices"
	"strings"
	"testing"
)

func TestWhichSourcesAreCovered(t *testing.T) {
	all := strings.Fields(`/app/src/a.c /app/tests/t.c /usr/include/c++/12/vector /rustc/1a2b/library/core/src/ops.rs
		/home/me/.cargo/registry/src/x/lib.rs /opt/go/src/runtime/proc.go /opt/go/src/fmt/print.go ../../src/libgcc/div.c`)
	for name, c := range map[string]struct {
		Choice
		want string
	}{
		"the user's own":      {Choice{}, "/app/src/a.c /app/tests/t.c"},
		"less a folder":       {Choice{Exclude: []string{"tests/"}}, "/app/src/a.c"},
		"a glob":              {Choice{Include: []string{"*.c"}, Exclude: []string{"/app"}}, "../../src/libgcc/div.c"},
		"a toolchain's too":   {Choice{Include: []string{"/usr/include", "a.c"}}, "/app/src/a.c /usr/include/c++/12/vector"},
		"a mistyped pattern":  {Choice{Include: []string{"a.c", "scr"}}, "no source file matches"},
		"all of them refused": {Choice{Exclude: []string{"*"}}, "leaves no source file"},
	} {
		paths, err := c.of(slices.Clone(all))
		if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && strings.Join(paths, " ") != c.want {
			t.Errorf("%s: got %q, %v", name, paths, err)
		}
	}
}
