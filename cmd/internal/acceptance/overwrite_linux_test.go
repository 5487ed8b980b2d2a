package acceptance

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Each way makes $out lead to $victim.
var waysToAnInput = map[string]string{
	"its path":           `out=$victim`,
	"another spelling":   `out=$PWD/root/../$victim`,
	"a symbolic link":    `ln -s "$PWD/$victim" link.trace; out=link.trace`,
	"a hard link":        `ln "$victim" link.trace; out=link.trace`,
	"a linked directory": `ln -s "$PWD/$(dirname "$victim")" linked; out=linked/$(basename "$victim")`,
}

const guestProgram = "root/system/bin/calls-arm"

// Each job reads its victims, and is then told to write onto one of them.
var jobsAndVictims = map[string][]string{
	`convert calls -r root --mapping map --frames native -o $out`: {
		"calls/qtrace.bb", "calls/qtrace.method", "map", guestProgram,
	},
	`convert - -o $out <in.trace`:                            {"in.trace"},
	`convert in.trace >>$out`:                                {"in.trace"},
	`info calls -r root -o $out`:                             {"calls/qtrace.pid", guestProgram},
	`report calls -r root --diff in.trace -o $out`:           {"calls/qtrace.exc", "in.trace", guestProgram},
	`report in.trace --diff calls -o $out`:                   {"calls/qtrace.exc"},
	`dump calls -r root -o $out`:                             {"calls/qtrace.static", guestProgram},
	`resym in.trace -r root --mapping map -o $out`:           {"in.trace", "map", guestProgram},
	`record --qemu true --mapping map -o $out -- ./fib`:      {"fib", "map"},
	`batch calls -r root --mapping map -o new --report $out`: {"calls/qtrace.bb", "map", guestProgram},
	// The output of a batch has the name of its input, so the victim is linked there.
	`batch calls in.trace -r root -o to --force $(ln -sr $out to/calls.trace)`: {
		"in.trace", "calls/qtrace.bb", guestProgram,
	},
	`batch calls in.trace -r root -o to --force $(ln -L $out to/calls.trace)`: {"in.trace", guestProgram},
}

func TestNoCommandWritesOntoAFileThatItReads(t *testing.T) {
	need(t, "bash")
	original := t.TempDir()
	shell(t, original, `cp -R $SAMPLES/calls $SAMPLES/qemu/fib . && cp -R $SAMPLES/symbols root
		cp $SAMPLES/mapping.txt map && chmod -R u+w . && mkdir to
		emutrace convert calls --min-duration 5000 -o in.trace`)
	for job, victims := range jobsAndVictims {
		t.Run(job, func(t *testing.T) {
			t.Parallel()
			for _, victim := range victims {
				for way, setUp := range waysToAnInput {
					dir := t.TempDir()
					must(t, os.CopyFS(dir, os.DirFS(original)))
					cmd := exec.Command("bash", "-c", "victim="+victim+"; "+setUp+"; emutrace "+job)
					cmd.Dir = dir
					r := outcome(t, cmd)
					kept := bytes.Equal(read(t, filepath.Join(dir, victim)), read(t, filepath.Join(original, victim)))
					if !kept || r.code == 0 || !strings.Contains(r.stdout+r.stderr, "inputs are never changed") {
						t.Errorf("%s by %s: kept %v, exit %d: %.300s", victim, way, kept, r.code, r.stderr)
					}
				}
			}
		})
	}
}
