package symbols

// Object is the functions of a program, a library or a kernel. Places in it are
// file offsets, which stay the same wherever the file is loaded. For a kernel
// or a symbol map they are addresses.
type Object struct {
	BuildID   string // in hex; "" if it has none
	functions functionTable
	segments  []Segment
	complete  bool // it has a .symtab, not only exported names
	debugLink debugLink
}

// FunctionAt returns the function that holds a place. A nil Object is a file
// with no symbols.
func (o *Object) FunctionAt(place uint64) Function {
	if o == nil {
		return Function{}
	}
	return o.functions.at(place)
}

// Place returns the place of an address as the file's own symbols give it.
func (o *Object) Place(address uint64) (place uint64, ok bool) {
	for _, s := range o.segments {
		if address >= s.Address && address-s.Address < s.Size {
			return address - s.Address + s.Offset, true
		}
	}
	return address, o.segments == nil
}

// Len returns about how many functions the object has.
func (o *Object) Len() int {
	if o == nil {
		return 0
	}
	return len(o.functions)
}
