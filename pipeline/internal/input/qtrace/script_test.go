package qtrace

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/pipeline/option"
	"emutrace/qtrace"
	"emutrace/testdata/elftest"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

// A script describes a recording, one line to every 10 cycles, and after each
// line's "|" the frames that open (+), close (-) or are unwound (!) just then.
//
//	main+4 nop bl     a block: its address, then its instructions
//	irq leaf          an exception (svc, irq, pabt, dabt) and where it would resume
//	enter fib         a method record (enter, exit, unwind; "native f" for a native one)
//	switch 8          a process record (switch, fork, clone, exec, quit)
//	off               tracing is switched off
//
// Each new name is a function of 256 bytes: in the kernel if it starts with k_,
// and without a symbol if it starts with anon. The script starts on pid 7.
type script struct {
	addresses  map[string]uint32
	program    []elftest.Symbol
	kernel     string
	listing    string
	blocks     []qtrace.Block
	runs       []qtrace.Run
	exceptions []qtrace.Exception
	processes  []qtrace.ProcessRecord
	methods    []qtrace.MethodRecord
	time       uint64
	pid        uint32
}

const programStart, dexStart = 0x8000, 0x40000000

var (
	armCode = map[string]uint32{
		"nop": 0xe1a00000, "b": 0xeafffffe, "bl": 0xebfffffe, "ret": 0xe12fff1e, "bx": 0xe12fff13, "svc": 0xef000000,
		"link": 0xe1a0e00f, "ldrpc": 0xe593f000, "eret": 0xe1b0f00e, "ldm-sp-pc": 0xe894aff0,
	}
	thumbCode = map[string]uint32{"t.nop": 0x46c0, "t.bl1": 0xf7ff, "t.bl2": 0xfffe}
	vectors   = map[string]uint32{"svc": 0xffff0008, "pabt": 0xffff000c, "dabt": 0xffff0010, "irq": 0xffff0018}
	actions   = map[string]qtrace.MethodAction{
		"enter": qtrace.MethodEnter, "exit": qtrace.MethodExit, "unwind": qtrace.MethodUnwind,
	}
)

func (s *script) address(place string) uint32 {
	name, offset, _ := strings.Cut(place, "+")
	if _, known := s.addresses[name]; !known {
		start := programStart + 0x100*uint32(len(s.addresses))
		if strings.HasPrefix(name, "k_") {
			start += 0xc0000000
			s.kernel += fmt.Sprintf("%x 100 T %s\n", start, name)
		} else if !strings.HasPrefix(name, "anon") {
			s.program = append(s.program, elftest.Symbol{Name: name, Address: start, Size: 0x100})
		}
		s.addresses[name] = start
	}
	n, _ := strconv.Atoi(offset)
	return s.addresses[name] + uint32(n)
}

func (s *script) run(address uint32, instructions []string) {
	b := qtrace.Block{Address: address}
	for _, name := range instructions {
		b.Thumb = thumbCode[name] != 0
		b.Code = append(b.Code, cmp.Or(armCode[name], thumbCode[name]))
	}
	number := slices.IndexFunc(s.blocks, func(old qtrace.Block) bool {
		return old.Address == address && slices.Equal(old.Code, b.Code)
	})
	if number < 0 {
		number, b.Number = len(s.blocks), uint32(len(s.blocks))
		s.blocks = append(s.blocks, b)
	}
	s.runs = append(s.runs, qtrace.Run{Block: uint32(number), Start: s.time})
}

func (s *script) except(target uint32) {
	last := s.runs[len(s.runs)-1]
	s.exceptions = append(s.exceptions, qtrace.Exception{
		Time: s.time, Index: uint64(len(s.runs)), Target: target, Block: last.Block, BlockStart: last.Start,
	})
}

func (s *script) process(r qtrace.ProcessRecord) {
	r.Time = s.time
	s.processes = append(s.processes, r)
}

func (s *script) exec() {
	s.process(qtrace.ProcessRecord{Kind: qtrace.Exec, Args: []string{"app"}})
	s.process(qtrace.ProcessRecord{Kind: qtrace.Mmap, Start: programStart, End: 0x18000, Name: "/app"})
	s.process(qtrace.ProcessRecord{
		Kind: qtrace.Mmap, Start: dexStart, End: dexStart + 0x18000, Name: "/data/dalvik-cache/app.jar@classes.dex",
	})
}

// grammar matches every line that a script may have, so that a mistyped word is not taken for a function.
var grammar = func() *regexp.Regexp {
	oneOf := func(words iter.Seq[string]) string { return "(" + strings.Join(slices.Collect(words), "|") + ")" }
	const place = `\w+(\+\d+)?`
	return regexp.MustCompile("^(" + strings.Join([]string{
		oneOf(maps.Keys(actions)) + `( native)? \w+`,
		oneOf(maps.Keys(vectors)) + " " + place,
		`(switch|fork|clone) \d+`,
		"off|exec|quit",
		place + "( " + oneOf(maps.Keys(armCode)) + ")+",
		place + "( " + oneOf(maps.Keys(thumbCode)) + ")+",
	}, "|") + ")$")
}()

func TestScriptsRefuseMistypedWords(t *testing.T) {
	for _, line := range []string{
		"main blx", "main", "main+x nop", "main nop t.nop", "entr fib", "enter natve f", "switch seven", "irg leaf",
		"of",
	} {
		if grammar.MatchString(line) {
			t.Errorf("%q is accepted", line)
		}
	}
}

