package debuginfo

import (
	"bytes"
	"debug/dwarf"
	"fmt"
	"path/filepath"
)

// This file follows names and references into the file in which dwz keeps what several programs share.

// sharedFile returns nil if there is none to be had.
func (f *File) sharedFile() *File {
	if !f.hasSoughtShared {
		f.hasSoughtShared = true
		f.try("the file that it shares with others", f.openShared)
	}
	return f.shared
}

// openShared also looks for an absolute path under each folder above the file, as that may be a guest's root.
func (f *File) openShared() error {
	const versionAndFlag = 3
	link := f.sections[altLink]
	if supplement := f.sections["sup"]; len(supplement) > versionAndFlag {
		link = supplement[versionAndFlag:]
	}
	path, id, _ := bytes.Cut(link, []byte{0})
	resolved, _ := filepath.EvalSymlinks(f.path) // one that is gone has no neighbours
	places := []string{filepath.Join(filepath.Dir(resolved), string(path))}
	for dir, _ := filepath.Abs(f.path); filepath.IsAbs(string(path)) && dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		places = append(places, filepath.Join(dir, string(path)))
	}
	for _, place := range append(places, string(path)) {
		part := f.openPart(place, "")
		if part != nil && (bytes.HasSuffix(part.sections[buildID], id) || bytes.HasSuffix(part.sections["sup"], id)) {
			f.shared = part
			return nil
		}
	}
	return fmt.Errorf("%s is missing or of another build", path)
}

// sharedOffset returns the value of an attribute that leads into the shared file. debug/dwarf gives those as numbers.
func sharedOffset(e *dwarf.Entry, attr dwarf.Attr) (offset uint64, isShared bool) {
	switch value := e.Val(attr).(type) {
	case int64:
		return uint64(value), true
	case uint32:
		return uint64(value), true
	case uint64:
		return value, true
	}
	return 0, false
}

// text returns the first of some attributes that an entry has, or "".
func (u *unit) text(e *dwarf.Entry, attrs ...dwarf.Attr) string {
	for _, attr := range attrs {
		if text, isText := e.Val(attr).(string); isText {
			return text
		}
		if offset, isShared := sharedOffset(e, attr); isShared && u.file.sharedFile() != nil {
			strings := u.file.shared.sections["str"]
			text, _, _ := bytes.Cut(strings[min(offset, uint64(len(strings))):], []byte{0})
			return string(text)
		}
	}
	return ""
}

// reference is an entry in some unit. That is nil if it cannot be found.
type reference struct {
	unit   *unit
	offset dwarf.Offset
}

// follow returns the entry that the first of some attributes leads to. One in a file that is missing counts as none.
func (u *unit) follow(e *dwarf.Entry, attrs ...dwarf.Attr) (to reference, refers bool) {
	for _, attr := range attrs {
		if offset, isOwn := e.Val(attr).(dwarf.Offset); isOwn {
			return reference{u.file.unitOf(uint64(offset)), offset}, true
		}
		if offset, isShared := sharedOffset(e, attr); isShared && u.file.sharedFile() != nil {
			return reference{u.file.shared.unitOf(offset), dwarf.Offset(offset)}, true
		}
	}
	return to, false
}
