package acceptance

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	cortexM3 = "qemu-system-arm -M mps2-an385 -nographic -monitor none -semihosting"
	rv32     = "qemu-system-riscv32 -M virt -bios none -nographic"
)

// moreFirmware builds beside the samples. The loader and the application have one base name.
const moreFirmware = `
start=$SAMPLES/firmware/start; . $start/boards.sh; mkdir $out/boot $out/app
firmware busy m3 testdata/board.c -DDEPTH=37 -DRESULT=0
firmware failing rv32 testdata/board.c -DDEPTH=3 -DRESULT=3
firmware console rv32 testdata/board.c -DCONSOLE
firmware boot/fw m3 testdata/board.c -DLOADER -DAPPLICATION=0x20001
echo 'int work(int n) { return n + 1; } int app(void) { return 2 * work(1) + work(2); }' |
  arm-none-eabi-gcc -mthumb -mcpu=cortex-m3 -O1 -fno-inline -fno-ipa-pure-const -ffunction-sections -nostdlib -xc - \
    -Wl,-Ttext=0x20000,-e,app,--sort-section=name -o $out/app/fw.elf
arm-none-eabi-objcopy -O binary $out/app/fw.elf $out/app.bin
`

// firmwareDir returns the directory of the built firmware.
func firmwareDir(t testing.TB) string {
	t.Helper()
	need(t, "cc", "arm-none-eabi-gcc", "riscv64-unknown-elf-gcc", "aarch64-linux-gnu-gcc")
	need(t, "qemu-system-arm", "qemu-system-aarch64", "qemu-system-riscv32", "qemu-system-riscv64")
	return once("firmware", func(path string) {
		shell(t, ".", "out="+path+"; $SAMPLES/firmware/build.sh $out"+moreFirmware)
	})
}

// newFirmwareShop returns a workshop that has the firmware as fw/.
func newFirmwareShop(t *testing.T) workshop {
	t.Helper()
	t.Parallel()
	w := workshop{t, t.TempDir()}
	cache := filepath.Join(scratch, "firmware-cache")
	shell(t, w.dir, "mkdir -p tmp "+cache+"; ln -s "+cache+" cache; ln -s "+firmwareDir(t)+" fw")
	return w
}

func (w workshop) trace() string { return filepath.Join(w.dir, "out.trace") }

func (w workshop) calls(function string) (count uint64) {
	w.Helper()
	for _, f := range report(w, w.trace()).Functions {
		if f.Name == function {
			count += f.Calls
		}
	}
	return count
}

func TestFirmwareMatchesTheTruth(t *testing.T) {
	alsoByLog := []string{"calls-m0", "interrupts-a64", "tasks-m3", "forever-rv32", "fault-m3"}
	rows := strings.Split(strings.TrimSpace(string(read(t, sample("firmware/runs.tsv")))), "\n")
	for _, row := range rows[1:] {
		cells := strings.Split(row, "\t")
		name, table, line, tasks, ends := cells[0], cells[2], cells[3], cells[4], cells[5]
		for _, how := range []string{"plugin", "log"} {
			if how == "log" && !slices.Contains(alsoByLog, name) {
				continue
			}
			t.Run(name+"/"+how, func(t *testing.T) {
				w := newFirmwareShop(t)
				limit := map[string]string{"sleeps": "--stop-after 2s", "spins": "--stop-after 100000"}[ends]
				status, words := 0, []string{"wrote"}
				if ends == "aborts" {
					status, words = 134, []string{"locked up", "in fault_handler", "<- poll (fault.c:11) <- main"}
				}
				w.expect(fmt.Sprintf("cd fw; ulimit -c 0; emutrace record --recorder %s %s -o %s -- %s",
					how, limit, w.trace(), line), status, words...)
				readCalls(t, sample("firmware/"+table)).check(t, w.trace())
				p := report(t, w.trace())
				if (p.Partial != "") != (ends == "aborts") {
					t.Errorf("it %s, and is partial because %q", ends, p.Partial)
				}
				if tasks != "0" && strconv.Itoa(p.Threads-1) != tasks {
					t.Errorf("%d threads for %s tasks", p.Threads, tasks)
				}
			})
		}
	}
}

func TestFirmwareIsFoundOnQEMUsLine(t *testing.T) {
	w := newFirmwareShop(t)
	const start = "emutrace record -o out.trace "
	w.expect(start+"-- "+rv32+" -kernel fw/failing.elf", 3, "wrote")
	w.expect(start+"-- qemu-system-riscv32 -M virt -nographic -bios fw/failing.elf", 3, "wrote")
	w.expect("cp fw/failing.elf a,b; "+start+"-- "+rv32+" -device loader,file=a,,b,cpu-num=0", 3, "wrote")
	w.expect("arm-none-eabi-objcopy -O binary fw/calls-m3.elf raw; "+start+"-- "+cortexM3+" -kernel raw", 1, "--elf")
	w.expect(start+"--elf fw/calls-m3.elf -- "+cortexM3+" -kernel raw", 0)
	readCalls(t, sample("firmware/truth/calls.tsv")).check(t, w.trace())
	w.expect("emutrace record --format pprof -o raw --elf fw/calls-m3.elf -- "+cortexM3+" -kernel raw", 2, "raw")
	w.expect(start+"-- "+cortexM3, 1, "no -kernel")
	w.expect(start+"-- "+cortexM3+" -kernel missing", 1, "missing: no such file")
	w.expect(start+"-- qemu-system-arm -M nothing -kernel fw/calls-m3.elf", 1, "did not run it")
}

