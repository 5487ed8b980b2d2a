package symbols

import (
	"cmp"
	"debug/elf"
	"strings"
)

// dynamicSymbols reads the exported names as the loader does, which needs no section headers.
func dynamicSymbols(file *elf.File) ([]symbol, error) {
	dynamic := segmentFields(file, elf.PT_DYNAMIC)
	if dynamic == nil {
		return nil, nil
	}
	tags := map[elf.DynTag]uint64{}
	for tag := dynamic.word(); tag != 0; tag = dynamic.word() {
		tags[elf.DynTag(tag)] = dynamic.word()
	}
	count, err := countDynamicSymbols(file, tags)
	if count == 0 || err != nil {
		return nil, cmp.Or(err, dynamic.err)
	}
	entries := fieldsAt(file, tags[elf.DT_SYMTAB], count*elf.Sym64Size)
	names := fieldsAt(file, tags[elf.DT_STRTAB], tags[elf.DT_STRSZ])
	versions := &fields{}
	if address := tags[elf.DT_VERSYM]; address != 0 {
		versions = fieldsAt(file, address, 2*count)
	}
	allNames := string(names.data)
	var table []elf.Symbol
	for range count {
		s, name := entries.symbol()
		if entries.err != nil {
			break
		}
		s.Name, _, _ = strings.Cut(allNames[min(name, uint64(len(allNames))):], "\x00")
		s.HasVersion, s.VersionIndex = true, elf.VersionIndex(versions.unsigned(2))
		table = append(table, s)
	}
	return codeSymbols(file, table), cmp.Or(entries.err, names.err)
}

// symbol reads an entry of a symbol table, and the offset of its name.
func (f *fields) symbol() (s elf.Symbol, name uint64) {
	name = f.unsigned(4)
	if f.file.Class == elf.ELFCLASS32 {
		s.Value, s.Size = f.word(), f.word()
	}
	s.Info, s.Other, s.Section = byte(f.unsigned(1)), byte(f.unsigned(1)), elf.SectionIndex(f.unsigned(2))
	if f.file.Class == elf.ELFCLASS64 {
		s.Value, s.Size = f.word(), f.word()
	}
	return s, name
}

// countDynamicSymbols asks a hash table, as nothing else says where the symbols end.
func countDynamicSymbols(file *elf.File, tags map[elf.DynTag]uint64) (uint64, error) {
	if address := tags[elf.DT_HASH]; address != 0 {
		hash := fieldsAt(file, address, 8)
		hash.take(4)
		count := hash.unsigned(4)
		return count, hash.err
	}
	if tags[elf.DT_GNU_HASH] == 0 {
		return 0, nil
	}
	hash := fieldsAt(file, tags[elf.DT_GNU_HASH], maxTableBytes)
	buckets, firstHashed, filterWords := hash.unsigned(4), hash.unsigned(4), hash.unsigned(4)
	hash.take(4 + filterWords*wordBytes(file))
	var last uint64
	for i := uint64(0); i < buckets && hash.err == nil; i++ {
		last = max(last, hash.unsigned(4))
	}
	if last < firstHashed {
		return firstHashed, hash.err
	}
	// The last chain ends at an odd hash.
	hash.take(4 * (last - firstHashed))
	for hash.err == nil && hash.unsigned(4)%2 == 0 {
		last++
	}
	return last + 1, hash.err
}
