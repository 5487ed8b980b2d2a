package hprof

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"

	"emutrace/symbols"
	"emutrace/symbols/proguard"
)

// renamedMark is a string that nothing refers to. It keeps a mapping from being
// applied to names that it has already restored.
const renamedMark = "emutrace-renamed=1"

// Listener is told what becomes of each name, whether or not it changes.
type Listener struct {
	Named     func(before, after string)
	Ambiguous func(name string, candidates []string)
}

// Renaming is a file with new names. One obfuscated string serves many classes,
// so the new ones are added beside it, and whatever refers to it is patched.
type Renaming struct {
	file    *File
	mapping *proguard.Mapping
	Listener

	classes    []class
	patches    []patch
	newStrings []string
	stringIDs  map[string]ID
	lastString ID
}

type patch struct {
	at int64
	id ID
}

// Rename restores the names of classes, methods and fields. The mapping may be nil.
func (f *File) Rename(mapping *proguard.Mapping, listener Listener) *Renaming {
	if mapping == nil {
		mapping, _ = proguard.Open(strings.NewReader("")) // an empty one is valid
	}
	r := &Renaming{file: f, mapping: mapping, Listener: listener, stringIDs: map[string]ID{}}
	r.renameClasses()
	r.renameFrames()
	r.renameFields()
	if r.Changed() && !f.Renamed {
		r.idOf(renamedMark, 0)
	}
	slices.SortFunc(r.patches, func(a, b patch) int { return cmp.Compare(a.at, b.at) })
	return r
}

// Changed reports whether any name has changed.
func (r *Renaming) Changed() bool { return len(r.newStrings) > 0 }

// idOf returns the id of a string with the text: old if that has it, and else one that is added.
func (r *Renaming) idOf(text string, old ID) ID {
	if text == r.file.text(old) {
		return old
	}
	if r.stringIDs[text] == 0 {
		r.stringIDs[text] = unused(&r.lastString, r.file.strings)
		r.newStrings = append(r.newStrings, text)
	}
	return r.stringIDs[text]
}

func (r *Renaming) patch(at int64, text string, old ID) {
	if id := r.idOf(text, old); id != old {
		r.patches = append(r.patches, patch{at, id})
	}
}

func (r *Renaming) renameClasses() {
	// A class in no package does not show how its file spells packages.
	showsSlash := func(c class) bool { return strings.HasPrefix(r.file.strings[c.name], "java/") }
	slashed := slices.ContainsFunc(r.file.classes, showsSlash)
	for i, c := range r.file.classes {
		before := r.file.text(c.name)
		after := r.mapping.Class(before)
		if slashed && after != before {
			after = strings.ReplaceAll(after, ".", "/")
		}
		c.name = r.idOf(after, c.name)
		r.classes = append(r.classes, c)
		if r.file.bySerial[c.serial] == i {
			r.Named(sourceSpelling(before), sourceSpelling(after))
		}
	}
}

// frameName returns a frame's method, and whether its name ends in its signature to mark an overload.
func (f *File) frameName(id ID) (name symbols.Name, marked bool) {
	fr := f.frames[id]
	name = symbols.Name{Class: sourceSpelling(f.classBySerial(fr.class)), Signature: f.text(fr.signature)}
	name.Method, marked = strings.CutSuffix(f.text(fr.name), name.Signature)
	return name, marked && name.Signature != ""
}

// Fit compares a mapping with the file's methods and fields.
func (f *File) Fit(mapping *proguard.Mapping) proguard.Fit {
	var methods, fields []symbols.Name
	for id := range f.frames {
		name, _ := f.frameName(id)
		methods = append(methods, name)
	}
	for _, field := range f.fields {
		class := sourceSpelling(f.classByObject(field.class))
		fields = append(fields, symbols.Name{Class: class, Method: f.text(field.name)})
	}
	return mapping.Fit(methods, fields)
}

func (r *Renaming) renameFrames() {
	f := r.file
	idSize := int64(f.IDSize)
	reported := map[symbols.Name]bool{}
	for _, id := range f.frameOrder {
		fr := f.frames[id]
		before, marked := f.frameName(id)
		overloadMark := ""
		if marked {
			overloadMark = r.mapping.Descriptor(before.Signature)
		}
		after := r.mapping.Method(before)
		r.patch(fr.at, after.Method+overloadMark, fr.name)
		r.patch(fr.at+idSize, after.Signature, fr.signature)
		r.patch(fr.at+2*idSize, cmp.Or(after.Source, f.text(fr.source)), fr.source)
		if !reported[before] {
			reported[before] = true
			r.Named(before.Class+"."+before.Method+before.Signature, after.Class+"."+after.Method+after.Signature)
		}
		if after.Candidates != nil {
			r.Ambiguous(after.Class+"."+before.Method, after.Candidates)
		}
	}
}

func (r *Renaming) renameFields() {
	for _, field := range r.file.fields {
		class := sourceSpelling(r.file.classByObject(field.class))
		before := r.file.text(field.name)
		after := before
		if candidates := r.mapping.Field(class, before, field.letter); len(candidates) == 1 {
			after = candidates[0]
		} else if len(candidates) > 1 {
			r.Ambiguous(r.mapping.Class(class)+"."+before, candidates)
		}
		r.patch(field.at, after, field.name)
		r.Named(class+"."+before, r.mapping.Class(class)+"."+after)
	}
}

// Write reads the file again, and writes strings and classes first, then the
// stack traces that it lacks, and then all else as it comes.
func (r *Renaming) Write(out io.Writer, again io.Reader) error {
	in, err := openRecords(again)
	if err != nil {
		return err
	}
	f := r.file
	w := newWriter(out, in.Header)
	for _, id := range f.stringOrder {
		w.text(id, f.strings[id])
	}
	for _, text := range r.newStrings {
		w.text(r.stringIDs[text], text)
	}
	for _, c := range r.classes {
		w.class(c)
	}
	for _, serial := range slices.Sorted(maps.Keys(f.wantedTraces)) {
		if _, defined := f.traces[serial]; !defined {
			w.trace(serial, trace{})
		}
	}
	patches := r.patches
	for in.next() {
		if in.tag == UTF8 || in.tag == LoadClass {
			continue
		}
		w.begin(in.tag, in.micros, in.left())
		for ; len(patches) > 0 && patches[0].at < in.end; patches = patches[1:] {
			in.copyTo(w, patches[0].at-in.offset)
			in.id()
			w.put(w.ids(nil, patches[0].id))
		}
		in.copyTo(w, in.left())
	}
	return cmp.Or(in.err, w.Flush())
}
