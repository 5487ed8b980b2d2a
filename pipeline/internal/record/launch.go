package record

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/symbolize"
)

// launch is a way to start QEMU on a guest. Each kind of command has a function that makes one.
type launch struct {
	target
	Board    *board // nil for a Linux program; if it is not, target is empty
	Emulator string
	Program  string   // the file that has the guest's symbols
	Script   string   // that the program interprets, if any
	Sysroot  string   // "" if the guest's libraries are the host's
	Options  []string // the user's own options for QEMU
	Guest    []string // the end of QEMU's line, which says what it runs
	// ProbeGuest stands for Guest in a run that ends before the first instruction.
	ProbeGuest []string
	// LogOption is an option of the user's that leaves QEMU's log unfit for recording, or "".
	LogOption string
	NoTrace   []string
}

// useLibrary fits the launch and its symbols to each other.
func (l *launch) useLibrary(library *symbolize.Library) error {
	if l.Board != nil {
		return l.Board.examine(library, l.Emulator)
	}
	library.SearchHost()
	return library.UseProgram(l.Program)
}

func (l *launch) bootsLinux() bool { return l.Board != nil && l.Board.Linux != nil }

// arguments returns QEMU's line with a recorder's options in it.
func (l *launch) arguments(ours ...string) []string { return slices.Concat(l.Options, ours, l.Guest) }

// userEmulatorName spells out the processors, so that a program such as qemu-img is not taken for an emulator.
var userEmulatorName = regexp.MustCompile(`^qemu-(?:execve-)?((?:aarch64|alpha|arm|cris|hexagon|hppa|i386|loongarch|` +
	`m68k|microblaze|mips|nios2|or1k|ppc|riscv|s390x|sh4|sparc|x86_64|xtensa)(?:32|64|n32)?(?:el|eb|le|_be|plus)?)` +
	`(?:-static)?(?:-[0-9.]+)?$`)

// optionsWithValue are those of user-mode QEMU that take the next word.
var optionsWithValue = []string{
	"0", "B", "D", "E", "L", "R", "U", "cpu", "d", "dfilter", "g", "p", "plugin", "r", "s", "seed", "tb-size", "trace",
}

// launch tells the kind of the command, and finds what it needs.
func (r Run) launch() (*launch, error) {
	switch {
	case isSystemEmulator(r.Command[0]):
		return r.launchOfBoard()
	case r.TaskPointer != "":
		return nil, job.Usagef("--task-pointer is for firmware, whose command is a line of qemu-system-ARCH")
	case isSystemEmulator(r.QEMU):
		return nil, job.Usagef("--qemu is for Linux programs; for firmware give QEMU's whole line, as in "+
			"'-- %s -M BOARD -nographic -kernel %s'", r.QEMU, r.Command[0])
	case userEmulatorName.MatchString(filepath.Base(r.Command[0])):
		return r.launchOfQEMULine()
	}
	program := r.Command[0]
	if found, err := exec.LookPath(program); err == nil && filepath.Base(program) == program {
		program = found
	}
	return r.launchInUserMode(userLine{Command: slices.Concat([]string{program}, r.Command[1:])})
}

func (r Run) launchOfQEMULine() (*launch, error) {
	emulator := r.Command[0]
	line, err := parseUserLine(r.Command[1:])
	switch {
	case err != nil:
		return nil, job.Usagef("%s: %v", emulator, err)
	case r.QEMU != "":
		return nil, job.Usagef("the command starts with %s, so --qemu does not apply", emulator)
	case r.Sysroot != "" && line.Prefix != "":
		return nil, job.Usagef("the command has -L, so --sysroot does not apply")
	}
	r.QEMU, err = exec.LookPath(emulator)
	if err != nil {
		return nil, fmt.Errorf("cannot run %s: %w", emulator, errors.Unwrap(err))
	}
	return r.launchInUserMode(line)
}

func (r Run) launchInUserMode(line userLine) (*launch, error) {
	var script string
	if interpreters := interpretersOf(line.Command[0]); interpreters != nil {
		if info, err := os.Stat(line.Command[0]); err == nil && info.Mode()&0o111 == 0 {
			return nil, job.Blame(line.Command[0], errNotExecutable)
		}
		script = line.Command[0]
		r.Sharing.Read.Add(script)
		line.Command = slices.Concat(interpreters, line.Command)
	}
	l := &launch{
		Program:   line.Command[0],
		Script:    script,
		Options:   line.Options,
		LogOption: line.LogOption,
		NoTrace:   r.NoTrace,
	}
	if os.Getenv("QEMU_DFILTER") != "" {
		l.LogOption = cmp.Or(l.LogOption, "QEMU_DFILTER")
	}
	var err error
	l.target, err = targetOf(l.Program)
	if err != nil {
		return nil, job.Blame(l.Program, err)
	}
	l.Emulator, err = l.findEmulator(r.QEMU)
	if err != nil {
		return nil, err
	}
	name := userEmulatorName.FindStringSubmatch(filepath.Base(l.Emulator))
	if name != nil && name[1] != l.Architecture.Name {
		return nil, fmt.Errorf("%s: it is a program for %s, which %s does not run; use qemu-%[2]s",
			l.Program, l.Architecture.Name, name[0])
	}
	l.Sysroot, err = l.findSysroot(r.Sysroot, line.Prefix)
	if err != nil {
		return nil, err
	}
	var libraries []string
	if l.Sysroot != "" {
		libraries = []string{"-L", l.Sysroot}
	}
	l.Guest = slices.Concat(libraries, []string{"--"}, line.Command)
	l.ProbeGuest = slices.Concat(libraries, []string{"--", l.Program})
	return l, nil
}

// userLine is the arguments of user-mode QEMU.
type userLine struct {
	Options   []string
	Prefix    string // the value of -L
	LogOption string
	Command   []string
}

// parseUserLine reads options as QEMU does: with one dash or two, up to "--" or the first other word.
func parseUserLine(args []string) (line userLine, err error) {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		if args[0] == "--" {
			args = args[1:]
			break
		}
		name := strings.TrimPrefix(args[0][1:], "-")
		length := 1
		if slices.Contains(optionsWithValue, name) {
			length = 2
		}
		if len(args) < length {
			return line, fmt.Errorf("%s needs a value", args[0])
		}
		switch name {
		case "L":
			line.Prefix = args[1]
		case "d", "D", "dfilter", "trace":
			line.LogOption = args[0]
		}
		line.Options = append(line.Options, args[:length]...)
		args = args[length:]
	}
	if len(args) == 0 {
		return line, errors.New("no program follows its options")
	}
	line.Command = args
	return line, nil
}
