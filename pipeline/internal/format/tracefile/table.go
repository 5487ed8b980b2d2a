package tracefile

import (
	"slices"
	"strconv"
	"strings"

	"emutrace/dmtrace"
	"emutrace/pipeline/internal/event"
	"emutrace/symbols"
)

// Methods returns the method of each line of a key, with its origin if the key has it.
func Methods(key *dmtrace.Key) ([]event.Method, error) {
	origins, err := readOrigins(key)
	methods := make([]event.Method, len(key.Methods))
	for i := 0; i < len(methods) && err == nil; i++ {
		methods[i] = methodOf(key.Methods[i])
		err = origins.restore(&methods[i], key.Methods[i])
	}
	return methods, err
}

// methodOf undoes methodLine as far as a line allows. It also reads the VMs' lines.
func methodOf(line dmtrace.Method) event.Method {
	known := func(field string) string {
		if field == unknown || field == "(null)" {
			return ""
		}
		return field
	}
	m := event.Method{Label: event.Label{Name: line.Name, Signature: line.Signature}}
	m.Class, m.Source = known(line.Class), known(line.Source)
	if number, err := strconv.Atoi(line.Line); err == nil && number != -1 {
		m.Line = number
	}
	m.Unnamed = strings.HasPrefix(m.Name, "0x") && m.Signature == "()"
	switch {
	case line.Class == "" && line.Signature == "":
		native, _ := event.ParseNative(m.Name)
		native.Name, native.Signature = symbols.SplitFunction(native.Name)
		native.Source, native.Line = m.Source, m.Line
		return native
	case m.Class == event.KernelFile:
		m.Kind = event.Kernel
	default:
		m.Class = strings.ReplaceAll(m.Class, "/", ".")
	}
	if m.Unnamed {
		m.Signature = ""
	}
	return m
}

// Revise returns a key in which the methods that [Methods] gave have changed.
// Lines keep their form, and those of unchanged methods stay as they are.
func Revise(key dmtrace.Key, before, after []event.Method) dmtrace.Key {
	slashed := false
	var namesakes event.Namesakes
	for i, line := range key.Methods {
		slashed = slashed || before[i].Place == "" && strings.Contains(line.Class, "/")
	}
	after = slices.Clone(after)
	event.JoinParts(after)
	for i := range after {
		namesakes.Add(&after[i])
	}
	key.Methods = slices.Clone(key.Methods)
	for i, old := range key.Methods {
		after[i] = *namesakes.Placed(&after[i])
		samePlace := before[i].PlacedClass() == after[i].PlacedClass()
		if samePlace && before[i].Label == after[i].Label && before[i].Line == after[i].Line {
			continue
		}
		layout := dmtrace.Version3
		if old.Source == "" && old.Line == "" {
			layout = dmtrace.Version2
		}
		line := methodLine(layout, old.ID, &after[i])
		if after[i].Source == before[i].Source {
			line.Source = old.Source
		}
		if after[i].Line == before[i].Line {
			line.Line = old.Line
		}
		if slashed && after[i].Kind == event.Java {
			line.Class = strings.ReplaceAll(line.Class, ".", "/")
		}
		key.Methods[i] = line
	}
	withPlaces := slices.ContainsFunc(key.Options, func(o dmtrace.Option) bool {
		return strings.HasPrefix(o.Name, methodKey)
	})
	key.Options = slices.DeleteFunc(slices.Clone(key.Options), isOriginKey)
	key.Options = append(key.Options, originOptions(key.Methods, after, withPlaces)...)
	return key
}
