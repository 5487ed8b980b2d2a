package debuginfo

import (
	"debug/dwarf"
	"debug/elf"
	"strings"
)

// Types looks up the layout of a program's variables. It finds nothing in one without DWARF.
type Types struct{ data *dwarf.Data }

// ReadTypes returns those of a file.
func ReadTypes(file *elf.File) Types {
	data, _ := file.DWARF() // nil is none
	return Types{data}
}

// Member is where a path leads in a struct. If that passes through an array, it is the first element's.
type Member struct {
	Type   dwarf.Type
	Offset uint64
	Size   int
	// Count and Stride are those of the array, or 0.
	Count, Stride uint64
}

// find returns the first type that fits, of those that the entries with a tag and a name stand for.
func (t Types) find(tag dwarf.Tag, name string, fits func(dwarf.Type) bool) dwarf.Type {
	if t.data == nil {
		return nil
	}
	for entries := t.data.Reader(); ; {
		entry, err := entries.Next()
		if entry == nil || err != nil {
			return nil
		}
		if entry.Tag != dwarf.TagCompileUnit && entry.Tag != dwarf.TagNamespace {
			entries.SkipChildren()
		}
		if entry.Tag != tag || entry.Val(dwarf.AttrName) != name {
			continue
		}
		offset := entry.Offset
		if tag == dwarf.TagVariable {
			offset, _ = entry.Val(dwarf.AttrType).(dwarf.Offset)
		}
		if found, err := t.data.Type(offset); err == nil && fits(found) {
			return found
		}
	}
}

func hasSize(t dwarf.Type) bool { return t.Size() > 0 }

// OfVariable returns the type of a global or static variable, or nil. Files may declare it differently, such as a pointer
// to void, so a type that leads to a struct comes first.
func (t Types) OfVariable(name string) dwarf.Type {
	if found := t.find(dwarf.TagVariable, name, leadsToStruct); found != nil {
		return found
	}
	return t.find(dwarf.TagVariable, name, hasSize)
}

func leadsToStruct(t dwarf.Type) bool {
	element := Member{Type: t}
	element.enterArray()
	target := plain(element.Type)
	if pointer, isPointer := target.(*dwarf.PtrType); isPointer {
		target = plain(pointer.Type)
	}
	_, isStruct := target.(*dwarf.StructType)
	return isStruct && hasSize(t)
}

// PointedAt returns the struct with a name, or else the one that a pointer is to, or else nil.
func (t Types) PointedAt(pointer dwarf.Type, name string) dwarf.Type {
	if to, isPointer := plain(pointer).(*dwarf.PtrType); isPointer && name == "" {
		record, isStruct := plain(to.Type).(*dwarf.StructType)
		if !isStruct {
			return nil
		}
		if !record.Incomplete {
			return record
		}
		name = record.StructName
	}
	return t.find(dwarf.TagStructType, name, hasSize)
}

// Member follows a path of names with dots between them, which may be empty.
func (Types) Member(of dwarf.Type, path string) (m Member, isFound bool) {
	m.Type = of
	m.enterArray()
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		if !m.enterField(name) {
			return m, false
		}
		m.enterArray()
	}
	m.Size = int(m.Type.Size())
	return m, true
}

func (m *Member) enterArray() {
	if array, isArray := plain(m.Type).(*dwarf.ArrayType); isArray {
		m.Type = array.Type
		m.Count = uint64(max(array.Count, 1))
		m.Stride = uint64(array.Type.Size())
	}
}

// enterField also looks inside members that have no name.
func (m *Member) enterField(name string) bool {
	outer := *m
	record, isStruct := plain(m.Type).(*dwarf.StructType)
	if !isStruct {
		return false
	}
	for _, field := range record.Field {
		m.Type = field.Type
		m.Offset = outer.Offset + uint64(field.ByteOffset)
		if field.Name == name || field.Name == "" && m.enterField(name) {
			return true
		}
	}
	*m = outer
	return false
}

// plain returns a type without its typedefs and qualifiers.
func plain(t dwarf.Type) dwarf.Type {
	const deepest = 32
	for range deepest {
		switch named := t.(type) {
		case *dwarf.TypedefType:
			t = named.Type
		case *dwarf.QualType:
			t = named.Type
		}
	}
	return t
}
