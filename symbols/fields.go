package symbols

import (
	"debug/elf"
	"encoding/binary"
	"io"
)

// fields reads numbers in an ELF file's byte order. Past its end it gives zeros, and sets err.
type fields struct {
	file    *elf.File
	data    []byte
	address uint64 // of data
	err     error
}

func wordBytes(file *elf.File) uint64 {
	if file.Class == elf.ELFCLASS64 {
		return 8
	}
	return 4
}

// take returns the next n bytes, or nil.
func (f *fields) take(n uint64) []byte {
	if n > uint64(len(f.data)) {
		f.data, f.err = nil, io.ErrUnexpectedEOF
		return nil
	}
	taken := f.data[:n]
	f.data = f.data[n:]
	f.address += n
	return taken
}

func (f *fields) unsigned(size uint64) uint64 {
	switch b := f.take(size); len(b) {
	case 1:
		return uint64(b[0])
	case 2:
		return uint64(f.file.ByteOrder.Uint16(b))
	case 4:
		return uint64(f.file.ByteOrder.Uint32(b))
	case 8:
		return f.file.ByteOrder.Uint64(b)
	}
	return 0
}

func (f *fields) word() uint64 { return f.unsigned(wordBytes(f.file)) }

func (f *fields) leb128() uint64 {
	value, n := binary.Uvarint(f.data)
	if n <= 0 {
		n = len(f.data) + 1
	}
	f.take(uint64(n))
	return value
}

func segmentAt(file *elf.File, address uint64) *elf.Prog {
	for _, p := range file.Progs {
		if p.Type == elf.PT_LOAD && address-p.Vaddr < p.Filesz {
			return p
		}
	}
	return nil
}

// fieldsAt reads what is loaded at an address, up to a size or the end of its segment.
func fieldsAt(file *elf.File, address, size uint64) *fields {
	f := &fields{file: file, address: address, err: io.ErrUnexpectedEOF}
	if p := segmentAt(file, address); p != nil {
		offset := address - p.Vaddr
		size = min(size, p.Filesz-offset, maxTableBytes)
		f.data, f.err = io.ReadAll(io.NewSectionReader(p, int64(offset), int64(size)))
	}
	return f
}

// segmentFields reads the first segment of a type. It returns nil if there is none, or if it has been emptied.
func segmentFields(file *elf.File, kind elf.ProgType) *fields {
	for _, p := range file.Progs {
		if p.Type == kind && p.Filesz > 0 && segmentAt(file, p.Vaddr) != nil {
			return fieldsAt(file, p.Vaddr, p.Filesz)
		}
	}
	return nil
}
