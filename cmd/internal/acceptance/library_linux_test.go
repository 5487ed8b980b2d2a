package acceptance

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
)

func TestAnotherModuleUsesTheLibraryAsTheDocsSay(t *testing.T) {
	need(t, "bash")
	page := string(read(t, filepath.Join(repository, "docs/library.md")))
	blocks := map[string][]string{}
	for _, block := range regexp.MustCompile("(?s)```(\\w+)\n(.*?)```").FindAllStringSubmatch(page, -1) {
		blocks[block[1]] = append(blocks[block[1]], block[2])
	}
	for i, way := range []string{"replace", "workspace"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			cmd := exec.Command("bash", "-euc", blocks["bash"][i])
			cmd.Dir = t.TempDir()
			cmd.Env = append(cmd.Environ(), "EMUTRACE="+repository, "GOPROXY=off", "GOSUMDB=off", "GOWORK=")
			must(t, os.WriteFile(filepath.Join(cmd.Dir, "main.go"), []byte(blocks["go"][0]), 0o666))
			if r := outcome(t, cmd); r.code != 0 || r.stdout != blocks["text"][0] {
				t.Errorf("exit %d: %s%s", r.code, r.stdout, r.stderr)
			}
		})
	}
}
