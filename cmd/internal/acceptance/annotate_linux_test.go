package acceptance

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
)

// annotated builds a program whose hot line is inlined from a header, in a directory of its own.
func annotated(t *testing.T, flags ...string) (program, sources string) {
	t.Helper()
	t.Parallel()
	sources = filepath.Join(t.TempDir(), "src")
	must(t, os.CopyFS(sources, os.DirFS("testdata/annotate")))
	return compile(t, triplets[1], sources+"/main.c", append([]string{"-g", "-static"}, flags...)...), sources
}

func wantMatches(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
			t.Errorf("%s is not in\n%s", pattern, text)
		}
	}
}

func TestReportQuotesSource(t *testing.T) {
	program, sources := annotated(t)
	wantMatches(t, run(t, "emutrace", "report", "--lines", "--top", "1", "--", program).stdout,
		`^Time with no line: [1-9]`, `9\d\.\d\d +100,000 +mix\.h:4 +outer +for .*HOT \*/\n\.\.\. and`)
	wantMatches(t, run(t, "emutrace", "report", "--annotate", "outer", "--", program).stdout,
		`\d{3},\d{3} +7 +mix\(n\);`, `^ +12 +sink = 7`, `13  }\n\n.*mix, inlined from .*mix\.h`, `9\d\.\d\d .*HOT`)
	wantMatches(t, attempt(t, "emutrace", "report", "--annotate", "outre", "--", program).stderr, `mean "outer"`)
	wantMatches(t, attempt(t, "emutrace", "report", "--annotate", "mix", "--", program).stderr, `--inlines`)
	wantMatches(t, attempt(t, "emutrace", "report", "--lines", "-o", sources+"/mix.h", "--", program).stderr,
		`is an input`)

	moved := filepath.Join(t.TempDir(), "moved")
	must(t, os.Rename(sources, moved))
	wantMatches(t, run(t, "emutrace", "report", "--lines", "--", program).stderr, `not found.*mix\.h`)
	wantMatches(t, run(t, "emutrace", "report", "--lines", "--source-dir", moved, "--", program).stdout, `HOT`)
}

func TestReportSaysWhyItHasNoLines(t *testing.T) {
	program, _ := annotated(t, "-g0")
	wantMatches(t, attempt(t, "emutrace", "report", "--lines", "--", program).stderr, ` -g\b`)
	wantMatches(t, attempt(t, "emutrace", "report", "--lines", sample("hostile.jsonl")).stderr, `not the instructions`)
	wantMatches(t, attempt(t, "emutrace", "report", "--lines", "--diff", "a", "b").stderr, `renumbers`)
}

func TestCallgrindAnnotateReadsLinesAndCalls(t *testing.T) {
	program, _ := annotated(t)
	file := filepath.Join(t.TempDir(), "callgrind.out.1")
	run(t, "emutrace", "record", "-o", file, "--", program)
	r := run(t, "callgrind_annotate", "--auto=yes", "--threshold=100", file)
	wantMatches(t, r.stdout, `\(9\d\.\d+%\).*HOT`, `once\(\);\n.*=> .*main\.c:once \(10x\)`)
	if r.stderr != "" {
		t.Error(r.stderr)
	}
}

func TestPprofHasOnlyExactLines(t *testing.T) {
	program, _ := annotated(t)
	file := filepath.Join(t.TempDir(), "out.pprof")
	run(t, "emutrace", "record", "-o", file, "--", program)
	parsed, err := profile.Parse(bytes.NewReader(read(t, file)))
	must(t, err)
	var stacks []string
	for _, s := range parsed.Sample {
		var frames []string
		for _, location := range s.Location {
			for _, line := range location.Line {
				function := line.Function
				frames = append(frames, fmt.Sprintf("%s@%s:%d", function.Name, filepath.Base(function.Filename), line.Line))
			}
		}
		stacks = append(stacks, strings.Join(frames, " "))
	}
	slices.Sort(stacks)
	wantMatches(t, strings.Join(stacks, "\n"), `^mix@mix.h:4 outer@main.c:7 main@main.c:16 `,
		`^once@main.c:3 outer@main.c:8 `, `^twice@main.c:4 outer@main.c:0 `)
}

func TestInlinesSaysWhyThereAreNone(t *testing.T) {
	program, _ := annotated(t, "-g0")
	wantMatches(t, attempt(t, "emutrace", "report", "--inlines", "--", program).stderr, ` -g\b`)
	wantMatches(t, attempt(t, "emutrace", "report", "--inlines", sample("hostile.jsonl")).stderr, `instructions`)
}

func TestFunctionThatIsBothInlinedAndCalled(t *testing.T) {
	t.Parallel()
	program := compile(t, triplets[1], "testdata/annotate/both.c", "-g", "-static")
	wantMatches(t, run(t, "emutrace", "report", "--inlines", "--top", "0", "--", program).stdout,
		` step \[.*\]$`, ` step \[.*\] \(inlined\)$`)

	file := filepath.Join(t.TempDir(), "out.folded")
	run(t, "emutrace", "record", "--inlines", "-o", file, "--", program)
	if text := string(read(t, file)); strings.Count(text, ";main;step ") != 1 {
		t.Errorf("main;step is not one line of\n%s", text)
	}

	file = filepath.Join(t.TempDir(), "out.trace")
	run(t, "emutrace", "record", "-o", file, "--", program)
	wantMatches(t, string(read(t, file)), `\tmain\t.*both\.c\t9$`)
}
