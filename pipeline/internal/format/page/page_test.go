package page

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"testing"

	"emutrace/pipeline/internal/event"
)

func native(file, name, source string) event.Method {
	label := event.Label{Class: file, Name: name, Source: source}
	return event.Method{Label: label, Kind: event.Native, Origin: event.Origin{File: file}}
}

func java(class, name string) event.Method {
	return event.Method{Label: event.Label{Class: class, Name: name, Signature: "()V"}, Kind: event.Java}
}

// written returns a Writer whose threads have each called, at every depth, the methods that next gives.
func written(t *testing.T, methods []event.Method, threads int, next func(depth int) []event.MethodID) *Writer {
	t.Helper()
	table := &event.Table{}
	table.Unit = event.Instructions
	for _, m := range methods {
		if _, err := table.AddMethod(m); err != nil {
			t.Fatal(err)
		}
	}
	w := NewWriter(table, Options{})
	var now uint64
	var err error
	write := func(e event.Event, action event.Action) {
		now++
		e.Wall, e.CPU, e.Action = now, now, action
		err = errors.Join(err, w.Write([]event.Event{e}))
	}
	var call func(thread event.ThreadID, depth int)
	call = func(thread event.ThreadID, depth int) {
		for _, method := range next(depth) {
			write(event.Event{Thread: thread, Method: method}, event.Enter)
			call(thread, depth+1)
			write(event.Event{Thread: thread, Method: method}, event.Exit)
		}
	}
	for pid := range int64(threads) {
		thread, err := table.AddThread(event.Thread{PID: pid, Name: "worker"})
		if err != nil {
			t.Fatal(err)
		}
		call(thread, 0)
	}
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return w
}

// chain has each method call the next.
func chain(length int) func(int) []event.MethodID {
	return func(depth int) []event.MethodID {
		if depth == length {
			return nil
		}
		return []event.MethodID{event.MethodID(depth)}
	}
}

