package event

// Line is a line of a source file. The zero Line is that of code with none.
type Line struct {
	File   string // as the debug information has it
	Number int
}

// InlinedCall is a call that the compiler has replaced by the function's body.
type InlinedCall struct {
	Method MethodID // which has the trait Inlined
	From   Line     // where its caller calls it
}

// Position is where in the source an instruction comes from. Equal positions are one pointer.
type Position struct {
	Line    Line          // in the innermost function
	Inlined []InlinedCall // the outermost first
}

// SourceFrame is a line in a function, as a backtrace shows it.
type SourceFrame struct {
	Inlined string // the name of the function, if that is inlined
	Line    Line
}

// Instruction is one instruction of a guest file.
type Instruction struct {
	Offset uint64    // in the same terms as an origin's
	At     *Position // nil if it has none
}

// Code is instructions that run in a row. A [Run] event names it.
type Code struct {
	File         string // in the guest
	Instructions []Instruction
	// From is set in code that has no instructions, and only says where the next inlined call is made.
	From *Position
}

// CodeID indexes a [Table]. NoCode stands for any code that has no positions.
type CodeID uint32

// NoCode is the id of a Code with no instructions.
const NoCode CodeID = 0

// Code returns what a [Run] event names.
func (e *Event) Code() CodeID { return CodeID(e.Method) }

// AddCode gives some code the next id.
func (t *Table) AddCode(c Code) CodeID {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.codes = append(t.codes, &c)
	return CodeID(len(t.codes))
}

// Code returns some code, which the caller must not change.
func (t *Table) Code(id CodeID) *Code {
	if id == NoCode {
		return new(Code)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.codes[id-1]
}

// Call returns the instruction that makes a call which follows the code.
func (c *Code) Call() Instruction {
	if len(c.Instructions) == 0 {
		return Instruction{At: c.From}
	}
	return c.Instructions[len(c.Instructions)-1]
}

// Share returns how much of some code's time its first instructions take. All take the same, but for the remainder.
func Share(time uint64, first, instructions int) uint64 {
	return time/uint64(instructions)*uint64(first) + min(time%uint64(instructions), uint64(first))
}
