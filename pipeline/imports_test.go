package pipeline_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestImportsPointDownThePackageTable(t *testing.T) {
	table := packageTable(t)
	imports := moduleImports(t)
	for i, name := range table {
		if _, exists := imports[name]; !exists {
			t.Errorf("docs/architecture.md lists %s, which is not a package", name)
		}
		if slices.Index(table, name) != i {
			t.Errorf("docs/architecture.md lists %s twice", name)
		}
		for _, imported := range imports[name] {
			if slices.Contains(table[:i], imported) {
				t.Errorf("%s imports %s, which comes before it in docs/architecture.md", name, imported)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(imports)) {
		if !slices.Contains(table, name) {
			t.Errorf("%s is missing from the package table in docs/architecture.md", name)
		}
	}
}

func TestParsersAndTheEngineKnowNothingOfEachOther(t *testing.T) {
	imports := moduleImports(t)
	for name := range imports {
		stage, _, _ := strings.Cut(name, "/")
		other := map[string]string{"input": "stack", "stack": "input"}[stage]
		if name != "stack/stacktest" && slices.Contains(dependencies(imports, name), other) {
			t.Errorf("%s depends on %s", name, other)
		}
	}
	if !slices.Contains(dependencies(imports, "pipeline"), "stack") {
		t.Error("found no use of the engine")
	}
}

// dependencies returns some packages with all that they import, directly or not.
func dependencies(imports map[string][]string, names ...string) []string {
	for i := 0; i < len(names); i++ {
		for _, imported := range imports[names[i]] {
			if !slices.Contains(names, imported) {
				names = append(names, imported)
			}
		}
	}
	return names
}

// packageTable returns the names in the first column of the package table, in order.
func packageTable(t *testing.T) []string {
	t.Helper()
	page, err := os.ReadFile("../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "\n## Packages")
	section, _, _ = strings.Cut(section, "\n## ")
	var names []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([^|]+)` \\|").FindAllStringSubmatch(section, -1) {
		names = append(names, strings.Split(row[1], "`, `")...)
	}
	return names
}

// moduleImports returns what each package of the module imports from the module, outside tests.
// It parses the files itself, so that those for other systems count too.
func moduleImports(t *testing.T) map[string][]string {
	t.Helper()
	module := os.DirFS("..")
	imports := map[string][]string{}
	err := fs.WalkDir(module, ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		isIgnored := entry.Name() == "testdata" || file != "." && strings.HasPrefix(entry.Name(), ".")
		if entry.IsDir() && isIgnored {
			return fs.SkipDir
		}
		if path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go") {
			return nil
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), path.Join("..", file), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		name := nameInTable(path.Dir(file))
		found := imports[name]
		for _, spec := range parsed.Imports {
			dir, inModule := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "emutrace/")
			if inModule && !slices.Contains(found, nameInTable(dir)) {
				found = append(found, nameInTable(dir))
			}
		}
		imports[name] = found
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return imports
}

func nameInTable(dir string) string { return strings.TrimPrefix(dir, "pipeline/internal/") }
