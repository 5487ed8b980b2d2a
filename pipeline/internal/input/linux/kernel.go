package linux

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"emutrace/pipeline/internal/isa"
	"emutrace/symbols"
)

// Hook is a function of the kernel at whose start a source reads the arguments.
type Hook int

// The hooks, in the order that the plugin's system.h has.
const (
	SwitchHook Hook = iota
	ForkHook
	NameHook
	MapHook
	ModuleHook
	HookCount
)

// Kernel is what is known of one before it boots.
type Kernel struct {
	Members   Members
	Functions *symbols.Object // by the addresses that they are linked at
	// Hooks has their offsets in the image. Only that of modules may be missing, and is then 0.
	Hooks [HookCount]uint64

	image
	entryText, coreText span
}

// span is a stretch of offsets in the image.
type span struct{ start, end uint64 }

func (s span) holds(offset uint64) bool { return offset >= s.start && offset < s.end }

// Read examines a boot image. If the kernel cannot be followed, the error says what it lacks.
func Read(file []byte) (*Kernel, error) {
	flat, err := unpack(file)
	if err != nil {
		return nil, err
	}
	all := readKallsyms(flat)
	if all == nil {
		return nil, ErrNoSymbols
	}
	offsetOf := func(name string) uint64 {
		if i := slices.IndexFunc(all, func(s kallsym) bool { return s.name == name }); i >= 0 {
			return all[i].offset
		}
		return 0
	}
	k := &Kernel{
		image:     *flat,
		entryText: span{offsetOf("__entry_text_start"), offsetOf("__entry_text_end")},
		coreText:  span{offsetOf("_stext"), offsetOf("_etext")},
	}
	for hook, name := range k.hookNames() {
		k.Hooks[hook] = offsetOf(name)
		switch {
		case k.Hooks[hook] != 0 || Hook(hook) == ModuleHook:
		case strings.HasPrefix(name, "perf_"):
			return nil, fmt.Errorf("the kernel has no function %s; build it with CONFIG_PERF_EVENTS, and without LTO", name)
		default:
			return nil, fmt.Errorf("the kernel has no function %s; build it without LTO", name)
		}
	}
	k.Members, err = readMembers(flat, k.Hooks[ModuleHook] != 0)
	if err != nil {
		return nil, err
	}
	k.Functions, err = k.functionsOf(all)
	return k, err
}

// ErrNoSymbols is the error for an image that may be Linux, and has no kallsyms.
var ErrNoSymbols = errors.New("the kernel has no table of its symbols; build it with CONFIG_KALLSYMS")

func (k *Kernel) hookNames() [HookCount]string {
	switcher := "cpu_switch_to"
	if k.set == isa.X86 {
		switcher = "__switch_to_asm"
	}
	return [...]string{switcher, "wake_up_new_task", "perf_event_comm", "perf_event_mmap", "do_init_module"}
}

// marker matches the symbols at the edges of sections, and the padding before a function.
var marker = regexp.MustCompile(`^(__\w*(text|thunk|init)_(start|end|begin)|_[se]?(init)?text|__(pfx|cfi)_.*)$`)

func isMarker(name string) bool { return strings.HasPrefix(name, "_") && marker.MatchString(name) }

// functionsOf lets each function reach to the next symbol.
func (k *Kernel) functionsOf(all []kallsym) (*symbols.Object, error) {
	var listing strings.Builder
	add := func(s kallsym, end uint64) {
		fmt.Fprintf(&listing, "%x %02x %c %s\n", k.address+s.offset, end-s.offset, s.kind, s.name)
	}
	for i, s := range all {
		next := i
		for next < len(all)-1 && all[next].offset == s.offset {
			next++
		}
		// Of a system call's names, that for 32-bit programs is the least apt.
		if strings.HasPrefix(s.name, "__ia32_") {
			s.kind = 't'
		}
		if all[next].offset > s.offset && strings.ContainsRune("tTW", rune(s.kind)) && !isMarker(s.name) {
			add(s, all[next].offset)
		}
	}
	if vectors := k.trampoline(); vectors != (span{}) {
		add(kallsym{"tramp_vectors", 't', vectors.start}, vectors.end)
		add(kallsym{"tramp_exit", 't', vectors.end}, vectors.end|(pageBytes-1))
	}
	functions, err := symbols.ReadSymbolMap(strings.NewReader(listing.String()))
	if err != nil {
		return nil, fmt.Errorf("the kernel's table of symbols is damaged: %w", err)
	}
	functions.BuildID = k.buildID()
	return functions, nil
}

// trampoline finds the vectors by which programs enter an AArch64 kernel that is hidden from them, if those lie among
// its data and so have no symbols.
func (k *Kernel) trampoline() (vectors span) {
	const tableBytes, firstOfPrograms, savesX30 = 0x800, 0x400, "\x7e\xd0\x1b\xd5"
	for at := k.coreText.end &^ (tableBytes - 1); at < uint64(len(k.content)) && k.set == isa.AArch64; at += tableBytes {
		isTable := k.has(at+firstOfPrograms, []byte(savesX30))
		if !isTable && vectors.start != 0 {
			break
		}
		if isTable {
			vectors = span{cmp.Or(vectors.start, at), at + tableBytes}
		}
	}
	return vectors
}

// Set returns the kernel's instruction set.
func (k *Kernel) Set() isa.Set { return k.set }

// PageShift returns the logarithm of the size of its pages.
func (k *Kernel) PageShift() uint64 { return k.pageShift }

// OffsetOf returns where the function with a name begins in the image. Of namesakes, it is the first.
func (k *Kernel) OffsetOf(name string) (offset uint64, isFound bool) {
	address, isFound := k.Functions.Lookup(name)
	return address - k.address, isFound
}

// Find returns the one offset in the image that a running block can have come from.
func (k *Kernel) Find(address uint64, code []byte) (offset uint64, isFound bool) {
	const shortest = 16
	if len(code) < shortest {
		return 0, false
	}
	matches := 0
	for at := address % pageBytes; at < uint64(len(k.content)); at += pageBytes {
		if k.has(at, code) {
			offset = at
			matches++
		}
	}
	return offset, matches == 1
}
