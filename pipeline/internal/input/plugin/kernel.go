package plugin

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/pipeline/internal/symbolize/debuginfo"
)

// Kernel says where a program's kernel keeps its running task, and what is known of each.
type Kernel struct {
	tasks     taskLayout
	wordSize  int
	sizeBytes int    // of the member at tasks.highOffset, if that is a size
	aboveEnd  uint64 // how far the stack reaches above what that member says
	// mainLow and mainEnd are the bounds of one stack, for a record that has only the first.
	mainLow, mainEnd uint64
	// guessesName means that there is no DWARF, so the start of the record is read in place of the name.
	guessesName bool
}

const longestTaskName = 64

// FindKernel returns nil if none of the programs has a known one. pointer, if not empty, is the user's own.
func FindKernel(library *symbolize.Library, pointer string) (*Kernel, error) {
	rows := kernels
	if pointer != "" {
		rows = []kernelRow{usersRow(pointer)}
	}
	for _, program := range slices.Backward(library.Programs()) {
		if k := findKernel(program, rows); k != nil {
			return k, nil
		}
	}
	if pointer != "" {
		return nil, fmt.Errorf("the firmware has no pointer %q; give a variable's name, or for a build with -g "+
			"a path such as scheduler.running", pointer)
	}
	return nil, nil
}

func findKernel(program symbolize.Program, rows []kernelRow) (k *Kernel) {
	content, err := program.Open()
	if err != nil {
		return nil
	}
	defer content.Close()
	// A stripped or damaged file costs only the kernel's word, so its error is dropped.
	_ = debuginfo.WithELF(content, func(file *elf.File) error {
		table, err := file.Symbols()
		for _, row := range rows {
			if k == nil {
				k = row.find(file, table)
			}
		}
		return err
	})
	if k != nil {
		k.tasks.pointers += program.Shift
	}
	return k
}

// find returns nil if a program has none of the kernel's pointers.
func (row kernelRow) find(file *elf.File, table []elf.Symbol) *Kernel {
	for _, path := range row.pointers {
		name, _, _ := strings.Cut(path, ".")
		symbol := dataSymbol(table, name)
		if symbol.Name == "" {
			continue
		}
		if k := row.resolve(file, symbol, path); k != nil {
			k.mainLow = dataSymbol(table, row.mainLow).Value
			k.mainEnd = dataSymbol(table, row.mainEnd).Value
			return k
		}
	}
	return nil
}

// dataSymbol returns the zero symbol if only a function, or nothing, has a name.
func dataSymbol(table []elf.Symbol, name string) elf.Symbol {
	for _, s := range table {
		if name != "" && s.Name == name && elf.ST_TYPE(s.Info) != elf.STT_FUNC {
			return s
		}
	}
	return elf.Symbol{}
}

// resolve returns nil if a symbol does not have the pointer at a path.
func (row kernelRow) resolve(file *elf.File, symbol elf.Symbol, path string) *Kernel {
	wordSize := 4 * int(file.Class)
	k := &Kernel{wordSize: wordSize}
	k.tasks = taskLayout{pointers: symbol.Value, stride: uint64(wordSize), cores: max(symbol.Size/uint64(wordSize), 1)}
	_, members, _ := strings.Cut(path, ".")
	types := debuginfo.ReadTypes(file)
	variable := types.OfVariable(symbol.Name)
	switch {
	case variable == nil && members != "":
		return nil
	case variable == nil && strings.HasPrefix(symbol.Name, "pxCurrentTCB"):
		k.guessesName = true
		k.tasks.nameSize = 6 * longestTaskName
		return k
	case variable == nil:
		return k
	}
	pointer, isFound := types.Member(variable, members)
	if !isFound || pointer.Size != wordSize {
		return nil
	}
	k.tasks.pointers += pointer.Offset
	k.tasks.stride = cmp.Or(pointer.Stride, k.tasks.stride)
	k.tasks.cores = max(pointer.Count, 1)
	record := types.PointedAt(pointer.Type, row.record)
	first := func(paths []string) (debuginfo.Member, bool) {
		for _, path := range paths {
			if member, isFound := types.Member(record, path); isFound {
				return member, true
			}
		}
		return debuginfo.Member{}, false
	}
	if name, isFound := first(row.names); isFound {
		k.tasks.nameOffset = name.Offset
		k.tasks.nameSize = min(cmp.Or(name.Count, longestTaskName), longestTaskName)
		if name.Count == 0 {
			k.tasks.nameIsPointer = 1
		}
	}
	if low, isFound := first(row.lows); isFound {
		k.tasks.lowOffset = low.Offset + 1
	}
	if size, isFound := first(row.sizes); isFound {
		k.tasks.highOffset = size.Offset + 1
		k.sizeBytes = size.Size
	} else if end, isFound := first(row.ends); isFound {
		k.tasks.highOffset = end.Offset + 1
	}
	if row.endIsAligned {
		k.aboveEnd = stackAlignment(file.Machine)
	}
	return k
}

func stackAlignment(machine elf.Machine) uint64 {
	if machine == elf.EM_ARM {
		return 8
	}
	return 16
}

// note returns that of a task, from what the plugin has read of its record: the two words of its stack, and its name.
func (k *Kernel) note(cpu uint32, record uint64, read []byte) execution.Note {
	const stackBytes = 16
	n := execution.Note{Kind: execution.Task, CPU: cpu, Address: record}
	if len(read) < stackBytes {
		return n
	}
	low, high := binary.LittleEndian.Uint64(read), binary.LittleEndian.Uint64(read[8:])
	switch {
	case low == 0:
		high = 0
	case k.sizeBytes > 0:
		high = low + high&(1<<(8*k.sizeBytes)-1)
	case high != 0:
		high += k.aboveEnd
	case low == k.mainLow:
		high = k.mainEnd
	}
	// Some kernels keep the record at the top of the stack's own memory.
	if record > low+(high-low)/2 && record < high {
		high = record
	}
	if high == 0 || high > low {
		n.Value, n.Other = low, high
	}
	name := read[stackBytes:]
	n.Text = textAt(append(name[:min(len(name), int(k.tasks.nameSize))], 0), 0)
	if k.guessesName {
		n.Text = k.guessName(name)
	}
	return n
}

// guessName finds the name in a record of FreeRTOS. It is the first text after the saved stack pointer.
func (k *Kernel) guessName(record []byte) string {
	const usualWord = 13
	for at := k.wordSize; at+k.wordSize <= len(record); at += k.wordSize {
		// The low bytes of a number or a pointer may pass for a letter or two. A pointer ends as the saved one does.
		name := textAt(record, at)
		mayBePointer := record[at+3] != 0 && record[at+3] == record[3]
		isUsualPlace := at == usualWord*k.wordSize && !mayBePointer
		if len(name) >= k.wordSize || name != "" && isUsualPlace {
			return name
		}
	}
	return ""
}

func textAt(record []byte, offset int) string {
	text, _, isEnded := bytes.Cut(record[min(offset, len(record)):], []byte{0})
	if !isEnded || !utf8.Valid(text) || bytes.ContainsFunc(text, unicode.IsControl) {
		return ""
	}
	return string(text)
}
