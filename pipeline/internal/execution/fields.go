package execution

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
)

// Coder writes or reads the fields of records, so that each form needs to know none of them. A method is given
// a field's value, and returns the value that the field is to have.
type Coder interface {
	Number(name string, value uint64) uint64
	Signed(name string, value int64) int64
	// Address is a number that is likely to be near the last one, or else to be the value that stands for none.
	Address(name string, value, none uint64) uint64
	// Time is a number that is likely to be a little above the last one.
	Time(name string, value uint64) uint64
	Text(name, value string) string
	Bytes(name string, value []byte) []byte
	// Choice is an index into some names.
	Choice(name string, value uint8, names []string) uint8
	// Refuse says that the fields that were read make no record.
	Refuse(err error)
}

// Kinds names the kinds of record. A stored record begins with its index here, so a new one goes last.
var Kinds = strings.Fields("start block map steps cut trap note end file function alias method")

// New returns an empty record of each kind, in the order of [Kinds].
func New() []Record {
	return []Record{
		new(Start), new(Block), new(Map), new(Steps), new(Cut), new(Trap), new(Note), new(End),
		new(File), new(Function), new(Alias), new(Method),
	}
}

var kindByType = func() map[reflect.Type]int {
	kinds := map[reflect.Type]int{}
	for i, r := range New() {
		kinds[reflect.TypeOf(r)] = i
	}
	return kinds
}()

// KindOf returns a record's index in [Kinds].
func KindOf(r Record) int { return kindByType[reflect.TypeOf(r)] }

var (
	guestNames  = []string{"process", "firmware", "android", "linux"}
	setNames    = []string{"arm", "thumb", "aarch64", "riscv64", "riscv32", "x86-64", "cortex-m"}
	endingNames = []string{"fall-through", "branch", "jump", "call", "return", "exception-return", "stack-switch"}
	noOrYes     = []string{"no", "yes"}
	units       = []string{"instructions", "cycles", "nanoseconds"}
)

func number[T ~uint32 | ~uint64 | ~int](c Coder, name string, field *T) {
	value := c.Number(name, uint64(*field))
	*field = T(value)
	if uint64(*field) != value || *field < 0 {
		c.Refuse(fmt.Errorf("its %s is too large", name))
	}
}

func signed[T ~int32 | ~int](c Coder, name string, field *T) {
	*field = T(c.Signed(name, int64(*field)))
}

func flag(c Coder, name string, field *bool) {
	var value uint8
	if *field {
		value = 1
	}
	*field = c.Choice(name, value, noOrYes) == 1
}

func choice[T ~uint8](c Coder, name string, field *T, names []string) {
	*field = T(c.Choice(name, uint8(*field), names))
}

// Fields is part of [Record].
func (s *Start) Fields(c Coder) {
	choice(c, "guest", &s.Guest, guestNames)
	choice(c, "set", &s.Set, setNames)
	s.Unit = event.Unit(units[c.Choice("unit", uint8(max(slices.Index(units, string(s.Unit)), 0)), units)])
	date := ""
	if !s.Date.IsZero() {
		date = s.Date.UTC().Format(time.RFC3339Nano)
	}
	s.Date, _ = time.Parse(time.RFC3339Nano, c.Text("date", date)) // anything else is no date
	number(c, "time", &s.Time)
	number(c, "least-end", &s.LeastEnd)
	flag(c, "guesses-signals", &s.GuessesSignals)
	flag(c, "single-steps", &s.SingleSteps)
	s.Advice = c.Text("advice", s.Advice)
}

// Fields is part of [Record].
func (b *Block) Fields(c Coder) {
	size := uint32(b.End() - b.Address)
	beyondEnd := int32(b.Link() - b.End())
	number(c, "id", &b.ID)
	number(c, "space", &b.Space)
	choice(c, "set", &b.Set, setNames)
	address := c.Address("address", b.Address, 0)
	number(c, "size", &size)
	number(c, "instructions", &b.Instructions)
	choice(c, "ending", &b.Ending, endingNames)
	b.Target = c.Address("target", b.Target, isa.NoAddress)
	signed(c, "link", &beyondEnd)
	flag(c, "conditional", &b.Conditional)
	flag(c, "traps", &b.Traps)
	if b.Traps {
		signed(c, "system-call", &b.Number)
	} else {
		b.Number = -1
	}
	signed(c, "sp-change", &b.Stack.Change)
	signed(c, "sp-lowest", &b.Stack.Lowest)
	flag(c, "sp-known", &b.Stack.Known)
	flag(c, "sp-replaced", &b.Stack.Replaces)
	b.Bytes = c.Bytes("bytes", b.Bytes)
	if size > math.MaxUint16 || b.Instructions > math.MaxUint16 || len(b.Bytes) != 0 && len(b.Bytes) != int(size) {
		c.Refuse(errors.New("its size fits neither its bytes nor a block"))
	}
	b.Block = isa.NewBlock(address, int(size), b.Ending).ReturningTo(address + uint64(size) + uint64(beyondEnd))
}

