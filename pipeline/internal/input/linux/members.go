package linux

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/cilium/ebpf/btf"
)

// Members has the offsets of what is read in the kernel's structures. The plugin's system.h has the same layout.
type Members struct {
	TaskPID, TaskTGID, TaskName, TaskMemory, TaskState       uint64
	AreaStart, AreaEnd, AreaFlags, AreaMemory                uint64
	AreaPage, AreaFile, AreaPrivate                          uint64
	FileMount, FileEntry, EntryParent, EntryName             uint64
	MountRoot, MountInner, MountParent, MountPoint           uint64
	ModuleName, ModuleSymbols, Symbols, SymbolCount, Strings uint64
}

// readMembers finds them in the kernel's own description of its types.
func readMembers(m *image, hasModules bool) (Members, error) {
	spec := findBTF(m.content)
	if spec == nil {
		return Members{}, errors.New("the kernel does not describe its types; build it with CONFIG_DEBUG_INFO_BTF")
	}
	var missing error
	// at takes a struct's name and a path of members, in each spelling that a version has.
	at := func(paths ...string) uint64 {
		for _, path := range paths {
			if offset, isFound := offsetOf(spec, path); isFound {
				return offset
			}
		}
		missing = cmp.Or(missing, fmt.Errorf("the kernel has no %s, so its version cannot be followed", paths[0]))
		return 0
	}
	members := Members{
		TaskPID: at("task_struct.pid"), TaskTGID: at("task_struct.tgid"), TaskName: at("task_struct.comm"),
		TaskMemory: at("task_struct.mm"), TaskState: at("task_struct.__state", "task_struct.state"),
		AreaStart: at("vm_area_struct.vm_start"), AreaEnd: at("vm_area_struct.vm_end"),
		AreaFlags: at("vm_area_struct.vm_flags"), AreaMemory: at("vm_area_struct.vm_mm"),
		AreaPage: at("vm_area_struct.vm_pgoff"), AreaFile: at("vm_area_struct.vm_file"),
		AreaPrivate: at("vm_area_struct.vm_private_data"),
		FileMount:   at("file.f_path.mnt"), FileEntry: at("file.f_path.dentry"),
		EntryParent: at("dentry.d_parent"), EntryName: at("dentry.d_name.name"),
		MountRoot: at("vfsmount.mnt_root"), MountInner: at("mount.mnt"),
		MountParent: at("mount.mnt_parent"), MountPoint: at("mount.mnt_mountpoint"),
	}
	if hasModules {
		members.ModuleName = at("module.name")
		members.ModuleSymbols = at("module.kallsyms")
		members.Symbols = at("mod_kallsyms.symtab")
		members.SymbolCount = at("mod_kallsyms.num_symtab")
		members.Strings = at("mod_kallsyms.strtab")
	}
	return members, missing
}

// findBTF passes over the BPF programs that a kernel may have built in, which have types of their own.
func findBTF(content []byte) (largest *btf.Spec) {
	const magic, shortestHeader = "\x9f\xeb\x01\x00", 24
	var most uint64
	for at := range occurrences(content, magic) {
		header := part(content, uint64(at), shortestHeader)
		if len(header) < shortestHeader {
			break
		}
		size := uint64(le.Uint32(header[4:])) + uint64(le.Uint32(header[16:])) + uint64(le.Uint32(header[20:]))
		if size <= most || size > uint64(len(content)-at) {
			continue
		}
		if spec, err := btf.LoadSpecFromReader(bytes.NewReader(part(content, uint64(at), size))); err == nil {
			largest = spec
			most = size
		}
	}
	return largest
}

func offsetOf(spec *btf.Spec, path string) (offset uint64, isFound bool) {
	names := strings.Split(path, ".")
	namesakes, _ := spec.AnyTypesByName(names[0]) // none is an answer
	for _, outer := range namesakes {
		if offset, isFound = follow(outer, names[1:]); isFound {
			break
		}
	}
	return offset, isFound
}

// follow also looks inside members that have no name.
func follow(outer btf.Type, names []string) (offset uint64, isFound bool) {
	if len(names) == 0 {
		return 0, true
	}
	var members []btf.Member
	switch t := btf.UnderlyingType(outer).(type) {
	case *btf.Struct:
		members = t.Members
	case *btf.Union:
		members = t.Members
	}
	for _, member := range members {
		switch member.Name {
		case names[0]:
			offset, isFound = follow(member.Type, names[1:])
		case "":
			offset, isFound = follow(member.Type, names)
		}
		if isFound {
			return uint64(member.Offset.Bytes()) + offset, true
		}
	}
	return 0, false
}