func TestNameIsSplitAroundItsOwnPart(t *testing.T) {
	for want, m := range map[string]event.Method{
		"com.shop.|Cart.|part|()V":               java("com.shop.Cart", "part"),
		"||ptmalloc_init|.part.0":                native("a", "ptmalloc_init.part.0", ""),
		"||f|.constprop.0.isra.0.cold":           native("a", "f.constprop.0.isra.0.cold", ""),
		"|runtime.|memmove|.abi0":                native("a", "runtime.memmove.abi0", ""),
		"|main.|partition|":                      native("a", "main.partition", ""),
		"core::|fmt::|write|::h0123456789abcdef": native("a", "core::fmt::write::h0123456789abcdef", ""),
		"std::|vector<std::string>::|push_back|": native("a", "std::vector<std::string>::push_back", ""),
		"|std::|__sort|<a::b*, less<int> >":      native("a", "a::b<c, d> std::__sort<a::b*, less<int> >", ""),
		"|box<int>::|operator<|":                 native("a", "box<int>::operator<", ""),
		"|box::|operator()|<int>":                native("a", "bool box::operator()<int>", ""),
		"|box::|operator new|":                   native("a", "box::operator new", ""),
		"main::|{lambda(a::b)#1}::|operator()|":  native("a", "main::{lambda(a::b)#1}::operator()", ""),
		"core::|ptr::|drop_in_place|<a::B>":      native("a", "core::ptr::drop_in_place<a::B>", ""),
		"core::|mem::|swap|::<a::B>":             native("a", "core::mem::swap::<a::B>", ""),
		"|<fn() -> a::B as c::D>::|call|":        native("a", "<fn() -> a::B as c::D>::call", ""),
		"a.|B.|<init>|()V":                       java("a.B", "<init>"),
		"||libc.so:.plt|":                        native("libc.so", ".plt", ""),
		"||libc.so+0x10|":                        event.ByOrigin(event.Native, event.Origin{File: "libc.so", Offset: 16}),
	} {
		f := functionOf(&m, app)
		if got := f.Scope + "|" + f.Owner + "|" + f.Own + "|" + f.Rest; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestOwnersLoseTheirTemplateArguments(t *testing.T) {
	for name, want := range map[string]string{
		"vector<int, std::allocator<int> >::":               "vector::",
		"<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::": "Vec::",
		"<impl core::fmt::Display for u64>::":               "u64::",
		"<a::B<c::D>>::":                                    "B::",
	} {
		if got := withoutArguments(name); got != want {
			t.Errorf("%s becomes %s, want %s", name, got, want)
		}
	}
}

func TestOwnCodeIsToldFromTheRest(t *testing.T) {
	cases := []struct {
		method event.Method
		want   string
	}{
		{native("static", "main", "/home/me/main.c"), app},
		{native("static", "serve", "/usr/src/app/serve.c"), app},
		{native("static", "malloc", ""), library},
		{native("static", "atoi", "/usr/include/stdlib.h"), library},
		{native("no-g", "main", ""), app},
		{native("no-g", "serde::de", "/home/me/.cargo/registry/src/de.rs"), library},
		{native("go", "runtime.main", "/opt/go/src/runtime/proc.go"), framework},
		{native("go", "fmt.Println", "/opt/go/src/fmt/print.go"), library},
		{java("android.app.Activity", "performCreate"), framework},
		{java("com.android.settings.home.Home", "onCreate"), app},
		{java("com.android.settings.Utils", "load"), app},
		{java("com.android.internal.Policy", "load"), framework},
		{java("android.app.Activity", "performCreate"), framework},
		{java("androidx.activity.compat.Base", "onCreate"), library},
	}
	var methods []event.Method
	for _, c := range cases {
		methods = append(methods, c.method)
	}
	categories := newCategories(&written(t, methods, 1, chain(len(methods))).Profile)
	for _, c := range cases {
		if got := categories.of(&c.method); got != c.want {
			t.Errorf("%s is %s, want %s", c.method.FullName(), got, c.want)
		}
	}
}

func TestBundledModulesShareNoName(t *testing.T) {
	var script bundle
	if err := script.add("main.js"); err != nil {
		t.Fatal(err)
	}
	declaration := regexp.MustCompile(`(?m)^(?:const|let|class|(?:async )?function\*?) (\w+)`)
	seen := map[string]bool{}
	for _, found := range declaration.FindAllStringSubmatch(script.String(), -1) {
		if seen[found[1]] {
			t.Errorf("two modules declare %s", found[1])
		}
		seen[found[1]] = true
	}
	if left := regexp.MustCompile(`(?m)^import\b.*`).FindString(script.String()); left != "" || len(seen) == 0 {
		t.Errorf("the bundle has %d names, and keeps %q", len(seen), left)
	}
}

// tree returns a Writer in whose threads each call makes ten others, down to a depth.
func tree(t *testing.T, threads, depth int) *Writer {
	t.Helper()
	var methods []event.Method
	var all []event.MethodID
	for id := range event.MethodID(10) {
		methods = append(methods, native("a", fmt.Sprint("f", id), ""))
		all = append(all, id)
	}
	return written(t, methods, threads, func(at int) []event.MethodID {
		if at == depth {
			return nil
		}
		return all
	})
}

func TestPageStaysSmall(t *testing.T) {
	for name, c := range map[string]struct{ threads, depth, mostBytes int }{
		"30,000 threads":  {30_000, 1, 6 << 20},
		"a million paths": {1, 6, 2 << 20},
	} {
		var out bytes.Buffer
		if err := tree(t, c.threads, c.depth).Finish(&out); err != nil {
			t.Fatal(err)
		}
		t.Logf("%s: %d bytes", name, out.Len())
		if out.Len() > c.mostBytes {
			t.Errorf("%s take more than %d bytes", name, c.mostBytes)
		}
	}
}

func TestDroppedPathsAreNotMergedTime(t *testing.T) {
	d := newData(tree(t, 2, 5).timelineBuilder, Options{})
	if d.DroppedPaths == 0 || d.MergedBelow != 0 || d.Nodes.rows > mostNodes+len(d.Threads) {
		t.Errorf("%d paths are kept, %d dropped, and calls merged within %d", d.Nodes.rows, d.DroppedPaths, d.MergedBelow)
	}
}
