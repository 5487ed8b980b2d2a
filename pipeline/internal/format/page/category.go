package page

import (
	"slices"
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile"
)

// The categories, which are also classes in web/page.css.
const (
	app       = "app"
	framework = "framework"
	library   = "library"
	kernel    = "kernel"
	interrupt = "interrupt"
)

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
		"com.sun.jna.",
	}
	nativeRuntimes  = []string{"runtime.", "runtime/", "internal/", "syscall."}
	nativeLibraries = []string{
		"std::", "core::", "alloc::", "<std::", "<core::", "<alloc::", "__", "_IO_", "_dl_", "_int_",
	}
	// Android's framework is in these files, as far as it is native.
	frameworkFiles = []string{
		"/system/lib", "/system/bin/linker", "/system/bin/app_process", "/system/bin/dalvikvm", "/apex/",
	}
)

// librarySources are parts of the paths of toolchains and package caches.
var librarySources = []string{
	"/rustc/", "/rust/deps/", "/.rustup/", "/cargo/registry/", "/.cargo/", "/pkg/mod/", "/.conan", "/vcpkg",
	"/newlib/", "/libgcc/", "/sysdeps/",
}

// categories tells the app's own code from the rest, by what the whole trace shows.
type categories struct {
	hasOwnSource map[string]bool // by the file that a function is in
	goRoots      []string
	appPackages  []string
}

func newCategories(p *profile.Profile) *categories {
	c := &categories{hasOwnSource: map[string]bool{}}
	methods := p.Table.Methods()
	for _, m := range methods {
		if root, _, found := strings.Cut(m.Source, "/src/runtime/"); found && strings.HasPrefix(m.Name, "runtime.") {
			c.goRoots = withItem(c.goRoots, root+"/src/")
		}
	}
	for _, m := range methods {
		if m.Kind == event.Native && m.Source != "" && !c.isLibrarySource(m.Source) {
			c.hasOwnSource[m.Origin.File] = true
		}
	}
	for _, n := range p.Nodes[1:] {
		caller := p.Nodes[n.Parent].Method
		if n.Parent != profile.Root && caller != profile.NoMethod && startsApp(p.Method(caller), p.Method(n.Method)) {
			c.addAppPackage(p.Method(n.Method).Class)
		}
	}
	return c
}

// startsApp reports whether Android creates an app's Application or Activity with a call.
func startsApp(caller, callee *event.Method) bool {
	creators := []string{"callApplicationOnCreate", "callActivityOnCreate", "performCreate"}
	// An app may use these without a subclass of its own.
	readyMade := []string{"android.", "androidx.", "dagger.", "com.android.internal.", "com.google."}
	return callee.Name == "onCreate" && strings.HasPrefix(caller.Class, "android.app.") &&
		slices.Contains(creators, caller.Name) && !startsWithAny(callee.Class, readyMade)
}

// addAppPackage notes the first three parts of a class's package, as in "com.android.settings.".
func (c *categories) addAppPackage(class string) {
	const length = 3
	if parts := strings.SplitAfter(class, "."); len(parts) > length {
		c.appPackages = withItem(c.appPackages, strings.Join(parts[:length], ""))
	}
}

func (c *categories) of(m *event.Method) string {
	switch {
	case m.Interrupt:
		return interrupt
	case m.Kind == event.Kernel:
		return kernel
	case m.Kind == event.Java:
		return c.ofClass(m.Class)
	case startsWithAny(m.Origin.File, frameworkFiles) || startsWithAny(m.Name, nativeRuntimes):
		return framework
	case m.Library && !strings.HasPrefix(m.Origin.File, "/data/") || startsWithAny(m.Name, nativeLibraries):
		return library
	case c.isLibrarySource(m.Source) || m.Source == "" && c.hasOwnSource[m.Origin.File]:
		return library
	}
	return app
}

func (c *categories) ofClass(class string) string {
	switch {
	case startsWithAny(class, c.appPackages):
		return app
	case startsWithAny(class, javaLibraries):
		return library
	case startsWithAny(class, javaFramework):
		return framework
	}
	return app
}

func (c *categories) isLibrarySource(path string) bool {
	// Containers often build an app in /usr/src.
	isInstalled := strings.HasPrefix(path, "/usr/") && !strings.HasPrefix(path, "/usr/src/")
	return isInstalled || startsWithAny(path, c.goRoots) ||
		slices.ContainsFunc(librarySources, func(part string) bool { return strings.Contains(path, part) })
}

func withItem(set []string, item string) []string {
	if slices.Contains(set, item) {
		return set
	}
	return append(set, item)
}

func startsWithAny(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
