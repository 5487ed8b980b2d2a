package input

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"slices"

	"emutrace/pipeline/internal/symbolize"
	"emutrace/pipeline/internal/words"
)

// Programs is the ELF files that were named, opened so that their code can be compared with what ran.
type Programs struct {
	All []Program
	// Shift is how far they were loaded from their own addresses.
	Shift uint64
	// Only, if not empty, is the one file whose addresses are known.
	Only string

	same, different map[string]int // the pieces of code that ran, by file
}

// Program is one of them.
type Program struct {
	symbolize.Program
	Content symbolize.File

	hasRun      bool // some code has, at its addresses
	isElsewhere bool // that was not its own
}

// OpenPrograms opens the library's programs, of which there may be none. They must be closed.
func OpenPrograms(library *symbolize.Library) (*Programs, error) {
	p := &Programs{same: map[string]int{}, different: map[string]int{}}
	for _, program := range library.Programs() {
		content, err := program.Open()
		if err != nil {
			p.Close()
			return nil, err
		}
		p.All = append(p.All, Program{Program: program, Content: content})
	}
	return p, nil
}

// Close releases the files.
func (p *Programs) Close() {
	for _, program := range p.All {
		_ = program.Content.Close() // only read from
	}
}

// drop closes some of the programs, and leaves them out.
func (p *Programs) drop(isDropped func(Program) bool) {
	var kept []Program
	for _, program := range p.All {
		if isDropped(program) {
			_ = program.Content.Close() // only read from
		} else {
			kept = append(kept, program)
		}
	}
	p.All = kept
}

// At returns up to so many bytes of the code that a program has at an address, and that program, or else nil.
func (p *Programs) At(address uint64, length int) ([]byte, *Program) {
	for i, program := range p.All {
		for _, section := range program.Image.Code {
			offset := address - p.Shift - program.Shift - section.Address
			if offset < section.Size && !program.isElsewhere && (p.Only == "" || p.Only == program.File) {
				found := make([]byte, min(uint64(length), section.Size-offset))
				size, _ := program.Content.ReadAt(found, int64(section.Offset+offset)) // what was read is all there is
				return found[:size], &p.All[i]
			}
		}
	}
	return nil, nil
}

// Compare notes whether a piece of code that ran is as its program has it.
func (p *Programs) Compare(address uint64, ran []byte) {
	switch stored, program := p.At(address, len(ran)); {
	case len(stored) == 0:
	case bytes.HasPrefix(ran, stored):
		p.same[program.File]++
	default:
		p.different[program.File]++
	}
}

// Misfit is a program whose code is not what ran.
type Misfit struct {
	Evidence string
	// IsGross is false if so little differs that the program may have patched itself, or a constant has changed.
	IsGross bool
}

// Misfits returns the programs that differ at all.
func (p *Programs) Misfits() (misfits []Misfit) {
	const fewest, oneIn = 3, 10
	for _, program := range slices.Sorted(maps.Keys(p.different)) {
		different, all := p.different[program], p.different[program]+p.same[program]
		misfits = append(misfits, Misfit{
			Evidence: fmt.Sprintf("the instructions that ran differ from those in %s at %s of %s",
				path.Base(program), words.Number(different), words.Count(all, "place")),
			IsGross: different >= fewest && different*oneIn > all,
		})
	}
	return misfits
}
