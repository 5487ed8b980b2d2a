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
	wasDepth, wasClass, wasReference := splitReference(was)
	nowDepth, nowClass, nowReference := splitReference(now)
	if !wasReference || !nowReference || wasDepth != nowDepth {
		return false
	}
	if c := m.class(nowClass); c != nil {
		return c.repackagedName() == wasClass
	}
	return !isPlatform(wasClass) && hasShortName(nowClass)
}

// splitReference splits "[[La/B;" into "[[" and "a.B".
func splitReference(descriptor string) (depth, class string, isReference bool) {
	depth, class, isReference = strings.Cut(strings.TrimSuffix(descriptor, ";"), "L")
	return depth, strings.ReplaceAll(class, "/", "."), isReference
}

// mayBeReshaped reports whether R8 can have made a method of one with the descriptor: by removing or
// reordering arguments, removing the result, changing types, or passing the receiver as an argument.
func (m *Mapping) mayBeReshaped(descriptor string, obfuscated symbols.Name) bool {
	was, now := typesOf(descriptor), typesOf(obfuscated.Signature)
	if len(was) == 0 || len(now) == 0 {
		return false
	}
	wasArguments, wasResult := was[:len(was)-1], was[len(was)-1]
	nowArguments, nowResult := now[:len(now)-1], now[len(now)-1]
	if nowResult != "V" && !m.mayHaveBecome(wasResult, nowResult) {
		return false
	}
	receiver := "L" + strings.ReplaceAll(obfuscated.Class, ".", "/") + ";"
	if i := slices.Index(nowArguments, receiver); i >= 0 {
		nowArguments = slices.Delete(nowArguments, i, i+1)
	}
	return eachHasPartner(nowArguments, wasArguments, m.mayHaveBecome)
}

func (m *Mapping) mayHaveBecome(was, now string) bool {
	return m.mayBe(was, now) || mayBeUnboxed(was, now) || mayBeNarrowed(was, now)
}

// eachHasPartner reports whether every type in now can be paired with a type of its own in was.
func eachHasPartner(now, was []string, fits func(was, now string) bool) bool {
	partners := make([]string, len(was))
	// A type that finds its partner taken asks the one that took it to look for another.
	var pair func(t string, asked []bool) bool
	pair = func(t string, asked []bool) bool {
		for i := range was {
			if asked[i] || !fits(was[i], t) {
				continue
			}
			asked[i] = true
			if partners[i] == "" || pair(partners[i], asked) {
				partners[i] = t
				return true
			}
		}
		return false
	}
	for _, t := range now {
		if !pair(t, make([]bool, len(was))) {
			return false
		}
	}
	return true
}

// mayBeUnboxed reports whether a type can be an enum of the app's that became an int.
func mayBeUnboxed(was, now string) bool {
	depth, class, isReference := strings.Cut(was, "L")
	return isReference && now == depth+"I" && !isPlatform(class)
}

// finalClasses are the platform's most used classes that have no subclass.
var finalClasses = regexp.MustCompile(
	`^java\.lang\.(String|StringBuilder|Class|Boolean|Byte|Character|Short|Integer|Long|Float|Double)$`)

// mayBeNarrowed reports whether a type can be a subtype of the original, or the class that it was merged into.
func mayBeNarrowed(was, now string) bool {
	wasDepth, wasClass, wasReference := splitReference(was)
	nowDepth, nowClass, nowReference := splitReference(now)
	if wasClass == "java.lang.Object" && strings.HasPrefix(now, wasDepth+"[") {
		return true
	}
	if !wasReference || !nowReference || wasDepth != nowDepth || finalClasses.MatchString(wasClass) {
		return false
	}
	// No class of the platform extends one of the app's.
	return nowClass != "java.lang.Object" && (isPlatform(wasClass) || !isPlatform(nowClass))
}
