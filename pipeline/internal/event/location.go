package event

// Function is a native function with a symbol, or all the code between two such functions.
type Function struct {
	ID    uint32 // from 1, and the same for all of its locations
	Kind  Kind
	File  string // in the guest
	Name  string // as in the symbol table; "" for code that no symbol covers
	Start uint64 // an offset in File, or an address if the code is in no file

	Sized   bool // its symbol says where it ends
	Stub    bool // it only passes control on, like a linker's PLT
	Cold    bool // it is the rarely run part of another function, which jumps to it
	Library bool // File is not its process's executable
}

// Location is a place in a function.
type Location struct {
	*Function
	Offset uint64 // in the same terms as the function's Start
}

// IsEntry reports whether the location is known to be where calls enter its function.
func (l Location) IsEntry() bool { return l.Name != "" && (l.Offset == l.Start || l.Stub) }
