package record

import (
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/input/plugin"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/spool"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/symbols"
)

// board is what a launch of system-mode QEMU has beyond the others.
type board struct {
	boardLine
	Programs    []string // the ELF files, from --elf and from the line
	Processor   input.Processor
	TaskPointer string
	Tasks       *plugin.Kernel
	Linux       *plugin.Boot // nil for firmware; if it is not, the other fields are empty
}

// boardLine is what we need to know of the arguments of system-mode QEMU.
type boardLine struct {
	Images         []string // the files that it loads
	Files          []string // all that may be the name of a file
	Kernel, Initrd string
	IsAccelerated  bool
	LogOption      string
	TakesCtrlC     bool // a console on the terminal passes Ctrl-C to the guest
	IsDaemonized   bool
}

func isSystemEmulator(path string) bool {
	return strings.HasPrefix(filepath.Base(path), "qemu-system-")
}

func (r Run) launchOfBoard() (*launch, error) {
	emulator := r.Command[0]
	line := parseBoardLine(r.Command[1:])
	switch {
	case r.QEMU != "":
		return nil, job.Usagef("the command starts with %s, so --qemu does not apply", emulator)
	case r.Sysroot != "":
		return nil, job.Usagef("firmware has no libraries, so --sysroot does not apply")
	case line.IsDaemonized:
		return nil, job.Usagef("a QEMU in the background cannot be recorded; leave out -daemonize")
	}
	path, err := exec.LookPath(emulator)
	if err != nil {
		return nil, fmt.Errorf("cannot run %s: %w", emulator, errors.Unwrap(err))
	}
	l := &launch{
		Board: &board{boardLine: line, TaskPointer: r.TaskPointer}, Emulator: path, Guest: r.Command[1:],
		ProbeGuest: []string{"-M", "none", "-nodefaults", "-display", "none"}, LogOption: line.LogOption,
	}
	switch kernel, err := r.readKernel(line); {
	case err != nil:
		return nil, err
	case kernel != nil:
		return l, r.bootLinux(l, kernel)
	}
	l.Board.Programs, err = line.programs(symbolize.ELFFiles(r.Symbols))
	if err != nil {
		return nil, err
	}
	l.Program, _, _ = symbolize.SplitAddress(l.Board.Programs[0])
	return l, nil
}

// parseBoardLine looks at every word, as which of QEMU's many options take a value varies with its version.
func parseBoardLine(args []string) (line boardLine) {
	values := map[string][]string{}
	for i, word := range args {
		if !strings.HasPrefix(word, "-") {
			line.Files = append(line.Files, word, properties(word)["file"])
			continue
		}
		name := strings.TrimPrefix(word[1:], "-")
		value := ""
		if i+1 < len(args) {
			value = args[i+1]
		}
		values[name] = append(values[name], value)
		switch p := properties(value); {
		case name == "d", name == "D", name == "dfilter", name == "trace":
			line.LogOption = word
		case name == "device" && p["driver"] == "loader":
			values["loader"] = append(values["loader"], p["file"])
		case value == "mon:stdio", name == "chardev" && p["driver"] == "stdio" && p["signal"] == "off" && p["mux"] == "on":
			line.TakesCtrlC = true
		}
	}
	has := func(name string) bool { return values[name] != nil }
	last := func(name string) []string { return values[name][max(len(values[name])-1, 0):] }
	line.Images = slices.DeleteFunc(slices.Concat(last("bios"), last("kernel"), values["loader"]),
		func(file string) bool { return file == "" || file == "none" || file == "default" })
	line.Kernel = strings.Join(last("kernel"), "")
	line.Initrd = strings.Join(last("initrd"), "")
	line.IsAccelerated = has("enable-kvm") || slices.ContainsFunc(args, accelerator.MatchString)
	line.IsDaemonized = has("daemonize")
	if has("nographic") && !slices.ContainsFunc([]string{"monitor", "mon", "qmp", "serial", "nodefaults"}, has) {
		line.TakesCtrlC = true
	}
	return line
}

