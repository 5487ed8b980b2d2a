package symbolize

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"emutrace/pipeline/internal/spool"
)

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestMovedFilesAreToldFromNamesakes(t *testing.T) {
	for situation, c := range map[string]struct {
		present string
		found   map[string]string // by name
	}{
		"the longest tail":     {"u.c a/u.c", map[string]string{"/gone/a/u.c": "a/u.c"}},
		"built on Windows":     {"a/u.c", map[string]string{`C:\gone\a\u.c`: "a/u.c"}},
		"equal claims":         {"u.c", map[string]string{"/gone/a/u.c": "", "/gone/b/u.c": ""}},
		"the directory's name": {"u.c", map[string]string{"/gone/app/u.c": "u.c", "/libc/u.c": ""}},
		"a library's namesake": {"a.c b.c u.c", map[string]string{"/x/a.c": "a.c", "/x/b.c": "b.c", "/libc/u.c": ""}},
		"a path that climbs":   {"../u.c", map[string]string{"../u.c": ""}},
	} {
		dir := filepath.Join(t.TempDir(), "app")
		for name := range strings.FieldsSeq(c.present) {
			write(t, filepath.Join(dir, name), name)
		}
		wanted := map[string]WantedSource{}
		for name := range c.found {
			wanted[name] = WantedSource{}
		}
		set := FindSources(wanted, []string{dir}, new(spool.FileSet))
		for name, want := range c.found {
			if file := set.File(name); file.Line(1) != want || (file.Problem == nil) != (want != "") {
				t.Errorf("%s: %s is %+v, want %q", situation, name, file, want)
			}
		}
	}
}

func TestTextIsCleanOrItsProblemIsNamed(t *testing.T) {
	dir := t.TempDir()
	large := write(t, dir+"/large", "")
	if err := os.Truncate(large, maxBytes+1); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		path    string
		wanted  WantedSource
		lines   []string
		problem error
	}{
		{write(t, dir+"/a", "\ufeffa\tb\r\n\xff\x1b[m"), WantedSource{}, []string{"a       b", "\ufffd\\x1b[m"}, nil},
		{write(t, dir+"/b", "x"), WantedSource{Built: time.Unix(1, 0)}, []string{"x"}, ErrSourceIsNewer},
		{write(t, dir+"/c", "x"), WantedSource{LastLine: 2}, nil, errShort},
		{write(t, dir+"/d", "x\x00"), WantedSource{}, nil, errBinary},
		{large, WantedSource{}, nil, errLarge},
		{dir, WantedSource{}, nil, ErrSourceIsMissing},
	} {
		file := FindSources(map[string]WantedSource{c.path: c.wanted}, nil, new(spool.FileSet)).File(c.path)
		if !slices.Equal(file.Lines, c.lines) || !errors.Is(file.Problem, c.problem) {
			t.Errorf("%s: %q, %v", c.path, file.Lines, file.Problem)
		}
	}
}
