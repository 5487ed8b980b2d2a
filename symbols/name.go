// Package symbols turns addresses into names. It follows a process's address
// space, reads ELF files, symbol maps and dex listings, and splits names into
// class, method and signature. It knows nothing of traces.
package symbols

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// Name is a method's name in the three parts that trace viewers want.
type Name struct {
	Class, Method, Signature string
}

// SplitName splits "pkg.Class.method(sig)" at its first parenthesis and at the
// last dot before that. A name with no parenthesis, no dot before it, or only a
// leading dot comes back whole, as Method. So does a Go name, whose parentheses
// hold a receiver or are part of a type.
func SplitName(name string) Name {
	open := strings.IndexByte(name, '(')
	dot := strings.LastIndexByte(name[:max(open, 0)], '.')
	if dot <= 0 || dot+1 == open || strings.ContainsAny(name[1:open], "[{") {
		return Name{Method: name}
	}
	return Name{Class: name[:dot], Method: name[dot+1 : open], Signature: name[open:]}
}

// qualifiers matches what may follow a C++ parameter list.
var qualifiers = regexp.MustCompile(`^( (const|volatile|restrict|noexcept|&&?|\[[^]]*\]|requires .*))*$`)

// SplitFunction splits a demangled C++ name before its parameter list. That is
// its last group in parentheses: "operator()" and "(anonymous namespace)" come
// earlier. A C, Go or Rust name has no signature, whatever parentheses it holds.
func SplitFunction(name string) (function, signature string) {
	end := strings.LastIndexByte(name, ')')
	if end < 0 || !qualifiers.MatchString(name[end+1:]) {
		return name, ""
	}
	depth := 0
	for i := end; i > 0; i-- {
		switch name[i] {
		case ')':
			depth++
		case '(':
			depth--
		}
		if depth == 0 && name[i-1] == ' ' {
			break // a remark, as in "memcpy (resolver)" or Rust's "f (.llvm.7)"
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
	name, err := demangle.ToString(keepUnderscores(symbol), demangle.MaxLength(longestNameBits))
	if err != nil {
		return symbol
	}
	return name
}

var legacyRust = regexp.MustCompile(`^_ZN(.*17h[0-9a-f]{16})(E.*)$`)

// keepUnderscores doubles the underscore that a part of a Rust symbol begins with, as the demangler drops one.
func keepUnderscores(symbol string) string {
	match := legacyRust.FindStringSubmatch(symbol)
	if match == nil {
		return symbol
	}
	doubled := "_ZN"
	for parts := match[1]; parts != ""; {
		rest := strings.TrimLeft(parts, "0123456789")
		length, err := strconv.Atoi(parts[:len(parts)-len(rest)])
		if err != nil || length > len(rest) {
			return symbol
		}
		part := rest[:length]
		if strings.HasPrefix(part, "_") {
			part = "_" + part
		}
		doubled += strconv.Itoa(len(part)) + part
		parts = rest[length:]
	}
	return doubled + match[2]
}
