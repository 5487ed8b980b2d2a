package proguard

import (
	"regexp"
	"slices"
	"strings"

	"emutrace/symbols"
)

// matches returns the members of a class that an obfuscated method may be, by the strictest rule that finds any.
func (m *Mapping) matches(c *class, obfuscated symbols.Name) []*member {
	signature := m.Descriptor(obfuscated.Signature)
	exact := func(method *member) bool {
		return signature == "" || method.residual == obfuscated.Signature ||
			method.residual == "" && method.descriptor == signature
	}
	// A mapping for part of an app leaves some of a signature's classes obfuscated.
	sameShape := func(method *member) bool {
		return method.residual == "" &&
			slices.EqualFunc(typesOf(method.descriptor), typesOf(obfuscated.Signature), m.mayBe)
	}
	reshaped := func(method *member) bool {
		// R8 leaves out methods that keep their names. So this may be an unlisted overload, if the
		// listed one kept its name or is in a library that came obfuscated.
		if method.name == obfuscated.Method || shortName.MatchString(method.name) {
			return false
		}
		return method.residual == "" && !m.notesShapes && m.mayBeReshaped(method.descriptor, obfuscated)
	}
	for _, rule := range []func(*member) bool{exact, sameShape, reshaped} {
		fitting := slices.Clone(c.methods[obfuscated.Method])
		fitting = slices.DeleteFunc(fitting, func(method *member) bool { return !rule(method) })
		if slices.ContainsFunc(fitting, func(method *member) bool { return !method.mayBeInlined }) {
			return slices.DeleteFunc(fitting, func(method *member) bool { return method.mayBeInlined })
		}
		if len(fitting) > 0 {
			return fitting
		}
	}
	return nil
}

var typeInDescriptor = regexp.MustCompile(`\[*(L[^;()]+;|[A-Z])`)

// typesOf returns the types of a method's arguments, and last that of its result.
func typesOf(descriptor string) []string { return typeInDescriptor.FindAllString(descriptor, -1) }

// mayBe reports whether an original type can be the obfuscated one.
func (m *Mapping) mayBe(was, now string) bool {
	if m.Descriptor(now) == was {
		return true
	}
	wasDepth, wasClass, wasReference := strings.Cut(strings.TrimSuffix(was, ";"), "L")
	nowDepth, nowClass, nowReference := strings.Cut(strings.TrimSuffix(now, ";"), "L")
	return wasReference && nowReference && wasDepth == nowDepth &&
		!isPlatform(wasClass) && hasShortName(nowClass) && m.class(nowClass) == nil
}

// mayBeReshaped reports whether R8 can have made a method of one with the descriptor: by removing or
// reordering arguments, removing the result, unboxing enums, or passing the receiver as an argument.
func (m *Mapping) mayBeReshaped(descriptor string, obfuscated symbols.Name) bool {
	was, now := typesOf(descriptor), typesOf(obfuscated.Signature)
	if len(was) == 0 || len(now) == 0 {
		return false
	}
	wasResult, nowResult := was[len(was)-1], now[len(now)-1]
	if nowResult != "V" && !m.mayBe(wasResult, nowResult) && !mayBeUnboxed(wasResult, nowResult) {
		return false
	}
	receiver := "L" + strings.ReplaceAll(m.Class(obfuscated.Class), ".", "/") + ";"
	was[len(was)-1] = receiver
	now = now[:len(now)-1]
	now, was = unpaired(now, was, m.mayBe)
	was = slices.DeleteFunc(was, func(t string) bool { return t == receiver })
	now, _ = unpaired(now, was, mayBeUnboxed)
	return len(now) == 0
}

// unpaired returns the types of each list that have no partner in the other.
func unpaired(now, was []string, fits func(was, now string) bool) (nowLeft, wasLeft []string) {
	for _, t := range now {
		if i := slices.IndexFunc(was, func(w string) bool { return fits(w, t) }); i >= 0 {
			was = slices.Delete(was, i, i+1)
		} else {
			nowLeft = append(nowLeft, t)
		}
	}
	return nowLeft, was
}

// mayBeUnboxed reports whether a type can be an enum of the app's that became an int.
func mayBeUnboxed(was, now string) bool {
	depth, class, isReference := strings.Cut(was, "L")
	return isReference && now == depth+"I" && !isPlatform(class)
}
