package symbols

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
)

// isForCortexM reads the profile among the build attributes of a 32-bit ARM file.
func isForCortexM(file *elf.File) bool {
	const rawName, name, profile = 4, 5, 7
	const subsectionHeader = 5 // a tag and a length
	_, attributes, _ := bytes.Cut(smallSection(file, ".ARM.attributes"), []byte("aeabi\x00"))
	attributes = attributes[min(subsectionHeader, len(attributes)):]
	for len(attributes) > 1 {
		tag := attributes[0]
		attributes = attributes[1:]
		const conformance = 67
		if tag == rawName || tag == name || tag == conformance {
			_, attributes, _ = bytes.Cut(attributes, []byte{0})
			continue
		}
		value, size := binary.Uvarint(attributes)
		if tag >= profile || size <= 0 {
			return tag == profile && value == 'M'
		}
		attributes = attributes[size:]
	}
	return false
}
