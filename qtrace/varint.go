package qtrace

import (
	"encoding/binary"
	"math/bits"
)

const (
	maxVarintBytes = 9
	wideVarintTag  = 0xFC // eight bytes of value follow
)

// varintLength returns the length that a varint's first byte announces, or 0
// if no varint starts so.
func varintLength(first byte) int {
	switch {
	case first < wideVarintTag:
		return bits.LeadingZeros8(^first) + 1
	case first == wideVarintTag:
		return maxVarintBytes
	}
	return 0
}

// varintValue decodes a whole varint.
func varintValue(encoded []byte) uint64 {
	if len(encoded) == maxVarintBytes {
		return binary.BigEndian.Uint64(encoded[1:])
	}
	value := uint64(encoded[0] & (0xFF >> len(encoded)))
	for _, b := range encoded[1:] {
		value = value<<8 | uint64(b)
	}
	return value
}

// signExtend reads the value of a varint of the given length as two's complement.
func signExtend(value uint64, length int) int32 {
	unused := max(32-7*length, 0)
	return int32(value) << unused >> unused
}

func appendVarint(b []byte, value uint64, length int) []byte {
	tagged := value | (1<<length-2)<<(7*length)
	for shift := 8 * (length - 1); shift >= 0; shift -= 8 {
		b = append(b, byte(tagged>>shift))
	}
	return b
}

func appendUnsigned(b []byte, values ...uint64) []byte {
	for _, value := range values {
		if length := max((bits.Len64(value)+6)/7, 1); length <= 6 {
			b = appendVarint(b, value, length)
		} else {
			b = binary.BigEndian.AppendUint64(append(b, wideVarintTag), value)
		}
	}
	return b
}

func appendSigned(b []byte, value int32) []byte {
	length := (bits.Len32(uint32(value^value>>31)) + 7) / 7
	return appendVarint(b, uint64(uint32(value))&(1<<(7*length)-1), length)
}

func appendString(b []byte, s string) []byte {
	return append(appendUnsigned(b, uint64(len(s))), s...)
}
