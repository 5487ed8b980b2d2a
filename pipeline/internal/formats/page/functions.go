package page

import (
	"slices"
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/words"
)

// function has a name in four parts, so that the page can shorten it from the least useful.
type function struct {
	Scope    string `json:"scope"` // a package or a namespace
	Owner    string `json:"owner"` // a class
	Own      string `json:"own"`
	Rest     string `json:"rest"` // a signature, and what tells it from its namesakes
	File     string `json:"file"`
	Category string `json:"category"`
	Inlined  bool   `json:"inlined,omitempty"`
}

func functionOf(m *event.Method) function {
	name := m.BareName()
	if m.Place != "" {
		name = m.FullName()
	}
	end := len(name)
	if at := strings.Index(name, m.Name); at >= 0 {
		end = at + len(m.Name)
	}
	var owner, own int
	if !m.Unnamed {
		owner, own = lastParts(name[:end])
	}
	file := m.Source
	if m.Kind != event.Java {
		file = strings.Trim(m.Class+", "+m.Source, ", ")
	}
	return function{
		Scope: words.Printable(name[:owner]), Owner: words.Printable(name[owner:own]),
		Own: words.Printable(name[own:end]), Rest: words.Printable(name[end:]),
		File: words.Printable(file), Category: categoryOf(m), Inlined: m.Inlined,
	}
}

// lastParts returns where a name's last two parts begin, which are as a rule a class and a method.
func lastParts(name string) (owner, own int) {
	starts := []int{0, 0}
	nesting := 0
	for i := range len(name) {
		switch c := name[i]; {
		case c == '<' || c == '(' || c == '[':
			nesting++
		case c == '>' || c == ')' || c == ']':
			nesting--
		case nesting == 0 && (c == '.' || c == '/' || c == ':' && i > 0 && name[i-1] == ':'):
			starts = append(starts, i+1)
		}
	}
	return starts[len(starts)-2], starts[len(starts)-1]
}

// The starts of names that are not the app's own.
var (
	javaFramework = []string{
		"android.", "com.android.", "dalvik.", "java.", "javax.", "jdk.", "libcore.", "sun.", "com.sun.",
		"org.apache.harmony.", "org.json.", "org.xml.", "org.xmlpull.", "org.w3c.", "org.kxml2.", "org.chromium.",
	}
	javaLibraries = []string{
		"android.support.", "android.arch.", "androidx.", "kotlin.", "kotlinx.", "scala.", "j$.", "okhttp3.", "okio.",
		"retrofit2.", "dagger.", "coil.", "io.reactivex.", "io.ktor.", "io.sentry.", "org.apache.commons.", "org.koin.",
		"com.squareup.", "com.bumptech.", "com.fasterxml.", "com.google.common.", "com.google.gson.",
		"com.google.protobuf.", "com.google.firebase.", "com.google.android.gms.", "com.google.android.material.",
	}
	nativeRuntimes  = []string{"runtime.", "runtime/", "internal/", "syscall."}
	nativeLibraries = []string{"std::", "core::", "alloc::", "<std::", "<core::", "<alloc::", "__", "_IO_", "_dl_", "_int_"}
	// Android's framework is in these files, as far as it is native.
	frameworkFiles = []string{"/system/lib", "/system/bin/linker", "/system/bin/app_process", "/system/bin/dalvikvm", "/apex/"}
)

func categoryOf(m *event.Method) string {
	switch {
	case m.Interrupt:
		return "interrupt"
	case m.Kind == event.Kernel:
		return "kernel"
	case m.Kind == event.Java && startsWithAny(m.Class, javaLibraries):
		return "library"
	case m.Kind == event.Java && startsWithAny(m.Class, javaFramework):
		return "framework"
	case m.Kind == event.Java:
		return "app"
	case startsWithAny(m.Origin.File, frameworkFiles) || startsWithAny(m.Name, nativeRuntimes):
		return "framework"
	case m.Library && !strings.HasPrefix(m.Origin.File, "/data/") || startsWithAny(m.Name, nativeLibraries):
		return "library"
	}
	return "app"
}

func startsWithAny(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
