package naming

import (
	"path"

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
		m.LocalTo = object.SourceOf(object.FunctionAt(origin.Offset).Start)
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
