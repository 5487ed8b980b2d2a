package text

import "testing"

func TestWhatTerminalsAndPagesAddIsTakenOff(t *testing.T) {
	const clean = "core 0\n\n next\n"
	for situation, saved := range map[string]string{
		"colour codes":    "\x1b[1;32mcore\x1b[0m\x1b[K 0\n\x1b(B\x1b[m\n next\n",
		"no-break spaces": "core\u00a00\n\n\u00a0next\n",
		"cat -n":          "     1\tcore 0\n     2\t\n     3\t next\n",
		"nl":              "     1\tcore 0\n       \n     2\t next\n",
		"grep -n --color": "\x1b[32m1\x1b[m:core 0\n2:\n3: next\n",
	} {
		if got := Start([]byte(saved)); string(got) != clean {
			t.Errorf("%s: got %q", situation, got)
		}
	}
}

func TestTimesAreNoLineNumbers(t *testing.T) {
	for _, log := range []string{"1 clk IT\n2 clk IT\n", "1\tenter\n3\texit\n", "time\tevent\n2\tenter\n3\texit\n"} {
		if got := Start([]byte(log)); string(got) != log {
			t.Errorf("got %q", got)
		}
	}
}
