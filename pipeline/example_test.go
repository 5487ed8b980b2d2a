package pipeline_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"emutrace/pipeline"
)

func ExampleConvert() {
	options := pipeline.Options{View: pipeline.View{Frames: pipeline.JavaFrames}}
	summary, err := pipeline.Convert(context.Background(), "../testdata/shop", os.DevNull, options)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary)
	// Output: 1,546 calls of 108 functions on 3 threads, over 4,066,865 cycles
}

func ExampleReport() {
	options := pipeline.ReportOptions{Top: 2}
	options.Frames = pipeline.JavaFrames
	report, err := pipeline.Report(context.Background(), "../testdata/shop", "", options)
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range report.Functions {
		fmt.Println(f.Calls, f.Name)
	}
	// Output:
	// 1 java.lang.Character.<clinit>()V
	// 465 demo.shop.Shop.fib(I)I
}

func ExampleResym() {
	options := pipeline.ResymOptions{DryRun: true}
	options.Roots = []string{"../testdata/symbols"}
	summary, err := pipeline.Resym(context.Background(), "../testdata/stored/1/nameless.trace", "", options)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary.Changes[0].Old, "is", summary.Changes[0].New)
	// Output: shop.jar+0x85c is demo.shop.Shop.main([Ljava/lang/String;)V
}

// It needs qemu-aarch64.
func ExampleRecord() {
	command := []string{"../testdata/qemu/fib"}
	summary, status, err := pipeline.Record(context.Background(), command, "fib.html", pipeline.RecordOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary, "with exit status", status)
}

// It needs qemu-system-arm, and the firmware that testdata/firmware/build.sh makes.
func ExampleRecord_firmware() {
	command := strings.Fields("qemu-system-arm -M mps2-an385 -nographic -semihosting -kernel forever-m3.elf")
	options := pipeline.RecordOptions{StopAfter: pipeline.Limit{Instructions: 1_000_000}}
	summary, _, err := pipeline.Record(context.Background(), command, "firmware.html", options)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary)
}

func ExampleReport_interrupts() {
	const renode = "../testdata/simulators/renode-opcode-traps/"
	options := pipeline.ReportOptions{Interrupts: true}
	options.ELF = renode + "program.elf"
	report, err := pipeline.Report(context.Background(), renode+"trace.zst", "", options)
	if err != nil {
		log.Fatal(err)
	}
	for _, handler := range report.Interrupts {
		fmt.Println(handler.Name, "ran", handler.Count, "times, for at most", handler.Greatest, report.Unit)
	}
	// Output:
	// SysTick_Handler ran 78 times, for at most 165 instructions
	// SVC_Handler ran 43 times, for at most 22 instructions
	// Fault_Handler ran 12 times, for at most 12 instructions
}

func ExampleReport_focus() {
	var options pipeline.ReportOptions
	options.ELF = "../testdata/qemu/fib"
	options.Focus = []string{"fib"}
	report, err := pipeline.Report(context.Background(), "../testdata/qemu/fib.log", "", options)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Calls, "calls in", report.Time, report.Unit)
	// Output: 25 calls in 322 instructions
}

func ExampleReport_realTime() {
	var options pipeline.ReportOptions
	options.ELF = "../testdata/qemu/fib"
	options.Clock = pipeline.WallClock
	options.CPUMHz = 1
	options.FromTime = 100 * time.Microsecond
	options.ToTime = 200 * time.Microsecond
	report, err := pipeline.Report(context.Background(), "../testdata/qemu/fib.log", "", options)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Summary)
	// Output: 12 calls of 2 functions on 1 thread, over 100 us
}

func ExampleReport_lines() {
	options := pipeline.ReportOptions{Lines: true, Top: 1}
	options.ELF = "../testdata/qemu/squares"
	options.SourceDirs = []string{"../testdata/qemu"}
	report, err := pipeline.Report(context.Background(), "../testdata/qemu/squares.log", "", options)
	if err != nil {
		log.Fatal(err)
	}
	hottest := report.Lines[0]
	fmt.Printf("%s:%d: %s\n", hottest.File, hottest.Line, strings.TrimSpace(hottest.Text))
	// Output: squares.c:12: for (int n = 0; n < count; n++)
}

func ExampleReport_inlines() {
	var options pipeline.ReportOptions
	options.ELF = "../testdata/qemu/squares"
	options.Inlines = true
	report, err := pipeline.Report(context.Background(), "../testdata/qemu/squares.log", "", options)
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range report.Functions {
		fmt.Println(f.Calls, f.Name)
	}
	// Output:
	// 1 add_squares
	// 10 add_square
	// 1 _start
}

func ExampleConvert_coverage() {
	var lcov strings.Builder
	options := pipeline.Options{Format: pipeline.Lcov, Stdout: &lcov}
	options.ELF = "../testdata/qemu/squares"
	_, err := pipeline.Convert(context.Background(), "../testdata/qemu/squares.log", pipeline.Stdio, options)
	if err != nil {
		log.Fatal(err)
	}
	for line := range strings.Lines(lcov.String()) {
		if name, found := strings.CutPrefix(line, "FNDA:0,"); found {
			fmt.Print("never called: ", name)
		}
	}
	// Output: never called: unused
}

func ExampleInfo_stackUse() {
	const trace = "../testdata/stored/2/tasks.trace"
	description, err := pipeline.Info(context.Background(), trace, "", pipeline.InfoOptions{})
	if err != nil {
		log.Fatal(err)
	}
	for _, thread := range description.Processes[0].Threads {
		fmt.Println(thread.StackBytes, "bytes under", (*thread.StackPath)[0])
	}
	// Output:
	// 72 bytes under reset
	// 24 bytes under worker
}
