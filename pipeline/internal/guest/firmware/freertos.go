package firmware

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"slices"
	"unicode"
	"unicode/utf8"

	"emutrace/pipeline/internal/debuginfo"
	"emutrace/pipeline/internal/naming"
)

// FreeRTOS says where a program keeps the names of its tasks.
type FreeRTOS struct {
	// Address and Size are those of the pointers to each core's running task.
	Address, Size uint64

	wordSize   int
	nameOffset int // in a task's record; 0 if there is no DWARF to say
}

// FindFreeRTOS returns nil if none of the programs has it.
func FindFreeRTOS(library *naming.Library) *FreeRTOS {
	for _, program := range slices.Backward(library.Programs()) {
		if rtos := findFreeRTOS(program); rtos != nil {
			return rtos
		}
	}
	return nil
}

func findFreeRTOS(program naming.Program) (rtos *FreeRTOS) {
	content, err := program.Open()
	if err != nil {
		return nil
	}
	defer content.Close()
	// A stripped or damaged file costs only the names, so its error is dropped.
	_ = debuginfo.WithELF(content, func(file *elf.File) error {
		table, err := file.Symbols()
		for _, s := range table {
			if s.Name == "pxCurrentTCB" || s.Name == "pxCurrentTCBs" {
				wordSize := 4 * int(file.Class)
				rtos = &FreeRTOS{Address: s.Value, Size: max(s.Size, uint64(wordSize)), wordSize: wordSize}
				rtos.nameOffset = offsetOfTaskName(file)
			}
		}
		return err
	})
	return rtos
}

// offsetOfTaskName asks DWARF, as options move the name. TaskStatus_t has a pointer of the same name.
func offsetOfTaskName(file *elf.File) int {
	data, err := file.DWARF()
	if err != nil {
		return 0
	}
	for entries := data.Reader(); ; {
		entry, err := entries.Next()
		if entry == nil || err != nil {
			return 0
		}
		if entry.Tag != dwarf.TagMember || entry.Val(dwarf.AttrName) != "pcTaskName" {
			continue
		}
		offset, _ := entry.Val(dwarf.AttrDataMemberLoc).(int64)
		typeOffset, _ := entry.Val(dwarf.AttrType).(dwarf.Offset)
		memberType, _ := data.Type(typeOffset) // nil is no array
		if _, isArray := memberType.(*dwarf.ArrayType); isArray {
			return int(offset)
		}
	}
}

// nameIn finds the name in a task's record. Without DWARF, it is the first text after the saved stack pointer.
func (r *FreeRTOS) nameIn(record []byte) string {
	if r.nameOffset > 0 {
		return textAt(record, r.nameOffset)
	}
	const usualWord = 13
	for at := r.wordSize; at+r.wordSize <= len(record); at += r.wordSize {
		// The low bytes of a number or a pointer may pass for a letter or two. A pointer ends as the saved one does.
		name := textAt(record, at)
		mayBePointer := record[at+3] != 0 && record[at+3] == record[3]
		isUsualPlace := at == usualWord*r.wordSize && !mayBePointer
		if len(name) >= r.wordSize || name != "" && isUsualPlace {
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

// UseFreeRTOS makes a board name tasks by the records that [Core.ChooseTask] is given.
func (b *Board) UseFreeRTOS(rtos *FreeRTOS) { b.rtos = rtos }

// ChooseTask gives the start of the record of the task that FreeRTOS runs next on this core.
func (c *Core) ChooseTask(record []byte) { c.taskRecord = append(c.taskRecord[:0], record...) }

// nameTask names the running task as it starts. A deleted task's record is reused, so that is the time to read it.
func (c *Core) nameTask() {
	if t := c.Running(); c.rtos != nil && t.IsFiber() && t.Depth() == 1 {
		if name := c.rtos.nameIn(c.taskRecord); name != "" {
			t.SetName(name)
		}
	}
}
