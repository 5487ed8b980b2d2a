//go:build browser

package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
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
	dir := t.TempDir()
	run(t, "emutrace", "record", "--with-source", "-o", dir+"/quoting.html", "--", program)
	run(t, "emutrace", "record", "-o", dir+"/plain.html", "--", program)
	b := newTab(t, startBrowser(t))
	defer b.checkQuiet()
	b.open("file://" + dir + "/quoting.html")
	b.click(firstRow)
	b.shows("#hottest", "main.c:3, 100.0%")
	b.holds(`isOnScreen("#source .hottest") && isOnScreen("#source .file")`)
	b.shows("#source .text", hostile)
	b.shows("#source .share", "100.0%")
	b.holds(`one("#source").checkVisibility() && !one("#source-choice").checkVisibility() && all("img").length === 0`)

	b.open("file://" + dir + "/plain.html")
	b.click(firstRow)
	b.shows("#source .share", "100.0%")
	b.holds(`one("#source-choice").checkVisibility() && !one("#source").textContent.includes("sink")`)
	b.do(chromedp.SetUploadFiles("#source-folder", []string{filepath.Dir(source)}))
	b.shows("#source .text", hostile)
	b.holds(`all("img").length === 0`)
}

func TestPageLabelsKeepAFunctionsOwnName(t *testing.T) {
	need(t, "qemu-x86_64", "x86_64-linux-gnu-g++")
	dir := t.TempDir()
	shell(t, dir, `helper='static int helper(int n) { int sum = 0; while (n--) sum += n; return sum; }'
		echo "$helper int other() { return helper(200000); }" >b.cpp
		echo "#include <algorithm>
			$helper int other(), values[3000];
			int main() { std::sort(values, values + 3000); return helper(200000) - other(); }" >a.cpp
		x86_64-linux-gnu-g++ -g -static a.cpp b.cpp -o sorts; emutrace record -o page.html -- ./sorts`)
	b := newTab(t, startBrowser(t))
	defer b.checkQuiet()
	b.open("file://" + dir + "/page.html#view=flame")
	b.draws("|std::__introsort_loop|")
	b.is(`drawn().filter((label) => label.startsWith("…") && label.endsWith(">"))`, "")
	for _, file := range []string{"a.cpp", "b.cpp"} {
		b.holds(fmt.Sprintf(`drawn().some((label) => label.startsWith("helper") && label.includes(%q))`, file))
		b.shows("#functions .place", file)
	}
}
