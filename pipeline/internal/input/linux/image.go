package linux

import (
	"bytes"
	"compress/bzip2"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/therootcompany/xz"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/isa"
)

// This file unpacks a boot image.

// LargestImage is the most bytes that a kernel may have, packed or not.
const LargestImage = 1 << 30

const pageBytes = 4096

var le = binary.LittleEndian

// ErrNoKernel is the error for a file that is no boot image of Linux for a processor that can be followed.
var ErrNoKernel = errors.New("it is no Linux kernel for AArch64 or x86-64")

// ErrTooLarge is the refusal at [LargestImage].
var ErrTooLarge = diag.OverLimit(
	"the kernel is too large",
	LargestImage,
	"bytes",
	"give the image that a boot loader takes",
)

// image is a kernel as it lies in memory.
type image struct {
	set     isa.Set
	content []byte
	address uint64 // that its first byte is linked at
	// pageShift is of the guest's own pages, in which it counts the offsets of mapped files.
	pageShift uint64
}

func hasAt(file []byte, offset int, magic string) bool {
	return bytes.HasPrefix(file[min(offset, len(file)):], []byte(magic))
}

func unpack(file []byte) (*image, error) {
	const deepest = 3
	var err error
	for range deepest {
		switch {
		case hasAt(file, 56, "ARM\x64"):
			return flatAArch64(file), nil
		case hasAt(file, 0, elf.ELFMAG):
			return flatX86(file)
		case hasAt(file, 0x202, "HdrS"):
			file, err = payloadOfBzImage(file)
		case hasAt(file, 4, "zimg") && len(file) >= 16:
			file, err = decompress(part(file, uint64(le.Uint32(file[8:])), uint64(le.Uint32(file[12:]))))
		case hasAt(file, 0, gzipMagic):
			file, err = decompress(file)
		default:
			return nil, ErrNoKernel
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, ErrNoKernel
}

// part returns as much of a stretch as the file has.
func part(file []byte, offset, size uint64) []byte {
	file = file[min(offset, uint64(len(file))):]
	return file[:min(size, uint64(len(file)))]
}

func payloadOfBzImage(file []byte) ([]byte, error) {
	const sectorBytes, setupSectors, payloadOffset, payloadSize = 512, 0x1f1, 0x248, 0x24c
	if len(file) < 2*sectorBytes {
		return nil, ErrNoKernel
	}
	start := (uint64(file[setupSectors])+1)*sectorBytes + uint64(le.Uint32(file[payloadOffset:]))
	return decompress(part(file, start, uint64(le.Uint32(file[payloadSize:]))))
}

const gzipMagic = "\x1f\x8b"

func decompress(packed []byte) ([]byte, error) {
	in := bytes.NewReader(packed)
	var plain io.Reader
	var err error
	switch {
	case hasAt(packed, 0, gzipMagic):
		plain, err = gzip.NewReader(in)
	case hasAt(packed, 0, "\x28\xb5\x2f\xfd"):
		plain, err = zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true))
	case hasAt(packed, 0, "\xfd7zXZ"):
		plain, err = xz.NewReader(in, 0) // this decoder has the filter for x86 code
	case hasAt(packed, 0, "\x02\x21\x4c\x18"):
		plain = lz4.NewReader(in)
	case hasAt(packed, 0, "BZh"):
		plain = bzip2.NewReader(in)
	default:
		return nil, errors.New("the kernel is packed with none of gzip, zstd, xz, LZ4 and bzip2; give its vmlinux or Image")
	}
	if err != nil {
		return nil, fmt.Errorf("the kernel cannot be unpacked: %w", err)
	}
	// The kernel's build appends the size, which decoders take for damage.
	size := int64(le.Uint32(packed[max(len(packed)-4, 0):]))
	var content bytes.Buffer
	if size <= LargestImage/4 {
		content.Grow(int(size) + bytes.MinRead)
	}
	count, err := content.ReadFrom(io.LimitReader(plain, LargestImage+1))
	switch {
	case count > LargestImage:
		return nil, ErrTooLarge
	case err != nil && count != size:
		return nil, fmt.Errorf("the kernel cannot be unpacked: %w", err)
	}
	return content.Bytes(), nil
}

func flatAArch64(file []byte) *image {
	const flags = 24
	pageShift := 10 + 2*max(uint64(file[flags]>>1&3), 1)
	return &image{set: isa.AArch64, content: file, address: linkAddress(file), pageShift: pageShift}
}

// linkAddress finds what AArch64's header does not say. It is round, and most of the image's pointers lie just above it.
func linkAddress(file []byte) (address uint64) {
	const alignment = 128 << 20
	counts := map[uint64]int{}
	for at := 0; at+8 <= len(file); at += 8 {
		if word := le.Uint64(file[at:]); word>>48 == 0xffff && word>>44 != 0xfffff {
			round := word &^ (alignment - 1)
			counts[round]++
			if counts[round] > counts[address] {
				address = round
			}
		}
	}
	return address
}

// flatX86 lays a vmlinux out by its physical addresses.
func flatX86(file []byte) (*image, error) {
	vmlinux, err := elf.NewFile(bytes.NewReader(file))
	if err != nil || vmlinux.Machine != elf.EM_X86_64 {
		return nil, ErrNoKernel
	}
	segments := slices.DeleteFunc(vmlinux.Progs, func(p *elf.Prog) bool { return p.Type != elf.PT_LOAD })
	if len(segments) == 0 {
		return nil, ErrNoKernel
	}
	first, last := segments[0], segments[len(segments)-1]
	size := last.Paddr + last.Filesz - first.Paddr
	if size > LargestImage {
		return nil, ErrTooLarge
	}
	flat := &image{set: isa.X86, content: make([]byte, size), address: first.Vaddr, pageShift: 12}
	for _, s := range segments {
		copy(part(flat.content, s.Paddr-first.Paddr, s.Filesz), part(file, s.Off, s.Filesz))
	}
	return flat, nil
}

// has reports whether the image has some code at an offset.
func (m *image) has(offset uint64, code []byte) bool {
	return bytes.Equal(part(m.content, offset, uint64(len(code))), code)
}

// vdso returns the library that the kernel gives to each process, or nil.
func (m *image) vdso() []byte {
	const largest = 64 << 10
	for at := 0; at < len(m.content); at += pageBytes {
		if hasAt(m.content, at, elf.ELFMAG+"\x02") {
			return bytes.Clone(part(m.content, uint64(at), largest))
		}
	}
	return nil
}

// buildID returns the kernel's own, and not that of a vDSO.
func (m *image) buildID() string {
	const header, size = "\x04\x00\x00\x00\x14\x00\x00\x00\x03\x00\x00\x00GNU\x00", 20
	for at := range occurrences(m.content, header) {
		if !hasAt(m.content, at&^(pageBytes-1), elf.ELFMAG) {
			return hex.EncodeToString(part(m.content, uint64(at+len(header)), size))
		}
	}
	return ""
}

// occurrences yields each place at which content has a text.
func occurrences(content []byte, text string) func(yield func(int) bool) {
	return func(yield func(int) bool) {
		for at := 0; ; at++ {
			further := bytes.Index(content[at:], []byte(text))
			at += further
			if further < 0 || !yield(at) {
				return
			}
		}
	}
}
