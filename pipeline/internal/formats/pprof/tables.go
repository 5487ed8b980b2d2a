package pprof

import (
	"cmp"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/formats/protobuf"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/words"
)

// onlyMapping is the id of the mapping that all locations are in.
const onlyMapping = 1

// tables numbers the strings, functions and locations that samples refer to, in
// order of first use, and gathers the fields of the profile that define them.
type tables struct {
	methods     *profile.Profile
	definitions protobuf.Message

	stringIndexes map[string]uint64
	// A method has one function and one location, which share an id.
	ids    []uint64 // by method; 0 until it is used
	lastID uint64
}

func newTables(methods *profile.Profile) *tables {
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

// location returns the id of the location at a method's first line.
func (t *tables) location(method event.MethodID) uint64 {
	id := event.At(&t.ids, method)
	if *id != 0 {
		return *id
	}
	t.lastID++
	*id = t.lastID
	m := t.methods.Method(method)
	// With no system name, pprof shows the name as it is.
	function := protobuf.Message{}.
		Number(functionID, *id).
		Number(functionName, t.stringIndex(words.Printable(m.FullName()))).
		Number(functionFilename, t.stringIndex(words.Printable(cmp.Or(m.Source, m.Origin.File)))).
		Number(functionStartLine, uint64(m.Line))
	location := protobuf.Message{}.
		Number(locationID, *id).
		Number(locationMappingID, onlyMapping).
		Nest(locationLine, protobuf.Message{}.Number(lineFunctionID, *id).Number(lineNumber, uint64(m.Line)))
	t.definitions = t.definitions.Nest(profileFunction, function).Nest(profileLocation, location)
	return *id
}
