package linux

import (
	"bytes"
	"compress/gzip"
	"errors"
	"slices"
	"strings"
	"testing"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/pipeline/option"
	"emutrace/symbols"
)

func gzipped(t *testing.T, content []byte) []byte {
	t.Helper()
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write(content); errors.Join(err, w.Close()) != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}

func TestAKernelIsKnownByItsImage(t *testing.T) {
	for name, image := range map[string][]byte{
		"of 6.1":     recipe{offsetsFirst: true}.image(t),
		"of 6.12":    recipe{}.image(t),
		"of 7.0":     recipe{isRelative: true}.image(t),
		"compressed": gzipped(t, recipe{}.image(t)),
	} {
		k, err := Read(image)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		for i, want := range (recipe{}).names()[1:606] {
			if got := k.Functions.FunctionAt(linkedAt + textStart + uint64(i+1)*functionBytes + 4); got.Name != want {
				t.Fatalf("%s: got %+v, want %s", name, got, want)
			}
		}
		if k.Hooks[ForkHook] != textStart+2*functionBytes || k.Members.FileEntry != 16 || k.Members.TaskMemory != 32 {
			t.Errorf("%s: got %#x and %+v", name, k.Hooks, k.Members)
		}
	}
}

func TestAKernelThatCannotBeFollowedIsRefusedWithWhatItLacks(t *testing.T) {
	for want, image := range map[string][]byte{
		"CONFIG_KALLSYMS":       recipe{}.image(t)[:textStart],
		"CONFIG_DEBUG_INFO_BTF": recipe{without: "BTF"}.image(t),
		"CONFIG_PERF_EVENTS":    recipe{without: "perf_event_mmap"}.image(t),
		"task_struct.comm":      recipe{without: "comm"}.image(t),
		"cannot be unpacked":    gzipped(t, recipe{}.image(t))[:1000],
		"no Linux kernel":       []byte("firmware"),
	} {
		if _, err := Read(image); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAnImageThatIsCutAnywhereIsRefused(t *testing.T) {
	image := recipe{}.image(t)
	for length := len(image) - 1; length > textStart; length -= 97 {
		if _, err := Read(image[:length]); err == nil {
			t.Fatalf("took %d of %d bytes", length, len(image))
		}
	}
}

const imageAt, runsAt = 0x7f0000000000, 0xffffa00000200000

// booted returns a system whose kernel has been found, and the address of each block that it defines.
func booted(t *testing.T) (s *System, defined *[]uint64) {
	t.Helper()
	image := recipe{}.image(t)
	k, err := Read(image)
	if err != nil {
		t.Fatal(err)
	}
	library, err := symbolize.Open(t.Context(), option.Symbols{}, symbolize.Sharing{})
	if err != nil {
		t.Fatal(err)
	}
	defined = new([]uint64)
	s = NewSystem(
		&input.Input{Library: library, Table: new(event.Table)},
		execution.SinkFunc(func(r execution.Record) error {
			if b, isBlock := r.(*execution.Block); isBlock {
				*defined = append(*defined, b.Address)
			}
			return nil
		}),
		k,
	)
	first := Translation{Address: runsAt + textStart, Host: imageAt + textStart, Code: image[textStart:][:16]}
	if got := s.Seek(first); got != imageAt {
		t.Fatalf("found the image at %#x", got)
	}
	return s, defined
}

var nop = []byte{0x1f, 0x20, 0x03, 0xd5}

func TestKernelCodeIsWhereItWasLinkedWhereverItRuns(t *testing.T) {
	s, defined := booted(t)
	patched := s.Bind(Translation{Address: runsAt + textStart, Host: imageAt + textStart, Code: nop})
	atAnAlias := s.Bind(Translation{Address: 0x40200000 + textStart, Host: imageAt + textStart, Code: nop})
	if patched != atAnAlias || !slices.Equal(*defined, []uint64{linkedAt + textStart}) {
		t.Errorf("got the blocks %d and %d, at %#x", patched, atAnAlias, *defined)
	}
}

func TestProcessesShareTheBlocksOfAFile(t *testing.T) {
	s, _ := booted(t)
	const parent, child, other = 1, 2, 3
	s.NewMemory(parent, 0)
	s.MapCode(parent, symbols.Mapping{Start: 0x1000, End: 0x3000, Path: "/bin/sh"})
	s.NewMemory(child, parent)
	s.NewMemory(other, 0)
	s.MapCode(other, symbols.Mapping{Start: 0x1000, End: 0x3000, Path: "/bin/ls"})
	s.MapCode(other, symbols.Mapping{Start: 0x8000, End: 0x9000, Offset: 0x1000, Path: "/bin/sh"})
	var got []uint32
	for _, at := range [][2]uint64{{parent, 0x2000}, {child, 0x2000}, {other, 0x8000}, {other, 0x2000}} {
		got = append(got, s.Bind(Translation{Memory: at[0], Address: at[1], Code: nop}))
	}
	if !slices.Equal(got, []uint32{1, 1, 1, 2}) {
		t.Errorf("got the blocks %v", got)
	}
}

func TestAModuleTakesThePlaceOfOneThatWasFreed(t *testing.T) {
	s, _ := booted(t)
	const address = 0xffffa00010000000
	var got []uint32
	for _, name := range []string{"first", "second"} {
		s.AddModule(name)
		s.AddFunction(name+"_init", address, 64)
		got = append(got, s.Bind(Translation{Address: address + 8, Code: nop}))
	}
	if got[0] == got[1] {
		t.Errorf("got the blocks %v", got)
	}
}
