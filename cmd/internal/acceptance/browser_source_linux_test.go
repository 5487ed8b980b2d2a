//go:build browser

package acceptance

import (
	"os"
	"path/filepath"
	"testing"
)

func TestPageShowsSourceAsText(t *testing.T) {
	const hostile = "</script><img src=x>"
	source := filepath.Join(t.TempDir(), "main.c")
	must(t, os.WriteFile(source, []byte(`volatile int sink;
int main(void) {
	for (int i = 0; i < 50000; i++) sink += i; // `+hostile+`
	return 0;
}
`), 0o666))
	program := compile(t, triplets[1], source, "-g", "-static")
	file := filepath.Join(t.TempDir(), "page.html")
	run(t, "emutrace", "record", "-o", file, "--", program)
	b := newTab(t, startBrowser(t))
	defer b.checkQuiet()
	b.open("file://" + file)
	b.click(firstRow)
	b.shows("#source .text", hostile)
	b.shows("#source .share", "100.0%")
	b.holds(`one("#source").checkVisibility() && all("img").length === 0`)
}
