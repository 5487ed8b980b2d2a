package proguard

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"emutrace/symbols"
)

// Class returns a class's original name, spelled as it was given: dotted,
// slashed, "a.b[]" or "[La/b;". A class that is not listed keeps its name.
func (m *Mapping) Class(obfuscated string) string {
	if strings.HasPrefix(obfuscated, "[") {
		return m.Descriptor(obfuscated)
	}
	element := strings.TrimRight(obfuscated, "[]")
	if c := m.class(element); c != nil {
		return spellLike(element, c.name) + obfuscated[len(element):]
	}
	return obfuscated
}

func spellLike(model, dotted string) string {
	if strings.Contains(model, "/") {
		return strings.ReplaceAll(dotted, ".", "/")
	}
	return dotted
}

var classInDescriptor = regexp.MustCompile(`L[^;()]+;`)

// Descriptor restores the classes in a JVM descriptor, such as "([La/b;I)V".
func (m *Mapping) Descriptor(obfuscated string) string {
	return classInDescriptor.ReplaceAllStringFunc(obfuscated, func(reference string) string {
		name := reference[1 : len(reference)-1]
		if strings.Contains(name, ".") {
			return "L" + m.Class(name) + ";"
		}
		return "L" + strings.ReplaceAll(m.Class(name), ".", "/") + ";"
	})
}

// Method is a method as it was before obfuscation.
type Method struct {
	symbols.Name
	Source string // its file, if the mapping says
	// Candidates holds its possible names if the mapping allows several. Name.Method
	// is then left obfuscated, unless they differ only in their class.
	Candidates []string
	// Listed means that the mapping has the method itself, and not just its class.
	Listed bool
}

// Method restores a method by its class, name and signature. With an empty
// signature, any matches. Of a method that is not listed, it restores the class
// and the types in the signature.
func (m *Mapping) Method(obfuscated symbols.Name) Method {
	restored := Method{Name: obfuscated}
	restored.Class = m.Class(obfuscated.Class)
	restored.Signature = m.Descriptor(obfuscated.Signature)
	c := m.class(obfuscated.Class)
	if c == nil {
		return restored
	}
	restored.Source = c.source
	var found original
	var candidates []string
	seen, names := map[string]bool{}, map[string]bool{}
	for _, method := range m.matches(c, obfuscated) {
		for _, o := range c.originals(method) {
			o.descriptor = cmp.Or(o.descriptor, restored.Signature)
			names[o.name] = true
			if name := strings.TrimPrefix(o.owner+"."+o.name, "."); !seen[name] {
				seen[name] = true
				found = o
				candidates = append(candidates, name)
			} else if o.descriptor != found.descriptor {
				found.descriptor = restored.Signature // which overload it was is not known
			}
		}
	}
	restored.Listed = len(candidates) > 0
	switch {
	case len(candidates) > 1:
		restored.Candidates = candidates
		if len(names) == 1 {
			restored.Method = found.name // merged classes share the method, and only its class is open
		}
	case restored.Listed:
		restored.Method = found.name
		restored.Class = spellLike(obfuscated.Class, cmp.Or(found.owner, c.name))
		if obfuscated.Signature != "" {
			restored.Signature = found.descriptor
		}
		if found.owner != "" {
			restored.Source = ""
		}
	}
	return restored
}

// Field returns the original names that a field may have had: one, unless it is
// not listed or is ambiguous. Its kind is the first letter of its descriptor, with
// 'L' for arrays too.
func (m *Mapping) Field(class, obfuscated string, kind byte) (candidates []string) {
	c := m.class(class)
	if c == nil {
		return nil
	}
	for _, field := range c.fields[obfuscated] {
		descriptor := strings.Replace(cmp.Or(field.residual, field.descriptor), "[", "L", 1)
		if len(c.fields[obfuscated]) == 1 || strings.HasPrefix(descriptor, string(kind)) {
			candidates = append(candidates, field.name)
		}
	}
	slices.Sort(candidates)
	return slices.Compact(candidates)
}
