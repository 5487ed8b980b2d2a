package main

import (
	"cmp"
	"flag"
	"fmt"
	"go/types"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"golang.org/x/tools/go/packages"

	"emutrace/cmd/internal/terminal"
	"emutrace/pipeline"
)

var extend = flag.Bool("extend", false, "add what is new to testdata/surface.list")

var publicPackages = []string{
	"emutrace/dmtrace", "emutrace/pipeline", "emutrace/qtrace",
	"emutrace/symbols", "emutrace/symbols/proguard", "emutrace/symbols/text",
}

// TestTheSurfaceOnlyGrows holds every release to the exported names, JSON fields,
// commands and flags of those before it. Lines are never taken out of the list.
func TestTheSurfaceOnlyGrows(t *testing.T) {
	const list = "testdata/surface.list"
	text, err := os.ReadFile(list)
	if err != nil {
		t.Fatal(err)
	}
	promised := slices.Collect(strings.Lines(string(text)))
	current := append(commandLineSurface(), librarySurface(t)...)
	for _, line := range promised {
		if !slices.Contains(current, line) {
			t.Errorf("gone or changed: %s", line)
		}
	}
	added := slices.DeleteFunc(current, func(line string) bool { return slices.Contains(promised, line) })
	if *extend {
		all := slices.Sorted(slices.Values(append(promised, added...)))
		err = os.WriteFile(list, []byte(strings.Join(all, "")), 0o666)
	} else if len(added) > 0 {
		err = fmt.Errorf("new, and a promise once 'go test ./cmd/emutrace -extend' lists it:\n%s",
			strings.Join(added, ""))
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

func librarySurface(t *testing.T) (lines []string) {
	t.Helper()
	config := &packages.Config{Context: t.Context(), Mode: packages.NeedName | packages.NeedTypes}
	loaded, err := packages.Load(config, publicPackages...)
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range loaded {
		if len(p.Errors) > 0 {
			t.Fatal(p.Errors)
		}
		lines = append(lines, packageSurface(p.Types)...)
	}
	for _, line := range lines {
		if internalName.MatchString(line) {
			t.Errorf("users cannot name a type, which needs an alias: %s", line)
		}
	}
	return lines
}

var internalName = regexp.MustCompile(`emutrace/[\w/]+\.\w+`)

// surface describes a package as its users see it: an alias stands for the type behind it.
type surface struct {
	pkg     *types.Package
	aliases map[string]string // by the full name of the internal type
	lines   []string
}

func packageSurface(pkg *types.Package) []string {
	s := surface{pkg: pkg, aliases: map[string]string{}}
	var exported []types.Object
	for _, name := range pkg.Scope().Names() {
		object := pkg.Scope().Lookup(name)
		if !object.Exported() {
			continue
		}
		exported = append(exported, object)
		if typeName, ok := object.(*types.TypeName); ok && typeName.IsAlias() {
			s.aliases[types.Unalias(object.Type()).String()] = name
		}
	}
	for _, object := range exported {
		switch object := object.(type) {
		case *types.Func:
			s.addFunc(object)
		case *types.TypeName:
			s.addType(object.Name(), types.Unalias(object.Type()))
		case *types.Const:
			s.addConst(object)
		case *types.Var:
			s.add("value", object.Name())
		}
	}
	return s.lines
}

func (s *surface) add(words ...string) {
	line := strings.Join(strings.Fields(strings.Join(words, " ")), " ")
	s.lines = append(s.lines, strings.TrimPrefix(s.pkg.Path(), "emutrace/")+": "+line+"\n")
}

func (s *surface) addConst(c *types.Const) {
	kind := s.spell(c.Type())
	if strings.HasPrefix(kind, "untyped ") {
		kind = ""
	}
	s.add("value", c.Name(), kind, "=", c.Val().ExactString())
}

// addFunc leaves out the names of parameters, which callers do not depend on.
func (s *surface) addFunc(f *types.Func) {
	signature := f.Signature()
	var receiver, constraints, parameters, results []string
	if signature.Recv() != nil {
		receiver = append(receiver, s.spell(signature.Recv().Type()))
	}
	for p := range signature.TypeParams().TypeParams() {
		constraints = append(constraints, s.spell(p.Constraint()))
	}
	for p := range signature.Params().Variables() {
		parameters = append(parameters, s.spell(p.Type()))
	}
	if last := len(parameters) - 1; signature.Variadic() {
		parameters[last] = "..." + strings.TrimPrefix(parameters[last], "[]")
	}
	for r := range signature.Results().Variables() {
		results = append(results, s.spell(r.Type()))
	}
	s.add("func", bracketed(receiver), f.Name(), bracketed(constraints),
		cmp.Or(bracketed(parameters), "()"), bracketed(results))
}

func bracketed(list []string) string {
	if len(list) == 0 {
		return ""
	}
	return "(" + strings.Join(list, ", ") + ")"
}

func (s *surface) addType(name string, t types.Type) {
	if named, ok := t.(*types.Named); ok {
		for method := range named.Methods() {
			if method.Exported() {
				s.addFunc(method)
			}
		}
	}
	if contract, ok := t.Underlying().(*types.Interface); ok {
		s.add("type", name, "interface {", s.members(contract), "}")
		return
	}
	structure, isStruct := t.Underlying().(*types.Struct)
	if !isStruct {
		s.add("type", name, s.spell(t.Underlying()))
		return
	}
	s.add("type", name, "struct")
	for i := range structure.NumFields() {
		switch field, tag := structure.Field(i), structure.Tag(i); {
		case !field.Exported():
		case field.Embedded():
			s.add("field", name, "embeds", s.spell(field.Type()))
		case tag == "":
			s.add("field", name+"."+field.Name(), s.spell(field.Type()))
		default:
			s.add("field", name+"."+field.Name(), s.spell(field.Type()), "`"+tag+"`")
		}
	}
}

// members leaves out a constraint's union of types, which may grow.
func (s *surface) members(contract *types.Interface) string {
	var members []string
	for method := range contract.ExplicitMethods() {
		members = append(members, method.Name()+strings.TrimPrefix(s.spell(method.Type()), "func"))
	}
	for embedded := range contract.EmbeddedTypes() {
		if types.IsInterface(embedded) {
			members = append(members, s.spell(embedded))
		}
	}
	return strings.Join(members, " ")
}

// spell writes a type as the package would, with internal types under their public names.
func (s *surface) spell(t types.Type) string {
	spelled := types.TypeString(t, func(p *types.Package) string {
		switch {
		case p == s.pkg:
			return ""
		case strings.Contains(p.Path(), "/internal/"):
			return p.Path()
		}
		return p.Name()
	})
	return internalName.ReplaceAllStringFunc(spelled, func(name string) string { return cmp.Or(s.aliases[name], name) })
}
