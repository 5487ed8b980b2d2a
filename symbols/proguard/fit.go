package proguard

import (
	"regexp"
	"strings"

	"emutrace/symbols"
)

// Fit counts the obfuscated members of renamed classes by whether a mapping accounts for them.
type Fit struct{ Accounted, Unaccounted int }

// AnotherBuild reports whether more are unaccounted for than a right mapping leaves.
func (f Fit) AnotherBuild() bool {
	const fewest, oneIn = 3, 10
	return f.Unaccounted >= fewest && f.Unaccounted*oneIn > f.Accounted+f.Unaccounted
}

// Fit compares the mapping with the methods and fields of a program. Only names that an obfuscator
// would give count, as R8 leaves out members that keep theirs. Classes that are not listed, or are
// listed without such members, do not count either, so that a part of a mapping fits as the whole does.
func (m *Mapping) Fit(methods, fields []symbols.Name) (fit Fit) {
	count := func(names []symbols.Name, members func(*class) int, listed func(*class, symbols.Name) bool) {
		seen := map[symbols.Name]bool{}
		for _, name := range names {
			if seen[name] || !shortName.MatchString(name.Method) {
				continue
			}
			seen[name] = true
			switch c := m.class(name.Class); {
			case c == nil || c.name == c.obfuscated || members(c) == 0:
			case listed(c, name):
				fit.Accounted++
			default:
				fit.Unaccounted++
			}
		}
	}
	count(methods, func(c *class) int { return len(c.methods) },
		func(c *class, name symbols.Name) bool { return len(m.matches(c, name)) > 0 })
	count(fields, func(c *class) int { return len(c.fields) },
		func(c *class, name symbols.Name) bool { return len(c.fields[name.Method]) > 0 })
	return fit
}

var (
	shortName = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9]?$`)
	// shortClass matches the simple names that obfuscators give, and no class of a person's but "A" or "Ok".
	shortClass    = regexp.MustCompile(`(^|[./$])([a-z][a-z0-9]{0,2}|[A-Z][a-zA-Z0-9]?)(\$\d+)*$`)
	lowerClass    = regexp.MustCompile(`(^|[./])[a-z][a-z0-9]{0,2}(\$[^./]*)?$`)
	platformClass = regexp.MustCompile(`^(javax?|android|dalvik|libcore|sun|jdk|com[./]android[./]internal)[./]`)
)

func isPlatform(class string) bool {
	return platformClass.MatchString(class) && !strings.HasPrefix(strings.ReplaceAll(class, "/", "."), "android.support.")
}

func hasShortName(class string) bool { return shortClass.MatchString(class) }

// LooksObfuscated reports whether a method or its class has a name such as obfuscators give.
func LooksObfuscated(name symbols.Name) bool {
	if name.Class == "" || len(name.Method) > 2 && !lowerClass.MatchString(name.Class) || isPlatform(name.Class) {
		return false
	}
	return lowerClass.MatchString(name.Class) ||
		shortName.MatchString(name.Method) && (len(name.Method) == 1 || hasShortName(name.Class))
}
