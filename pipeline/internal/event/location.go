package event

// Function is a native function with a symbol or with bounds, or all the code between two such functions.
type Function struct {
	ID    uint32 // from 1, and the same for all of its locations
	Kind  Kind
	File  string // in the guest
	Name  string // as in the symbol table; "" for code that no symbol covers
	Start uint64 // an offset in File, or an address if the code is in no file

	Sized   bool // its symbol or an unwind table says where it ends
	Bounded bool // no symbol covers it, but it is known where it starts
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
func (l Location) IsEntry() bool {
	return (l.Name != "" || l.Bounded) && (l.Offset == l.Start || l.Stub)
}

// IsSingle reports whether the code is known to be one function, and not several without symbols.
func (f *Function) IsSingle() bool { return f.Name != "" || f.Sized }