func TestBootLoaderAndApplicationOfOneName(t *testing.T) {
	w := newFirmwareShop(t)
	const line = " -- " + cortexM3 + " -kernel fw/boot/fw.elf -device loader,addr=0x20000,file=fw/app.bin"
	check := func() {
		t.Helper()
		if boot, work := w.calls("boot"), w.calls("work"); boot != 1 || work != 2 {
			t.Errorf("boot has %d calls, and work %d", boot, work)
		}
	}
	w.expect("emutrace record -o out.trace --elf fw/app/fw.elf"+line, 0)
	check()
	w.expect("cp fw/app/fw.elf .; emutrace record --format pprof -o fw.elf --elf fw/boot/fw.elf --elf fw.elf"+line,
		2, "fw.elf")
	w.expect("arm-none-eabi-strip fw.elf; emutrace record -o bare.trace --elf fw/boot/fw.elf --elf fw.elf"+line, 0)
	w.expect("emutrace resym bare.trace --elf fw/boot/fw.elf --elf fw/app/fw.elf -o out.trace", 0)
	check()
}

func TestRawApplicationBesideABootLoaderIsNamedLater(t *testing.T) {
	w := newFirmwareShop(t)
	const line = " -- " + cortexM3 + " -kernel fw/boot/fw.elf -device loader,addr=0x20000,file=fw/app.bin"
	w.expect("emutrace record -o run.emurun"+line, 0)
	said := w.expect("cp fw/app/fw.elf app.elf; emutrace convert run.emurun --elf app.elf -o out.trace", 0)
	if strings.Contains(said.stderr, "another build") {
		t.Errorf("the application was taken for another build: %s", said.stderr)
	}
	if boot, work := w.calls("boot"), w.calls("work"); boot != 1 || work != 2 {
		t.Errorf("boot has %d calls, and work %d", boot, work)
	}
}

func TestFirmwareAsALinuxProgramGetsItsLine(t *testing.T) {
	w := newFirmwareShop(t)
	for board, emulator := range map[string]string{"m0": "arm", "rv32": "riscv32", "rv64": "riscv64", "a64": "aarch64"} {
		w.expect("emutrace report -- fw/calls-"+board+".elf", 1, "qemu-system-"+emulator, "-kernel fw/calls-")
	}
	w.expect("aarch64-linux-gnu-gcc -Os -static -nostdlib -Wl,-N -o fib "+sample("qemu/fib.c"), 0)
	w.expect("emutrace info -- ./fib", 0)
}

func TestStopAfterIsANormalEnd(t *testing.T) {
	byEachRecorder(t, func(w workshop, flag string) {
		w.expect("aarch64-linux-gnu-gcc -O2 -static -o endless "+
			filepath.Join(repository, "cmd/internal/acceptance/testdata/endless.c"), 0)
		busy := cortexM3 + " -kernel " + firmwareDir(w) + "/busy.elf"
		commands := []string{"20000 ./endless", "1s ./endless", "20000 " + busy}
		if !strings.Contains(flag, "log") {
			commands = append(commands, "1s ./endless fork")
		}
		for _, command := range commands {
			r := w.expect("emutrace record -o out.trace"+flag+"--stop-after "+command, 0)
			p := report(w, w.trace())
			if p.Partial != "" || strings.HasPrefix(command, "20000") && (p.Time < 20000 || p.Time > 20100) {
				w.Errorf("%s: %d instructions, partial because %q", command, p.Time, p.Partial)
			}
			for pid := range strings.FieldsSeq(r.stdout) {
				w.expect("! grep -q '^State:.[RST]' /proc/"+pid+"/status", 0)
			}
		}
		w.expect("emutrace record -o out.trace"+flag+"--stop-after 1m ./p fail", 3)
		w.expect("emutrace record -o out.trace --stop-after 0 ./p", 2, "such as 2s")
	})
}

// BenchmarkRecordFirmware gives the wall time of recording 78 million calls as a multiple of plain QEMU's.
func BenchmarkRecordFirmware(b *testing.B) {
	dir := firmwareDir(b)
	record := func(program string) (peakKiB int64) {
		cmd := exec.Command("emutrace", strings.Fields("record --recorder plugin -o "+b.TempDir()+"/out.pprof -- "+
			cortexM3+" -kernel "+filepath.Join(dir, program))...)
		if r := outcome(b, cmd); r.code != 0 {
			b.Fatal(r.stderr)
		}
		return cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	}
	small := record("calls-m3.elf") // the first run also compiles the plugin
	start := time.Now()
	shell(b, dir, cortexM3+" -kernel busy.elf")
	plain := time.Since(start)
	var large int64
	for b.Loop() {
		large = record("busy.elf")
	}
	b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/plain.Seconds(), "x-qemu")
	b.ReportMetric(plain.Seconds(), "qemu-s")
	b.ReportMetric(float64(small)/1024, "short-run-MiB")
	b.ReportMetric(float64(large)/1024, "MiB")
}
