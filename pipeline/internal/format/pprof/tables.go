package pprof

import (
	"cmp"
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/format/protobuf"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/words"
)

// tables numbers the strings, functions and locations that samples refer to, in
// order of first use, and gathers the fields of the profile that define them.
type tables struct {
	methods     *profile.Profile
	definitions protobuf.Message
	addressOf   Addresser

	program  string // the first that has a location
	mappings []*mapping
	segments map[segment]*mapping

	stringIndexes map[string]uint64
	functions     map[function]uint64
	locations     map[string]uint64 // by their encoded fields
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
	at     event.Instruction
}

func newTables(methods *profile.Profile, addressOf Addresser) *tables {
	t := &tables{
		methods: methods, addressOf: addressOf, stringIndexes: map[string]uint64{}, segments: map[segment]*mapping{},
		functions: map[function]uint64{}, locations: map[string]uint64{}, positions: map[position]uint64{},
	}
	t.stringIndex("") // the format wants it at index 0
	return t
}

func (t *tables) comment(text string) {
	index := t.stringIndex(words.Printable(text))
	t.definitions = t.definitions.Number(profileComment, index)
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
		*id = t.locationOf(t.method(method).Origin.Offset, []frame{{method, event.Line{Number: t.method(method).Line}}})
	}
	return *id
}

// locationAt returns the id of the location of an instruction in a method. One with no position stands for the method.
func (t *tables) locationAt(method event.MethodID, at event.Instruction) uint64 {
	if at.At == nil {
		at.Offset = t.method(method).Origin.Offset
	}
	key := position{method, at}
	if t.positions[key] == 0 {
		t.positions[key] = t.locationOf(at.Offset, framesAt(method, at.At))
	}
	return t.positions[key]
}

// locationOf returns the id of the location at an offset with some frames, the outermost first.
func (t *tables) locationOf(offset uint64, frames []frame) uint64 {
	mapping, address := t.place(t.method(frames[0].method), offset)
	fields := protobuf.Message{}.Number(locationMappingID, mapping).Number(locationAddress, address)
	for _, f := range slices.Backward(frames) {
		line := protobuf.Message{}.Number(lineFunctionID, t.function(f)).Number(lineNumber, uint64(f.line.Number))
		fields = fields.Nest(locationLine, line)
	}
	id, known := t.locations[string(fields)]
	if !known {
		id = uint64(len(t.locations) + 1)
		t.locations[string(fields)] = id
		t.definitions = t.definitions.Nest(profileLocation, append(protobuf.Message{}.Number(locationID, id), fields...))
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
	// Unless it is also the system name, pprof shows the name as it is.
	fields := protobuf.Message{}.
		Number(functionID, id).
		Number(functionName, t.stringIndex(words.Printable(m.FullName()))).
		Number(functionFilename, t.stringIndex(words.Printable(key.file))).
		Number(functionStartLine, uint64(start))
	if m.Inlined {
		fields = fields.Number(functionSystemName, t.stringIndex(inlinedMark))
	}
	t.definitions = t.definitions.Nest(profileFunction, fields)
	return id
}

// method also knows those that are only in positions.
func (t *tables) method(id event.MethodID) *event.Method {
	return cmp.Or(t.methods.Method(id), t.methods.Table.Method(id))
}