func (s *script) add(words []string) {
	verb, last := words[0], words[len(words)-1]
	number, _ := strconv.ParseUint(last, 10, 32)
	pid := uint32(number)
	switch action, isMethod := actions[verb]; {
	case isMethod:
		m := qtrace.MethodRecord{
			Time: s.time, PID: int32(s.pid), Action: action, Native: len(words) > 2, Address: s.address(last),
		}
		if !m.Native {
			s.listing += fmt.Sprintf("%#x 2 App %s ()V App.java 1\n", m.Address, last)
			m.Address += dexStart
		}
		s.methods = append(s.methods, m)
	case vectors[verb] != 0:
		s.except(s.address(last))
		s.run(vectors[verb], []string{"b"})
	case verb == "off":
		s.except(0)
	case verb == "exec":
		s.exec()
	case verb == "quit":
		s.process(qtrace.ProcessRecord{Kind: qtrace.Exit})
	case verb == "switch":
		s.pid = pid
		s.process(qtrace.ProcessRecord{Kind: qtrace.Switch, PID: pid})
	case verb == "fork":
		s.process(qtrace.ProcessRecord{Kind: qtrace.Fork, TGID: pid, PID: pid})
	case verb == "clone":
		s.process(qtrace.ProcessRecord{Kind: qtrace.Clone, TGID: s.pid, PID: pid})
	default:
		s.run(s.address(verb), words[1:])
	}
}

func parseScript(t testing.TB, text string) (s *script, lines []string) {
	t.Helper()
	s = &script{
		addresses: map[string]uint32{"sigreturn": 0xffff0500}, blocks: []qtrace.Block{{}},
		kernel: "c0000000 T _text\n", listing: "#app.jar\n", time: 1,
	}
	s.add([]string{"switch", "7"})
	s.exec()
	lines = strings.Split(strings.TrimSpace(text), "\n")
	for _, line := range lines {
		input, _, _ := strings.Cut(line, "|")
		words := strings.Fields(input)
		if !grammar.MatchString(strings.Join(words, " ")) {
			t.Fatalf("the line %q means nothing", input)
		}
		s.add(words)
		s.time += 10
	}
	return s, lines
}

func (s *script) files() fstest.MapFS {
	runs := s.runs
	if runs != nil {
		runs = append(slices.Clip(runs), qtrace.Run{Start: s.time})
	}
	return fstest.MapFS{
		"qtrace.static":  {Data: qtrace.EncodeStatic(qtrace.Header{Version: 2}, s.blocks)},
		"qtrace.bb":      {Data: qtrace.EncodeRuns(runs)},
		"qtrace.exc":     {Data: qtrace.EncodeExceptions(s.exceptions)},
		"qtrace.pid":     {Data: qtrace.EncodeProcesses(s.processes)},
		"qtrace.method":  {Data: qtrace.EncodeMethods(s.methods)},
		"qtrace.dexlist": {Data: []byte(s.listing)},
	}
}

// recording returns the way to rebuild the calls in some streams.
func (s *script) recording(t testing.TB, files fstest.MapFS) func(*event.Table, event.Sink) error {
	t.Helper()
	root := t.TempDir()
	program := elftest.ELF{Address: programStart, Size: 0x10000, Symbols: s.program}
	err := errors.Join(os.WriteFile(filepath.Join(root, "app"), program.Bytes(), 0o666),
		os.WriteFile(filepath.Join(root, "map"), []byte(s.kernel), 0o666))
	library, libraryErr := symbolize.Open(t.Context(),
		option.Symbols{Roots: []string{root}, Kernel: filepath.Join(root, "map")}, symbolize.Sharing{})
	trace, traceErr := qtrace.Open(files)
	if err = cmp.Or(err, libraryErr, traceErr); err == nil {
		err = library.UseListingIn(files, "qtrace.dexlist")()
	}
	if err != nil {
		t.Fatal(err)
	}
	return func(table *event.Table, sink event.Sink) error {
		in := &input.Input{Library: library, Table: table, Progress: func(float64) {}}
		return job.Rebuild(t.Context(), in, recording{trace: trace, native: s.runs != nil, java: true}.parse, sink)
	}
}

func (s *script) rebuild(t testing.TB) *eventtest.Validator {
	t.Helper()
	got := &eventtest.Validator{Table: new(event.Table)}
	if err := s.recording(t, s.files())(got.Table, got); err != nil {
		t.Fatal(err)
	}
	return got
}

// check runs a script. It ignores the vectors' own frames, and the exits that
// close what is open when a script with blocks ends.
func check(t *testing.T, text string) *eventtest.Validator {
	t.Helper()
	s, lines := parseScript(t, text)
	got := s.rebuild(t)
	spelled := make([][]string, len(lines)+1)
	for _, e := range got.Events {
		if word := eventtest.Spell(got.Table, e); word[1:] != "exception_vectors" {
			spelled[e.Wall/10] = append(spelled[e.Wall/10], word)
		}
	}
	for i, line := range lines {
		input, want, hasBar := strings.Cut(line, "|")
		if !hasBar {
			t.Fatalf("line %d has no |", i+1)
		}
		if !slices.Equal(spelled[i], strings.Fields(want)) {
			t.Errorf("line %d, %s: got %v, want [%s]", i+1, strings.TrimSpace(input), spelled[i],
				strings.TrimSpace(want))
		}
	}
	return got
}
