package main

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/printer"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"emutrace/cmd/internal/terminal"
	"emutrace/pipeline"
)

var extend = flag.Bool("extend", false, "add what is new to testdata/surface.list")

var publicPackages = []string{"dmtrace", "pipeline", "qtrace", "symbols", "symbols/proguard"}

// TestTheSurfaceOnlyGrows holds every release to the exported names, JSON fields,
// commands and flags of those before it. Lines are never taken out of the list.
func TestTheSurfaceOnlyGrows(t *testing.T) {
	const list = "testdata/surface.list"
	text, err := os.ReadFile(list)
	if err != nil {
		t.Fatal(err)
	}
	promised, current := slices.Collect(strings.Lines(string(text))), commandLineSurface()
	for _, dir := range publicPackages {
		current = append(current, packageSurface(t, dir)...)
	}
	for _, line := range promised {
		if !slices.Contains(current, line) {
			t.Errorf("gone or changed: %s", line)
		}
	}
	added := slices.DeleteFunc(current, func(line string) bool { return slices.Contains(promised, line) })
	if *extend {
		err = os.WriteFile(list, []byte(strings.Join(slices.Sorted(slices.Values(append(promised, added...))), "")), 0o666)
	} else if len(added) > 0 {
		err = fmt.Errorf("new, and a promise once 'go test ./cmd/emutrace -extend' lists it:\n%s", strings.Join(added, ""))
	}
	if err != nil {
		t.Error(err)
	}
}

func commandLineSurface() (lines []string) {
	for _, c := range commands() {
		flags, _ := c.flags(new(terminal.Terminal))
		flags.VisitAll(func(f *pflag.Flag) {
			lines = append(lines, fmt.Sprintf("emutrace %s --%s %s\n", c.name, f.Name, f.Value.Type()))
			if f.Shorthand != "" {
				lines = append(lines, fmt.Sprintf("emutrace %s --%s is -%s\n", c.name, f.Name, f.Shorthand))
			}
			for _, choice := range f.Annotations[choicesAnnotation] {
				lines = append(lines, fmt.Sprintf("emutrace %s --%s=%s\n", c.name, f.Name, choice))
			}
		})
	}
	return append(lines, fmt.Sprintln("emutrace writes by default", pipeline.Formats()[0]))
}

func packageSurface(t *testing.T, dir string) (lines []string) {
	t.Helper()
	add := func(words ...string) {
		lines = append(lines, dir+": "+strings.Join(strings.Fields(strings.Join(words, " ")), " ")+"\n")
	}
	sources, _ := filepath.Glob(filepath.Join("../..", dir, "*.go"))
	for _, source := range slices.DeleteFunc(sources, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), source, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		ast.FileExports(file)
		ast.Inspect(file, func(node ast.Node) bool { return describeNode(node, add) })
	}
	return lines
}

// describeNode leaves out the names of parameters, which callers do not depend on.
func describeNode(node ast.Node, add func(...string)) (descend bool) {
	switch n := node.(type) {
	case *ast.FuncDecl:
		if receiver := typesOf(n.Recv); n.Recv == nil || ast.IsExported(strings.Trim(receiver, "(*")) {
			add("func", receiver, n.Name.Name, typesOf(n.Type.TypeParams), typesOf(n.Type.Params), typesOf(n.Type.Results))
		}
	case *ast.ValueSpec:
		for i, name := range n.Names {
			value := ""
			if literal, isLiteral := n.Values[min(i, len(n.Values)-1)].(*ast.BasicLit); isLiteral {
				value = "= " + literal.Value
			}
			add("value", name.Name, spell(n.Type), value)
		}
	case *ast.TypeSpec:
		structure, isStruct := n.Type.(*ast.StructType)
		if !isStruct {
			add("type", n.Name.Name, spell(n.Type))
			break
		}
		add("type", n.Name.Name, "struct")
		for _, field := range structure.Fields.List {
			for _, name := range field.Names {
				add("field", n.Name.Name+"."+name.Name, spell(field.Type), tagOf(field))
			}
			if len(field.Names) == 0 {
				add("field", n.Name.Name, "embeds", spell(field.Type))
			}
		}
	default:
		return true
	}
	return false
}

func spell(expression ast.Expr) string {
	var text strings.Builder
	if expression != nil {
		_ = printer.Fprint(&text, token.NewFileSet(), expression) // a Builder does not fail
	}
	spelled, _, _ := strings.Cut(text.String(), "//")
	return spelled
}

func tagOf(field *ast.Field) string {
	if field.Tag == nil {
		return ""
	}
	return field.Tag.Value
}

func typesOf(fields *ast.FieldList) string {
	if fields == nil {
		return ""
	}
	var spelled []string
	for _, field := range fields.List {
		spelled = append(spelled, slices.Repeat([]string{spell(field.Type)}, max(len(field.Names), 1))...)
	}
	return "(" + strings.Join(spelled, ", ") + ")"
}
