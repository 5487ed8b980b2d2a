package symbolize

import (
	"path"
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/symbols"
)

// javaMethod returns the method whose bytecode is at origin.
func (l *Library) javaMethod(origin event.Origin) event.Method {
	listed, ok := l.javaAt(origin)
	if !ok {
		return event.ByOrigin(event.Java, origin)
	}
	label := event.Label{Class: listed.Class, Name: listed.Method, Signature: listed.Signature, Source: listed.Source}
	return event.Method{Label: label, Line: max(listed.Line, 0), Kind: event.Java, Origin: origin}
}

// nativeMethod returns the function at origin, whose symbol may be "".
func (l *Library) nativeMethod(kind event.Kind, origin event.Origin, symbol string) event.Method {
	if symbol == "" {
		return event.ByOrigin(kind, origin)
	}
	m := event.Method{Label: l.nativeLabel(origin.File, symbol), Kind: kind, Origin: origin}
	if object := l.objects[origin.File]; object != nil {
		start := object.FunctionAt(origin.Offset).Start
		m.LocalTo = object.SourceOf(start)
		var aliases []string
		for _, alias := range object.Aliases(start) {
			aliases = append(aliases, l.nativeLabel(origin.File, alias).Name)
		}
		m.Aliases = strings.Join(aliases, "\n")
		l.addSource(&m, l.objectAt(origin.File, origin.Offset))
	}
	return m
}

func (l *Library) nativeLabel(file, symbol string) event.Label {
	if !l.sources.NoDemangle {
		symbol = symbols.Demangle(symbol)
	}
	name, signature := symbols.SplitFunction(symbol)
	return event.Label{Class: path.Base(file), Name: name, Signature: signature}
}

// MethodNamed undoes QualifiedName, and splits any other name.
func MethodNamed(name string) event.Method {
	m, hasFile := event.ParseNative(name)
	if java := symbols.SplitName(name); !hasFile && java.Class != "" {
		m.Class, m.Name, m.Signature = java.Class, java.Method, java.Signature
		m.Kind = event.Java
	} else {
		m.Name, m.Signature = symbols.SplitFunction(m.Name)
	}
	if m.Class == event.KernelFile {
		m.Kind = event.Kernel
	}
	return m
}

// Address returns the address that a guest file has for an offset in it, or the offset if the file was not read.
func (l *Library) Address(file string, offset uint64) uint64 {
	if o := l.objects[file]; o != nil {
		return o.Address(offset)
	}
	return offset
}
