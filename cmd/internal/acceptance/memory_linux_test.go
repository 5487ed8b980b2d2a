package acceptance

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"
	"time"
)

var peakMemory = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// ownMegabytes runs emutrace, and returns the most memory that it had without QEMU's, which rusage would include.
func ownMegabytes(b *testing.B, arguments []string) (megabytes float64) {
	b.Helper()
	cmd := exec.Command("emutrace", arguments...)
	must(b, cmd.Start())
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			must(b, err)
			return megabytes
		case <-time.After(20 * time.Millisecond):
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid)) // it may just have ended
			if peak := peakMemory.FindSubmatch(status); peak != nil {
				kilobytes, _ := strconv.ParseFloat(string(peak[1]), 64) // it is digits
				megabytes = kilobytes / 1024
			}
		}
	}
}
