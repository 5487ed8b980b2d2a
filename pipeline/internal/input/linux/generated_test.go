package linux

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cilium/ebpf/btf"
)

// This file generates the image of an AArch64 kernel.

const (
	linkedAt      = 0xffff800008000000
	textStart     = 0x10000
	functionBytes = 64
)

// recipe says how a generated image differs from the usual one.
type recipe struct {
	without      string // a function, or a struct's member
	offsetsFirst bool   // as before Linux 6.4
	isRelative   bool   // as since Linux 7.0
}

func (r recipe) names() []string {
	names := strings.Fields("_stext cpu_switch_to wake_up_new_task perf_event_comm perf_event_mmap")
	for i := range 600 {
		names = append(names, fmt.Sprint("function", i))
	}
	names = append(names, strings.Repeat("long", 50), "_etext")
	return slices.DeleteFunc(names, func(name string) bool { return name == r.without })
}

func (r recipe) image(t *testing.T) []byte {
	t.Helper()
	names := r.names()
	image := make([]byte, textStart)
	copy(image[56:], "ARM\x64")
	le.PutUint64(image[64:], linkedAt+textStart)
	for i := range len(names) * functionBytes / 4 {
		const addToX0 = 0x91000000
		image = le.AppendUint32(image, addToX0|uint32(i)<<5)
	}
	return append(r.appendKallsyms(image, names), r.types(t)...)
}

func padded(image []byte) []byte { return append(image, make([]byte, -len(image)&7)...) }

func (r recipe) appendOffsets(image []byte, count int) []byte {
	for i := range count {
		offset := i * functionBytes
		if r.isRelative {
			offset += textStart - len(image)
		}
		image = le.AppendUint32(image, uint32(offset))
	}
	return le.AppendUint64(padded(image), 0)
}

// appendKallsyms has a token for each single byte.
func (r recipe) appendKallsyms(image []byte, names []string) []byte {
	if r.offsetsFirst {
		image = r.appendOffsets(image, len(names))
	}
	image = le.AppendUint64(image, uint64(len(names)))
	start := len(image)
	var markers, index []byte
	for i, name := range names {
		if i%namesPerMarker == 0 {
			markers = le.AppendUint32(markers, uint32(len(image)-start))
		}
		if length := len(name) + 1; length < 0x80 {
			image = append(image, byte(length))
		} else {
			image = append(image, byte(length)|0x80, byte(length>>7))
		}
		image = append(image, "T"+name...)
	}
	image = padded(append(padded(image), markers...))
	for token := range tokenCount {
		image = append(image, max(byte(token), 1), 0)
		index = le.AppendUint16(index, uint16(2*token))
	}
	image = append(image, index...)
	if !r.offsetsFirst {
		image = r.appendOffsets(image, len(names))
	}
	return image
}

// types gives each member 8 bytes. One in brackets lies in a union that has no name.
func (r recipe) types(t *testing.T) []byte {
	t.Helper()
	word := &btf.Int{Name: "long", Size: 8}
	structs := map[string]btf.Type{}
	var all []btf.Type
	for _, line := range []string{
		"task_struct __state pid tgid comm mm", "f_path mnt dentry", "file flags [f_path]", "d_name hash name",
		"vm_area_struct [vm_start] vm_end vm_flags vm_mm vm_pgoff vm_file vm_private_data",
		"dentry d_parent d_name", "vfsmount mnt_root", "mount mnt_parent mnt_mountpoint mnt",
	} {
		words := strings.Fields(line)
		s := &btf.Struct{Name: words[0], Size: 64}
		for i, name := range words[1:] {
			member := btf.Member{Name: strings.Trim(name, "[]"), Type: word}
			if inner := structs[member.Name]; inner != nil {
				member.Type = inner
			}
			if member.Name != name {
				member = btf.Member{Type: &btf.Union{Size: 8, Members: []btf.Member{member}}}
			}
			member.Offset = btf.Bits(64 * i)
			if name != r.without {
				s.Members = append(s.Members, member)
			}
		}
		structs[s.Name] = s
		all = append(all, s)
	}
	builder, err := btf.NewBuilder(all, nil)
	if err != nil {
		t.Fatal(err)
	}
	encoded, err := builder.Marshal(nil, &btf.MarshalOptions{Order: le})
	if err != nil {
		t.Fatal(err)
	}
	if r.without == "BTF" {
		return nil
	}
	return encoded
}
