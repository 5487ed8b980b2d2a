package proguard

import (
	"slices"
	"strings"
)

// originals returns what a method may stand for. Like R8's retrace, it passes over a synthesized
// method for what was inlined into it. An outline is a piece of many methods, and so stays itself.
func (c *class) originals(m *member) []original {
	if !m.synthesized && !m.outline {
		return []original{m.original}
	}
	shown := m.body()
	if len(shown) == 0 {
		// It never had other types than those in the program, however the mapping spells them.
		shown = []original{{owner: m.owner, name: m.name}}
	}
	for i, o := range shown {
		if o.owner == c.name || o.owner == c.repackagedName() || strings.Contains(o.owner, "$$InternalSynthetic") {
			shown[i].owner = ""
		}
	}
	return shown
}

// body returns the inlined methods whose work a synthesized method may be doing. A bridge has the
// name of the method behind it, and whatever else was inlined there is only a helper.
func (m *member) body() []original {
	if m.outline {
		return nil
	}
	var bridged, others []original
	for _, o := range m.inlined {
		switch {
		case isBridgeTo(m.name, o):
			bridged = append(bridged, o)
		case o.name != "<init>":
			others = append(others, o)
		}
	}
	if len(bridged) > 0 {
		return bridged
	}
	return others
}

// isBridgeTo reports whether a synthesized method has a name that R8 derives from the target's,
// when it moves a method, merges sibling classes, or merges a class into its subclass.
func isBridgeTo(name string, target original) bool {
	suffix, isDerived := strings.CutPrefix(name, target.name)
	suffixes := []string{"", "$bridge", "$" + strings.ReplaceAll(target.owner, ".", "$")}
	return isDerived && slices.Contains(suffixes, suffix)
}

// repackagedName returns the class's old simple name in its new package, which is how R8
// spells it in the methods that it synthesizes between moving classes and renaming them.
func (c *class) repackagedName() string {
	newPackage := c.obfuscated[:strings.LastIndexByte(c.obfuscated, '.')+1]
	return newPackage + c.name[strings.LastIndexByte(c.name, '.')+1:]
}
