package acceptance

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
)

var (
	// A console block right after a shell block shows what that prints.
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```(?:\n\n```console\n(.*?)```)?")
	program    = regexp.MustCompile(`(?m)(?:^|\| )([a-z][\w+-]*) `)
	systemQEMU = regexp.MustCompile(`qemu-system-\w+`)
	figure     = regexp.MustCompile(`\d[\d,.]*`)
	link       = regexp.MustCompile(`\]\(([^)#:]+)(?:#([^)]+))?\)`)
)

func pages(t *testing.T) []string {
	t.Helper()
	found, err := filepath.Glob(filepath.Join(repository, "docs/*.md"))
	must(t, err)
	return append(found, filepath.Join(repository, "README.md"))
}

// goStandIn keeps this test from building or calling itself. The real "go run" and
// "go install" are tried in a clone below, and .ci/run calls "go test".
const goStandIn = `go() { if [ "$1 $2" = "run ./cmd/emutrace" ]; then emutrace "${@:3}"; fi; }` + "\n"

func TestCommandsInTheDocsRun(t *testing.T) {
	for _, page := range pages(t) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			followPage(t, page, sample("."))
		})
	}
}

// followPage runs a page's commands beside a copy of some samples.
func followPage(t *testing.T, page, samples string) {
	t.Helper()
	dir := t.TempDir()
	must(t, os.CopyFS(filepath.Join(dir, "testdata"), os.DirFS(samples)))
	compiled := false
	for _, block := range shellBlock.FindAllStringSubmatch(string(read(t, page)), -1) {
		needToolsOf(t, block[1])
		cmd := exec.Command("bash", "-euo", "pipefail", "-c", "exec 2>&1\n"+goStandIn+block[1])
		cmd.Dir = dir
		r := outcome(t, cmd)
		if r.code != 0 {
			t.Fatalf("%s\nexit %d: %s", block[1], r.code, r.stdout)
		}
		// What a compiler builds differs with its version, and so do the figures after it.
		compiled = compiled || strings.Contains(block[1], "-gcc ") || strings.Contains(block[1], "build.sh")
		checkShown(t, block[2], r.stdout, compiled)
	}
}

// needToolsOf skips the test unless the programs that a script runs, also through emutrace, are there.
func needToolsOf(t *testing.T, script string) {
	t.Helper()
	need(t, "bash")
	for _, name := range program.FindAllStringSubmatch(script, -1) {
		if name[1] != "source" && name[1] != "export" {
			need(t, name[1])
		}
	}
	if strings.Contains(script, "$KERNEL") {
		needKernel(t)
	}
	if strings.Contains(script, "build.sh") {
		need(t, "arm-none-eabi-gcc", "riscv64-unknown-elf-gcc", "aarch64-linux-gnu-gcc")
	}
	need(t, systemQEMU.FindAllString(script, -1)...)
	if strings.Contains(script, " -- ") {
		need(t, "qemu-aarch64", "cc")
	}
}

// checkShown wants the lines that a page shows to be printed in that order. A line "..." stands for others.
func checkShown(t *testing.T, shown, printed string, anyFigures bool) {
	t.Helper()
	plain := func(text string) []string {
		if anyFigures {
			text = figure.ReplaceAllString(text, "0")
		}
		var lines []string
		for line := range strings.Lines(text) {
			lines = append(lines, strings.Join(strings.Fields(line), " "))
		}
		return lines
	}
	rest := plain(printed)
	for _, line := range plain(shown) {
		if line == "..." {
			continue
		}
		at := slices.Index(rest, line)
		if at < 0 {
			t.Fatalf("the page shows %q, but the commands print:\n%s", line, printed)
		}
		rest = rest[at+1:]
	}
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	for _, page := range pages(t) {
		for _, l := range link.FindAllStringSubmatch(string(read(t, page)), -1) {
			target := strings.ToLower(string(read(t, filepath.Join(filepath.Dir(page), l[1]))))
			if l[2] != "" && !strings.Contains(target, "# "+strings.ReplaceAll(l[2], "-", " ")+"\n") {
				t.Errorf("%s: no heading for %s", page, l[0])
			}
		}
	}
}

func TestEveryFlagIsInTheDocs(t *testing.T) {
	page := string(read(t, filepath.Join(repository, "docs/commands.md")))
	commandLine := regexp.MustCompile(`(?m)^  ([a-z-]+)  +[A-Z]`)
	flagLine := regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[\w-]+)`)
	for _, command := range commandLine.FindAllStringSubmatch(run(t, "emutrace", "help").stdout, -1) {
		for _, flag := range flagLine.FindAllStringSubmatch(run(t, "emutrace", "help", command[1]).stdout, -1) {
			if !regexp.MustCompile(flag[1] + "[ `]").MatchString(page) {
				t.Errorf("%s %s is not in docs/commands.md", command[1], flag[1])
			}
		}
	}
}

func TestACloneRunsTheMainJobAndAReleaseEachWalk(t *testing.T) {
	if os.Getenv("CI") != "true" {
		t.Skip("it builds everything twice more")
	}
	need(t, "git", "zip", "qemu-aarch64")
	t.Chdir(t.TempDir())
	// With the release's settings, the clone's packages are compiled once for this host, and found in the cache.
	t.Setenv("GOFLAGS", os.Getenv("GOFLAGS")+" -trimpath")
	t.Setenv("CGO_ENABLED", "0")
	run(t, "bash", "-euo", "pipefail", "-c", `
		git clone -q --depth 1 "file://$0" clone
		cd clone
		go run ./cmd/emutrace convert testdata/shop -r testdata/symbols -o ../run.trace
		GOBIN=$OLDPWD/bin go install ./cmd/...
		.ci/release v9.9.9 "linux/$1" windows/amd64
		test -s dist/*.zip
		cd ..
		tar -xf clone/dist/*.tar.gz
		rm -rf clone
		cd emutrace-v9.9.9-*
		./emutrace --version | grep v9.9.9
		test -x q2dm -a -x ../bin/q2dm -a -s share/man/man1/emutrace.1 -a -s share/zsh/site-functions/_emutrace
		for emutrace in ./emutrace ../bin/emutrace; do
			$emutrace convert testdata/shop -r testdata/symbols | cmp - ../run.trace
			# An empty cache makes it build its plugin from the source that it carries.
			XDG_CACHE_HOME=$(mktemp -d "$PWD/cache.XXXX") \
				$emutrace record --recorder plugin -o fib.trace -- testdata/qemu/fib
			$emutrace report fib.trace | grep -E '^ +322 .* 25  fib '
			rm fib.trace
		done`, repository, runtime.GOARCH)
	release, err := filepath.Glob("emutrace-v9.9.9-*")
	must(t, err)
	installed, err := filepath.Abs(release[0])
	must(t, err)
	t.Setenv("PATH", installed+string(os.PathListSeparator)+os.Getenv("PATH"))
	walks, err := filepath.Glob(filepath.Join(installed, "docs/walk-*.md"))
	must(t, err)
	for _, walk := range walks {
		t.Run(filepath.Base(walk), func(t *testing.T) { followPage(t, walk, filepath.Join(installed, "testdata")) })
	}
}
