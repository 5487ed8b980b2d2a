package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// newExecShop is a workshop with testdata/execs.c as ./execs, and the files that it executes.
func newExecShop(t *testing.T) workshop {
	t.Helper()
	w := newWorkshop(t)
	shell(t, w.dir, "cp "+compile(t, triplets[3], "testdata/execs.c", "-pthread")+` execs
		echo text | tee not-executable >no-format
		echo "#!$PWD/execs  one argument " >inner-script
		echo "#!$PWD/inner-script" >outer-script
		chmod +x no-format *-script`)
	return w
}

func TestExecutedProgramsBehaveAsTheyDoWithoutUs(t *testing.T) {
	w := newExecShop(t)
	native := w.expect("./execs", 5)
	recorded := w.expect("emutrace record -o out.trace -o out.emurun -o out.html ./execs", 5)
	if recorded.stdout != native.stdout {
		t.Errorf("recorded, it printed\n%s\nand without us\n%s", recorded.stdout, native.stdout)
	}
	var tree []string
	for _, p := range info(t, w.trace()).Processes {
		tree = append(tree, p.Name+": "+p.Ending)
	}
	slices.Sort(tree)
	want := []string{
		"execs: executed execs", "execs: executed execs", "execs: executed outer-script",
		"execs: status 5", "execs: status 5", "outer-script: status 5",
	}
	if !slices.Equal(tree, want) {
		t.Errorf("the processes are %q, want %q", tree, want)
	}
	w.expect("emutrace report -q -i 'thread:named worker' out.trace | grep name_itself", 0)
	w.expect("{ emutrace dump -q --stream execution out.emurun; cat out.trace out.html; } | grep -a secret-", 1)
}

func TestAScriptRunsAProgramOfAnotherProcessor(t *testing.T) {
	w := newWorkshop(t)
	shell(t, w.dir, `printf '#!/bin/sh\n./p\n' >script; chmod +x script`)
	w.expect("emutrace record -o out.trace ./script", 0)
	w.expect("emutrace report -q --top 0 -i thread:p out.trace | grep -w main", 0)
}

func TestAProgramThatIsLeftOutRunsAndIsNamed(t *testing.T) {
	w := newWorkshop(t)
	r := w.expect("emutrace record --no-trace 'ec*' -o out.trace sh -c '/bin/echo ran; true'", 0, "not traced: /bin/echo")
	if r.stdout != "ran\n" {
		t.Errorf("it printed %q", r.stdout)
	}
}

func TestGeneratedCodeHasTheNamesOfItsPerfMap(t *testing.T) {
	for name, argument := range map[string]string{"written before it runs": "", "written at the end": "./libjvm.so"} {
		t.Run(name, func(t *testing.T) {
			w := newWorkshop(t)
			program := compile(t, triplets[3], "testdata/generated.c")
			shell(t, w.dir, "echo 'void f(void) {}' | "+triplets[3]+"-gcc -shared -xc - -o libjvm.so")
			r := w.expect("emutrace record --focus '*Work.sum*' -o out.trace "+program+" "+argument, 0)
			must(t, os.Remove(strings.TrimSpace(r.stdout)))
			if functions := report(t, w.trace()).Functions; len(functions) != 1 || functions[0].Calls != 12 {
				t.Errorf("got %+v", functions)
			}
		})
	}
}

// BenchmarkExec gives the wall time of a fork and an exec of a small dynamic program. Its target is 60 ms.
func BenchmarkExec(b *testing.B) {
	const execs = 50
	need(b, "qemu-x86_64")
	script := fmt.Sprintf("i=0; while [ $i -lt %d ]; do /bin/true; i=$((i + 1)); done", execs)
	for b.Loop() {
		run(b, "emutrace", "record", "-o", filepath.Join(b.TempDir(), "out.pprof"), "sh", "-c", script)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(time.Millisecond)/float64(b.N*execs), "ms/exec")
}

func TestTheLogNamesTheChildThatItCannotFollow(t *testing.T) {
	w := newEndingShop(t)
	w.expect("emutrace record --recorder log -o out.trace ./e child-exec", 1, `executes "/bin/true", which is not traced`)
}
