package execution

import (
	"emutrace/pipeline/internal/event"
	"emutrace/symbols"
)

// This file has the records by which a stream keeps its names when its files are gone. Each comes before the first
// record that needs it.

// File says which build a guest file was, and where the host had it.
type File struct {
	Path    string
	BuildID string
	// CodeHash stands for a build id that is missing. It is of the sections with instructions.
	CodeHash            string
	HostPath, DebugPath string // the latter has its DWARF; "" if there was none
	Symbols             int    // how many functions had names
	IsProgram           bool   // it was named as a program, and so its coverage counts
}

// Function says which function holds a file's code from an offset on, up to the next such record's offset.
type Function struct {
	File string
	From uint64
	symbols.Function
	LocalTo string // the source file of a static function
}

// Alias is the name by which the function at an offset was called, where dynamic linking has shown that.
type Alias struct {
	File   string
	Offset uint64
	Name   string
}

// Method names the Java method whose bytecode is at an offset.
type Method struct {
	File              string
	Offset            uint64
	Label, Obfuscated event.Label
	Line              int
}

// IsName reports whether a record is one of those in this file.
func IsName(r Record) bool {
	switch r.(type) {
	case *File, *Function, *Alias, *Method:
		return true
	}
	return false
}
