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

// Listener hears what becomes of each name, whether or not it changes.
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
	r := &Renaming{file: f, mapping: mapping, Listener: listener, classes: slices.Clone(f.classes), stringIDs: map[string]ID{}}
	r.renameClasses()
	r.renameFrames()
	r.renameFields()
	if r.Changed() && !f.Renamed {
		r.idOf(renamedMark, 0)
	}
	slices.SortFunc(r.patches, func(a, b patch) int { return cmp.Compare(a.at, b.at) })
	return r
}

// Changed reports whether any name has.
func (r *Renaming) Changed() bool { return len(r.newStrings) > 0 }

// idOf returns a string with a text, which is the old one if that has it.
func (r *Renaming) idOf(text string, old ID) ID {
	if text == r.file.text(old) {
		return old
	}
	if r.stringIDs[text] == 0 {
		r.stringIDs[text], r.newStrings = unused(&r.lastString, r.file.strings), append(r.newStrings, text)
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
	slashed := slices.ContainsFunc(r.classes, func(c class) bool { return strings.HasPrefix(r.file.strings[c.name], "java/") })
	for i, c := range r.classes {
		before := r.file.text(c.name)
		after := r.mapping.Class(before)
		if slashed && after != before {
			after = strings.ReplaceAll(after, ".", "/")
		}
		if r.classes[i].name = r.idOf(after, c.name); r.file.bySerial[c.serial] == i {
			r.Named(sourceSpelling(before), sourceSpelling(after))
		}
	}
}

func (r *Renaming) renameFrames() {
	f, heard, idSize := r.file, map[symbols.Name]bool{}, int64(r.file.IDSize)
	for _, id := range f.frameOrder {
		fr := f.frames[id]
		before := symbols.Name{Class: sourceSpelling(f.classBySerial(fr.class)), Method: f.text(fr.name), Signature: f.text(fr.signature)}
		overloadMark := ""
		if name, marked := strings.CutSuffix(before.Method, before.Signature); marked && before.Signature != "" {
			before.Method, overloadMark = name, r.mapping.Descriptor(before.Signature)
		}
		after := r.mapping.Method(before)
		r.patch(fr.at, after.Method+overloadMark, fr.name)
		r.patch(fr.at+idSize, after.Signature, fr.signature)
		r.patch(fr.at+2*idSize, cmp.Or(after.Source, f.text(fr.source)), fr.source)
		if !heard[before] {
			heard[before] = true
			r.Named(before.Class+"."+before.Method+before.Signature, after.Class+"."+after.Method+after.Signature)
		}
		if after.Candidates != nil {
			r.Ambiguous(after.Class+"."+before.Method, after.Candidates)
		}
	}
}

func (r *Renaming) renameFields() {
	for _, field := range r.file.fields {
		class, before := sourceSpelling(r.file.classByObject(field.class)), r.file.text(field.name)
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
	f, w := r.file, newWriter(out, in.Header)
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
	for patches := r.patches; in.next(); {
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
