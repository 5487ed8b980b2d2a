package hprof

import (
	"cmp"
	"io"

	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile"
)

// Write writes a profile whose times are counts of samples as a binary file.
func Write(out io.Writer, p *profile.Profile, depth int) error {
	if err := CheckSize(p, depth); err != nil {
		return err
	}
	e := NewEncoder(out, p, nil, depth)
	for _, id := range p.Children(profile.Root) {
		e.StartThread(p.Nodes[id].Thread)
	}
	for _, id := range p.Children(profile.Root) {
		e.EndThread(p.Nodes[id].Thread)
	}
	e.Samples(Stacks(p, depth, func(id profile.NodeID) uint64 { return p.Nodes[id].Self }))
	return e.Flush()
}

// Encoder writes the records of a profile, each after whatever it needs and never
// twice. It keeps its first error, and Flush returns it.
type Encoder struct {
	writer
	table     *event.Table
	spellings map[event.MethodID]spelling
	serials   []int64 // by thread
	objects   map[uint32]ID
	// dump's ids are left free, so that its records can be mixed in.
	dump        *File
	dumpDefined bool

	strings        map[string]ID
	classes        map[string]uint32
	frames         map[event.MethodID]ID
	traces         map[stackKey]uint32
	started, ended map[event.ThreadID]bool

	traceFrames []ID // reused from one trace to the next

	lastString, lastFrame ID
	lastClass, lastTrace  uint32
}

// NewEncoder writes the header and the settings. dump is the binary file that the
// profile was read from, or nil.
func NewEncoder(out io.Writer, p *profile.Profile, dump *File, depth int) *Encoder {
	if dump == nil {
		dump = newFile(Header{IDSize: 4})
	}
	header := Header{Version: max(Version, dump.Version), IDSize: dump.IDSize, Date: dateOf(p.Table)}
	e := &Encoder{
		writer: newWriter(out, header), table: p.Table, dump: dump, lastTrace: firstTrace - 1,
		spellings: spellings(p), serials: threadSerials(p.Table), objects: map[uint32]ID{},
		strings: map[string]ID{}, classes: map[string]uint32{}, frames: map[event.MethodID]ID{},
		traces: map[stackKey]uint32{}, started: map[event.ThreadID]bool{}, ended: map[event.ThreadID]bool{},
	}
	for _, t := range dump.threads {
		e.objects[t.serial] = cmp.Or(e.objects[t.serial], t.object)
	}
	settings := Settings{CPUSampling, uint16(depth)}
	e.record(ControlSettings, be.AppendUint16(body{}.u4(settings.Flags), settings.Depth))
	for _, note := range ending.Notes(p.Table.Outcome.Ending()) {
		e.intern(valid(note.String()))
	}
	return e
}

// IDSize returns the bytes in an id.
func (e *Encoder) IDSize() int { return e.idSize }

func (e *Encoder) serial(id event.ThreadID) uint32 { return uint32(e.serials[id]) }

// ThreadObject returns the id by which a front end knows a thread.
func (e *Encoder) ThreadObject(id event.ThreadID) ID {
	return cmp.Or(e.objects[e.serial(id)], ID(e.serial(id)))
}

// StartThread announces a thread.
func (e *Encoder) StartThread(id event.ThreadID) {
	if !e.started[id] {
		e.started[id] = true
		name := e.intern(valid(e.table.Thread(id).TitleAs(e.serials[id])))
		thread := e.ids(body{}.u4(e.serial(id)), e.ThreadObject(id)).u4(0)
		e.record(StartThread, e.ids(thread, name, e.intern("main"), e.intern("system")))
	}
}

// EndThread announces the end of a thread.
func (e *Encoder) EndThread(id event.ThreadID) {
	e.StartThread(id)
	if !e.ended[id] {
		e.ended[id] = true
		e.record(EndThread, body{}.u4(e.serial(id)))
	}
}

// Samples writes a CPU_SAMPLES record.
func (e *Encoder) Samples(stacks []Stack, total uint64) {
	content := body{}.u4(uint32(total)).u4(uint32(len(stacks)))
	for _, s := range stacks {
		content = content.u4(uint32(s.Count)).u4(e.Trace(s))
	}
	e.record(CPUSamples, content)
}

// Trace defines a stack, and returns its serial.
func (e *Encoder) Trace(s Stack) uint32 {
	if e.traces[s.key] == 0 {
		e.StartThread(s.Thread)
		t := trace{thread: e.serial(s.Thread), frames: e.traceFrames[:0]}
		for method := range s.methods() {
			t.frames = append(t.frames, e.frame(method))
		}
		e.traceFrames = t.frames
		e.traces[s.key] = unused(&e.lastTrace, e.dump.traces)
		e.trace(e.lastTrace, t)
	}
	return e.traces[s.key]
}

func (e *Encoder) frame(id event.MethodID) ID {
	if e.frames[id] == 0 {
		s := e.spellings[id]
		if e.classes[s.class] == 0 {
			e.classes[s.class] = unused(&e.lastClass, e.dump.bySerial)
			e.class(class{serial: e.lastClass, name: e.intern(s.class)})
		}
		e.frames[id] = unused(&e.lastFrame, e.dump.frames)
		signature := valid(e.table.Method(id).Signature)
		names := e.ids(nil, e.lastFrame, e.intern(s.name), e.intern(signature), e.intern(s.source))
		e.record(Frame, names.u4(e.classes[s.class]).u4(uint32(s.line)))
	}
	return e.frames[id]
}

func (e *Encoder) intern(text string) ID {
	if e.strings[text] == 0 {
		e.strings[text] = unused(&e.lastString, e.dump.strings)
		e.text(e.lastString, text)
	}
	return e.strings[text]
}
