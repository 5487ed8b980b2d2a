package pprof

import (
	"cmp"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/formats/protobuf"
	"emutrace/pipeline/internal/words"
)

// onlyMapping is the id of the mapping that all locations are in.
const onlyMapping = 1

// tables numbers the strings, functions and locations that samples refer to, in
// order of first use, and gathers the fields of the profile that define them.
type tables struct {
	methods     *event.Table
	definitions protobuf.Message

	stringIndexes              map[string]uint64
	functionIDs, locationIDs   []uint64 // by method; 0 until it is used
	lastFunction, lastLocation uint64
}

func newTables(methods *event.Table) *tables {
	t := &tables{methods: methods, stringIndexes: map[string]uint64{}}
	t.stringIndex("") // the format wants it at index 0

	// Without a mapping that has functions, pprof looks for a binary to name them from.
	mapping := protobuf.Message{}.
		Number(mappingID, onlyMapping).
		Number(mappingHasFunctions, 1).
		Number(mappingHasFilenames, 1)
	t.definitions = t.definitions.Nest(profileMapping, mapping)
	return t
}

func (t *tables) stringIndex(text string) uint64 {
	index, known := t.stringIndexes[text]
	if !known {
		index = uint64(len(t.stringIndexes))
		t.stringIndexes[text] = index
		t.definitions = t.definitions.Text(profileStringTable, text)
	}
	return index
}

// function returns the id of a method's function.
func (t *tables) function(method event.MethodID) uint64 {
	id := event.At(&t.functionIDs, method)
	if *id == 0 {
		*id = t.addFunction(t.methods.Method(method))
	}
	return *id
}

func (t *tables) addFunction(m *event.Method) uint64 {
	t.lastFunction++
	// With no system name, pprof shows the name as it is.
	function := protobuf.Message{}.
		Number(functionID, t.lastFunction).
		Number(functionName, t.stringIndex(words.Printable(m.FullName()))).
		Number(functionFilename, t.stringIndex(words.Printable(cmp.Or(m.Source, m.Origin.File)))).
		Number(functionStartLine, uint64(m.Line))
	t.definitions = t.definitions.Nest(profileFunction, function)
	return t.lastFunction
}

// location returns the id of the location at a method's first line.
func (t *tables) location(method event.MethodID) uint64 {
	id := event.At(&t.locationIDs, method)
	if *id == 0 {
		*id = t.addLocation(t.function(method), t.methods.Method(method).Line)
	}
	return *id
}

func (t *tables) addLocation(function uint64, line int) uint64 {
	t.lastLocation++
	location := protobuf.Message{}.
		Number(locationID, t.lastLocation).
		Number(locationMappingID, onlyMapping).
		Nest(locationLine, protobuf.Message{}.Number(lineFunctionID, function).Number(lineNumber, uint64(line)))
	t.definitions = t.definitions.Nest(profileLocation, location)
	return t.lastLocation
}
