// Package symbols turns addresses into names. It follows a process's address
// space, reads ELF files, symbol maps and dex listings, and splits names into
// class, method and signature. It knows nothing of traces.
package symbols

import (
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// Name is a method's name in the three parts that trace viewers want.
type Name struct {
	Class, Method, Signature string
}

// SplitName splits "pkg.Class.method(sig)" at its first parenthesis and at the
// last dot before that. A name with no parenthesis, no dot before it, or only a
// leading dot comes back whole, as Method.
func SplitName(name string) Name {
	open := strings.IndexByte(name, '(')
	dot := strings.LastIndexByte(name[:max(open, 0)], '.')
	if dot <= 0 {
		return Name{Method: name}
	}
	return Name{Class: name[:dot], Method: name[dot+1 : open], Signature: name[open:]}
}

// SplitFunction splits a demangled C++ name before its parameter list. That is
// its last group in parentheses: "operator()" and "(anonymous namespace)" come
// earlier. A C name has no signature.
func SplitFunction(name string) (function, signature string) {
	depth := 0
	for i := strings.LastIndexByte(name, ')'); i > 0; i-- {
		switch name[i] {
		case ')':
			depth++
		case '(':
			depth--
		}
		if depth == 0 {
			return name[:i], name[i:]
		}
	}
	return name, ""
}

// Demangle returns the source spelling of a C++ or Rust symbol, and any other
// name unchanged.
func Demangle(symbol string) string {
	// A short symbol can stand for an exponentially long name.
	const longestNameBits = 14
	return demangle.Filter(symbol, demangle.MaxLength(longestNameBits))
}
