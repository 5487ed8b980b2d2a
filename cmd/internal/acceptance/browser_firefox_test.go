//go:build browser

package acceptance

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// firefox is a session of Marionette, Firefox's own protocol. A message is its length, a colon and JSON.
type firefox struct {
	t  *testing.T
	in *bufio.Reader
	to net.Conn
}

func startFirefox(t *testing.T) firefox {
	t.Helper()
	need(t, "firefox-esr")
	profile := t.TempDir()
	must(t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(`user_pref("marionette.port", 0);`), 0o666))
	browser := exec.Command("firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", profile)
	browser.Env = append(os.Environ(), "HOME="+profile)
	must(t, browser.Start())
	var port []byte
	for try := 0; len(port) == 0 && try < 600; try++ {
		time.Sleep(100 * time.Millisecond)
		port, _ = os.ReadFile(filepath.Join(profile, "MarionetteActivePort"))
	}
	t.Cleanup(func() {
		defer time.AfterFunc(10*time.Second, func() { _ = browser.Process.Kill() }).Stop()
		_ = browser.Wait()
	})
	connection, err := net.Dial("tcp", "127.0.0.1:"+strings.TrimSpace(string(port)))
	must(t, err)
	f := firefox{t, bufio.NewReader(connection), connection}
	f.receive()
	f.send("WebDriver:NewSession", "{}")
	t.Cleanup(func() { f.send("Marionette:Quit", "{}") })
	return f
}

func (f firefox) receive() []byte {
	f.t.Helper()
	var length int
	_, err := fmt.Fscanf(f.in, "%d:", &length)
	must(f.t, err)
	message := make([]byte, length)
	_, err = io.ReadFull(f.in, message)
	must(f.t, err)
	return message
}

// send returns a command's result, as JSON.
func (f firefox) send(command, parameters string) string {
	f.t.Helper()
	message := fmt.Sprintf(`[0, 1, %q, %s]`, command, parameters)
	_, err := fmt.Fprintf(f.to, "%d:%s", len(message), message)
	must(f.t, err)
	var answer struct{ kind, id, failure, result json.RawMessage }
	must(f.t, json.Unmarshal(f.receive(), &[]*json.RawMessage{&answer.kind, &answer.id, &answer.failure, &answer.result}))
	if len(answer.failure) > 0 && string(answer.failure) != "null" {
		f.t.Fatalf("%s: %s", command, answer.failure)
	}
	return string(answer.result)
}

// shows waits for an element's text to contain another.
func (f firefox) shows(selector, want string) {
	f.t.Helper()
	var got string
	for range 150 {
		script := fmt.Sprintf("return document.querySelector(%q)?.innerText", selector)
		got = f.send("WebDriver:ExecuteScript", fmt.Sprintf(`{"script": %q, "args": []}`, script))
		if strings.Contains(got, want) {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
	f.t.Fatalf("%s has %s, want %q", selector, got, want)
}

// press types keys into an element.
func (f firefox) press(selector, keys string) {
	f.t.Helper()
	var found struct{ Value map[string]string }
	answer := f.send("WebDriver:FindElement", fmt.Sprintf(`{"using": "css selector", "value": %q}`, selector))
	must(f.t, json.Unmarshal([]byte(answer), &found))
	for _, id := range found.Value {
		f.send("WebDriver:ElementSendKeys", fmt.Sprintf(`{"id": %q, "text": "%s"}`, id, keys))
	}
}

func TestEachViewWorksInFirefox(t *testing.T) {
	const enter, right, down = "\ue007", "\ue014", "\ue015"
	url := pageOf(t, eventLog(t, "0 main", "0 parse", "200", "200 render", "300 paint", "600", "800", "1000"))
	f := startFirefox(t)
	f.send("WebDriver:Navigate", fmt.Sprintf(`{"url": %q}`, url))
	f.shows("#summary", "1,000 cycles")
	f.press("#timeline", down+down+"+")
	f.shows("#status", "600 cycles at 200: render")
	f.shows("#callees", "paint")
	f.press(`[value="flame"]`, enter)
	f.press("#flame", down+down+right)
	f.shows("#status", "200 cycles (20.0%), 1 call: parse")
	f.press(`[value="bottom-up"]`, enter)
	f.press(`#bottom-up [tabindex="0"]`, right)
	f.shows(`#bottom-up [aria-level="2"]`, "300")
	f.press("#search", "pa")
	f.shows("#matches", "50.0% in 2 functions")
	f.send("WebDriver:Back", "{}")
	f.shows("#functions", "render")
}
