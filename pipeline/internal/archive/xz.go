package archive

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/ulikunitz/xz"
)

var errXZFilter = errors.New("cannot be read; decompress it with 'xz -d' first")

var xzFilterNames = map[uint64]string{
	0x03: "delta", 0x04: "x86 BCJ", 0x05: "PowerPC BCJ", 0x06: "IA-64 BCJ", 0x07: "ARM BCJ",
	0x08: "ARM-Thumb BCJ", 0x09: "SPARC BCJ", 0x0a: "ARM64 BCJ", 0x0b: "RISC-V BCJ",
}

func lackedXZFilter(name string) error {
	return fmt.Errorf("the xz data uses the %s filter, which %w", name, errXZFilter)
}

func newXZReader(r *bufio.Reader) (io.ReadCloser, error) {
	const streamHeader, longestBlockHeader, lzma2, largestDictionary = 12, 1024, 0x21, 38
	head, _ := r.Peek(streamHeader + longestBlockHeader)
	id, property, ok := firstXZFilter(head[min(len(head), streamHeader):])
	if ok && id != lzma2 {
		return nil, lackedXZFilter(cmp.Or(xzFilterNames[id], fmt.Sprintf("%#x", id)))
	}
	// The library allocates whatever the block's filter asks for: 2^(12+n/2) bytes.
	if ok && property > largestDictionary {
		return nil, errWindow
	}
	decoder, err := xz.NewReader(r)
	return io.NopCloser(xzBlocks{decoder}), err
}

// firstXZFilter returns the first filter of a block, and the first byte of its
// properties. It fails if the block's header is not sound.
func firstXZFilter(block []byte) (id uint64, property byte, ok bool) {
	const hasCompressedSize, hasUncompressedSize = 0x40, 0x80
	if len(block) == 0 || block[0] == 0 {
		return 0, 0, false
	}
	end := 4 * int(block[0])
	if len(block) < end+crc32.Size || crc32.ChecksumIEEE(block[:end]) != binary.LittleEndian.Uint32(block[end:]) {
		return 0, 0, false
	}
	fields := bytes.NewReader(block[2:end])
	for _, flag := range []byte{hasCompressedSize, hasUncompressedSize} {
		if block[1]&flag != 0 {
			_, _ = binary.ReadUvarint(fields) // the decoder reports a bad size
		}
	}
	id, err := binary.ReadUvarint(fields)
	if size, _ := binary.ReadUvarint(fields); size > 0 {
		property, _ = fields.ReadByte()
	}
	return id, property, err == nil
}

// xzBlocks tells a filter in a later block from damage.
type xzBlocks struct{ in *xz.Reader }

func (x xzBlocks) Read(p []byte) (int, error) {
	n, err := x.in.Read(p)
	if err != nil && err.Error() == "xz: unsupported filter count" { // the library has no value to compare with
		err = lackedXZFilter("delta or a BCJ")
	}
	return n, err
}
