package pprof

import (
	"cmp"
	"slices"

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
	functions     map[function]uint64
	locations     map[string]uint64 // by their encoded lines
	// These two save encoding a location again.
	entries   []uint64 // by method; 0 until it is used
	positions map[position]uint64
}

type function struct {
	method event.MethodID
	file   string
}

type position struct {
	method event.MethodID
	at     *event.Position
}

func newTables(methods *profile.Profile, hasLines bool) *tables {
	t := &tables{
		methods: methods, stringIndexes: map[string]uint64{},
		functions: map[function]uint64{}, locations: map[string]uint64{}, positions: map[position]uint64{},
	}
	t.stringIndex("") // the format wants it at index 0

	// Without a mapping that has functions, pprof looks for a binary to name them from.
	mapping := protobuf.Message{}.
		Number(mappingID, onlyMapping).
		Number(mappingHasFunctions, 1).
		Number(mappingHasFilenames, 1)
	if hasLines {
		mapping = mapping.Number(mappingHasLineNumbers, 1).Number(mappingHasInlineFrames, 1)
	}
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
	id := event.At(&t.entries, method)
	if *id == 0 {
		*id = t.locationOf([]frame{{method, event.Line{Number: t.method(method).Line}}})
	}
	return *id
}

// locationAt returns the id of the location at a position in a method, which may be nil.
func (t *tables) locationAt(method event.MethodID, at *event.Position) uint64 {
	key := position{method, at}
	if t.positions[key] == 0 {
		t.positions[key] = t.locationOf(framesAt(method, at))
	}
	return t.positions[key]
}

// locationOf returns the id of the location with some frames, the outermost first.
func (t *tables) locationOf(frames []frame) uint64 {
	var lines protobuf.Message
	for _, f := range slices.Backward(frames) {
		line := protobuf.Message{}.Number(lineFunctionID, t.function(f)).Number(lineNumber, uint64(f.line.Number))
		lines = lines.Nest(locationLine, line)
	}
	id, known := t.locations[string(lines)]
	if !known {
		id = uint64(len(t.locations) + 1)
		t.locations[string(lines)] = id
		location := protobuf.Message{}.Number(locationID, id).Number(locationMappingID, onlyMapping)
		t.definitions = t.definitions.Nest(profileLocation, append(location, lines...))
	}
	return id
}

// function returns the id of a frame's function. As a line has no file of its own, a method has one for each file.
func (t *tables) function(f frame) uint64 {
	m := t.method(f.method)
	key := function{f.method, cmp.Or(f.line.File, m.Source, m.Origin.File)}
	id, known := t.functions[key]
	if known {
		return id
	}
	id = uint64(len(t.functions) + 1)
	t.functions[key] = id
	start := m.Line
	if f.line.File != "" && f.line.File != m.Source {
		start = 0
	}
	// With no system name, pprof shows the name as it is.
	t.definitions = t.definitions.Nest(profileFunction, protobuf.Message{}.
		Number(functionID, id).
		Number(functionName, t.stringIndex(words.Printable(m.FullName()))).
		Number(functionFilename, t.stringIndex(words.Printable(key.file))).
		Number(functionStartLine, uint64(start)))
	return id
}

// method also knows those that are only in positions.
func (t *tables) method(id event.MethodID) *event.Method {
	return cmp.Or(t.methods.Method(id), t.methods.Table.Method(id))
}