var accelerator = regexp.MustCompile(`(^|accel=)(kvm|hvf|whpx)([,:]|$)`)

// properties reads "DRIVER,NAME=VALUE,...", in which two commas stand for one, or the same in JSON.
func properties(text string) map[string]string {
	var device struct{ Driver, File string }
	if json.Unmarshal([]byte(text), &device) == nil {
		return map[string]string{"driver": device.Driver, "file": device.File}
	}
	found := map[string]string{}
	for i, part := range strings.Split(strings.ReplaceAll(text, ",,", "\x00"), ",") {
		name, value, isPair := strings.Cut(strings.ReplaceAll(part, "\x00", ","), "=")
		if i == 0 && !isPair {
			name, value = "driver", name
		}
		found[name] = value
	}
	return found
}

// programs adds the line's ELF files to those that were named, but for those that a named one stands for.
func (line boardLine) programs(named []string) ([]string, error) {
	programs := slices.Clone(named)
	problem := errors.New("the command has no -kernel, -bios or -device loader; give the firmware's ELF file with --elf")
	for _, file := range line.Images {
		image, err := imageOf(file)
		isReplaced := func(other string) bool {
			other, _, _ = symbolize.SplitAddress(other)
			otherImage, err := imageOf(other)
			return err != nil || sharesCode(image, otherImage)
		}
		switch _, statErr := os.Stat(file); {
		case statErr != nil:
			problem = job.Blame(file, spool.Cause(statErr))
		case err != nil:
			problem = fmt.Errorf("%s: it is not an ELF file, so it has no names; "+
				"give the ELF file that it was made from with --elf", file)
		case !slices.ContainsFunc(named, isReplaced) && !slices.Contains(programs, file):
			programs = append(programs, file)
		}
	}
	if len(programs) == 0 {
		return nil, problem
	}
	return programs, nil
}

func imageOf(path string) (*symbols.Image, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.ErrUnsupported // a look into a pipe would take its start away
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return symbols.ReadImage(file)
}

func sharesCode(a, b *symbols.Image) bool {
	for _, s := range a.Segments {
		for _, t := range b.Segments {
			if s.Executable && t.Executable && s.Address <= t.Address+t.Size-min(t.Size, 1) && t.Address < s.Address+s.Size {
				return true
			}
		}
	}
	return false
}

// examine learns from the programs what the recorders need.
func (b *board) examine(library *symbolize.Library, emulator string) (err error) {
	if b.Linux != nil {
		return prepareBoot(b.Linux, library)
	}
	b.Processor, err = input.ProcessorOf(library.Programs()[0].Image)
	if err != nil {
		return job.Blame(b.Programs[0], err)
	}
	name := filepath.Base(emulator)
	wider := strings.NewReplacer("-arm", "-aarch64", "32", "64").Replace(b.Processor.Emulator)
	if !strings.HasPrefix(name, b.Processor.Emulator) && !strings.HasPrefix(name, wider) {
		return fmt.Errorf("%s: %s does not have its processor; use %s", b.Programs[0], name, b.Processor.Emulator)
	}
	b.Tasks, err = plugin.FindKernel(library, b.TaskPointer)
	return err
}

// errFirmware is the error for firmware that is given as a Linux program.
func errFirmware(program string, image *symbols.Image) error {
	processor, err := input.ProcessorOf(image)
	if err != nil {
		return err
	}
	options := "-M virt -semihosting"
	switch {
	case processor == input.CortexM:
		options = "-M mps2-an385 -semihosting"
	case processor == input.AArch64:
		options += " -cpu cortex-a53"
	case image.Machine == elf.EM_RISCV:
		options = "-M virt -bios none"
	}
	return fmt.Errorf("it is firmware, not a Linux program; give QEMU's whole line with your board after -M, as in "+
		"'emutrace record -o fw.html -- %s %s -nographic -kernel %s'", processor.Emulator, options, program)
}
