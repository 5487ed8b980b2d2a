package acceptance

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"emutrace/dmtrace"
	"emutrace/pipeline"
)

var (
	repository, _ = filepath.Abs("../../..")
	sharedDir     = filepath.Join(repository, "../shared")
	// scratch holds the built commands and the unpacked recordings.
	scratch string
)

func TestMain(m *testing.M) {
	var err error
	scratch, err = os.MkdirTemp("", "emutrace-acceptance-")
	if err == nil {
		build := exec.Command("go", "build", "-o", scratch, "emutrace/cmd/...")
		build.Stderr = os.Stderr
		const debianAndroidTools = "/usr/lib/android-sdk/platform-tools"
		path := strings.Join([]string{scratch, os.Getenv("PATH"), debianAndroidTools}, string(os.PathListSeparator))
		err = errors.Join(build.Run(), os.Setenv("PATH", path))
	}
	code := 1
	if err == nil {
		code = m.Run()
	}
	err = errors.Join(err, os.RemoveAll(scratch))
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(code)
}

func absent(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(what, "is missing")
	}
	t.Skip(what, "is missing")
}

func shared(t testing.TB, path string) string {
	t.Helper()
	path = filepath.Join(sharedDir, path)
	if _, err := os.Stat(path); err != nil {
		absent(t, path)
	}
	return path
}

func sample(path string) string { return filepath.Join(repository, "testdata", path) }

func need(t testing.TB, tools ...string) {
	t.Helper()
	for _, tool := range tools {
		if _, err := exec.LookPath(tool); err != nil {
			absent(t, tool)
		}
	}
}

type result struct {
	stdout, stderr string
	code           int
}

func outcome(t testing.TB, cmd *exec.Cmd) result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func attempt(t testing.TB, program string, args ...string) result {
	t.Helper()
	need(t, program)
	return outcome(t, exec.Command(program, args...))
}

// run is attempt for a command that must succeed.
func run(t testing.TB, program string, args ...string) result {
	t.Helper()
	r := attempt(t, program, args...)
	if r.code != 0 {
		t.Fatalf("%s %s: exit %d\n%.2000s%s", program, strings.Join(args, " "), r.code, r.stdout, r.stderr)
	}
	return r
}

var setUp sync.Mutex

// once makes a file or directory in scratch the first time that it is asked for.
func once(name string, create func(path string)) string {
	setUp.Lock()
	defer setUp.Unlock()
	path := filepath.Join(scratch, name)
	if _, err := os.Stat(path); err != nil {
		create(path)
	}
	return path
}

// recording returns a recording's trace directory.
func recording(t testing.TB, name string) string {
	t.Helper()
	dir := shared(t, "recordings/"+name)
	if _, err := os.Stat(filepath.Join(dir, "trace")); err == nil {
		return filepath.Join(dir, "trace")
	}
	need(t, "tar", "zstd")
	return filepath.Join(once(name, func(path string) {
		must(t, os.Mkdir(path, 0o777))
		run(t, "tar", "-C", path, "-xf", filepath.Join(dir, "trace.tar.zst"))
	}), "trace")
}

func kernelOf(t testing.TB, name string) string {
	t.Helper()
	if name == "calls-thumb2" {
		return shared(t, "recordings/symbols/vmlinux-qemu-armv7")
	}
	return shared(t, "recordings/symbols/vmlinux-qemu")
}

func symbolsOf(t testing.TB, name string) []string {
	t.Helper()
	return []string{"-r", shared(t, "recordings/symbols"), "-k", kernelOf(t, name)}
}

// convert returns the path of the converted file.
func convert(t testing.TB, input string, flags ...string) string {
	t.Helper()
	output := filepath.Join(t.TempDir(), "out.trace")
	run(t, "emutrace", append([]string{"convert", input, "-o", output}, flags...)...)
	return output
}

// judge has tracecheck look at a file, and compare it with a recording's truth if one is named.
func judge(t testing.TB, file, truth string, flags ...string) {
	t.Helper()
	source := shared(t, "tools/tracecheck/main.go")
	tracecheck := once("tracecheck.exe", func(path string) { run(t, "go", "build", "-o", path, source) })
	if truth != "" {
		flags = append(flags, "-truth", shared(t, "recordings/"+truth))
	}
	run(t, tracecheck, append(flags, file)...)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return content
}

// readTrace visits a .trace file's records, and returns the finished reader.
func readTrace(t testing.TB, content []byte, visit func(dmtrace.Record)) *dmtrace.Reader {
	t.Helper()
	r, err := dmtrace.NewReader(bytes.NewReader(content))
	for err == nil {
		var record dmtrace.Record
		record, err = r.Read()
		if err == nil && visit != nil {
			visit(record)
		}
	}
	if !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	return r
}

// table returns the rows of a truth table, without its header.
func table(t testing.TB, path string) (rows [][]string) {
	t.Helper()
	for line := range strings.Lines(string(read(t, shared(t, "recordings/"+path)))) {
		rows = append(rows, strings.Split(strings.TrimSpace(line), "\t"))
	}
	return rows[1:]
}

func decode[T pipeline.Profile | pipeline.Description](t testing.TB, args ...string) (result T) {
	t.Helper()
	must(t, json.Unmarshal([]byte(run(t, "emutrace", append(args, "--json")...).stdout), &result))
	return result
}

func report(t testing.TB, input string, flags ...string) pipeline.Profile {
	t.Helper()
	return decode[pipeline.Profile](t, append([]string{"report", input}, flags...)...)
}

func info(t testing.TB, input string) pipeline.Description {
	t.Helper()
	return decode[pipeline.Description](t, "info", input)
}