// Fields is part of [Record].
func (m *Map) Fields(c Coder) {
	number(c, "space", &m.Space)
	m.Start = c.Address("start", m.Start, 0)
	m.End = c.Address("end", m.End, 0)
	m.Offset = c.Address("offset", m.Offset, 0)
	m.Path = c.Text("path", m.Path)
	flag(c, "unmaps", &m.Unmaps)
}

// Fields is part of [Record]. Each form has its own way to hold the columns, and to say that the last step is open.
func (s *Steps) Fields(c Coder) {
	number(c, "cpu", &s.CPU)
	number(c, "repeats", &s.Repeats)
	number(c, "period", &s.Period)
}

// Fields is part of [Record].
func (cut *Cut) Fields(c Coder) {
	number(c, "cpu", &cut.CPU)
	cut.At = c.Address("at", cut.At, isa.NoAddress)
	flag(c, "nothing-ran", &cut.NothingRan)
}

// Fields is part of [Record].
func (t *Trap) Fields(c Coder) {
	number(c, "cpu", &t.CPU)
	t.Resume = c.Address("resume", t.Resume, isa.NoAddress)
	flag(c, "unsure", &t.IsUnsure)
}

// Fields is part of [Record].
func (n *Note) Fields(c Coder) {
	choice(c, "kind", &n.Kind, noteNames)
	n.Time = c.Time("time", n.Time)
	number(c, "cpu", &n.CPU)
	number(c, "space", &n.Space)
	number(c, "thread", &n.Thread)
	n.Address = c.Address("address", n.Address, 0)
	number(c, "value", &n.Value)
	number(c, "other", &n.Other)
	n.Text = c.Text("text", n.Text)
}

// Fields is part of [Record].
func (e *End) Fields(c Coder) {
	facts, _ := json.Marshal(e.Facts) // it has only strings and numbers
	read := c.Text("facts", string(facts))
	e.Facts = ending.Facts{}
	if err := json.Unmarshal([]byte(cmp.Or(read, "{}")), &e.Facts); err != nil {
		c.Refuse(err)
	}
	warnings := c.Text("warnings", strings.Join(e.Warnings, "\n"))
	e.Warnings = strings.FieldsFunc(warnings, func(r rune) bool { return r == '\n' })
}

// Fields is part of [Record].
func (f *File) Fields(c Coder) {
	f.Path = c.Text("path", f.Path)
	f.BuildID = c.Text("build-id", f.BuildID)
	f.CodeHash = c.Text("code-hash", f.CodeHash)
	f.HostPath = c.Text("host-path", f.HostPath)
	f.DebugPath = c.Text("debug-path", f.DebugPath)
	number(c, "symbols", &f.Symbols)
	flag(c, "program", &f.IsProgram)
}

// Fields is part of [Record].
func (f *Function) Fields(c Coder) {
	f.File = c.Text("file", f.File)
	f.From = c.Address("from", f.From, 0)
	f.Start = c.Address("start", f.Start, 0)
	f.Name = c.Text("name", f.Name)
	flag(c, "sized", &f.Sized)
	flag(c, "stub", &f.Stub)
	flag(c, "bounded", &f.Bounded)
	flag(c, "cold", &f.Cold)
	f.LocalTo = c.Text("local-to", f.LocalTo)
	flag(c, "label", &f.IsLabel)
	f.Routine = c.Address("routine", f.Routine, 0)
}

// Fields is part of [Record].
func (a *Alias) Fields(c Coder) {
	a.File = c.Text("file", a.File)
	a.Offset = c.Address("offset", a.Offset, 0)
	a.Name = c.Text("name", a.Name)
}

// Fields is part of [Record].
func (m *Method) Fields(c Coder) {
	label := func(prefix string, l *event.Label) {
		l.Class = c.Text(prefix+"class", l.Class)
		l.Name = c.Text(prefix+"name", l.Name)
		l.Signature = c.Text(prefix+"signature", l.Signature)
		l.Source = c.Text(prefix+"source", l.Source)
	}
	m.File = c.Text("file", m.File)
	m.Offset = c.Address("offset", m.Offset, 0)
	label("", &m.Label)
	label("obfuscated-", &m.Obfuscated)
	number(c, "line", &m.Line)
}
