// Command q2dm stands in for the Android SDK's tool of that name: the same
// command line and the same layout, with no need to run post_trace first.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/pflag"

	"emutrace/cmd/internal/terminal"
	"emutrace/pipeline"
)

const usage = `Usage: q2dm [options] TRACE KERNEL_ELF OUTPUT

  -r ROOT   look for the guest's ELF files under ROOT
  -e X      exclude X: a pid, a function, :kernel or :libs
  -i X      include only X
  -l X      show all of :kernel, or of :libs, as one function
  -m        leave C++ names mangled
  --salvage use what can be trusted of a cut or corrupt trace

Example: q2dm -r symbols run7 vmlinux-qemu run7.trace
`

func main() { os.Exit(run(os.Args[1:])) }

// run returns 1 for any error, wrong usage included, as the original did.
func run(args []string) int {
	say := &terminal.Terminal{Program: "q2dm"}
	o := pipeline.Options{Format: pipeline.DmtraceV2, Progress: say.Progress}
	o.KernelFrames = pipeline.KernelThread
	flags := pflag.NewFlagSet("q2dm", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringArrayVarP(&o.Roots, "root", "r", nil, "")
	flags.StringArrayVarP(&o.Exclude, "exclude", "e", nil, "")
	flags.StringArrayVarP(&o.Include, "include", "i", nil, "")
	flags.StringArrayVarP(&o.Lump, "lump", "l", nil, "")
	flags.BoolVarP(&o.NoDemangle, "no-demangle", "m", false, "")
	flags.BoolVar(&o.Salvage, "salvage", false, "")
	err := flags.Parse(args)
	if errors.Is(err, pflag.ErrHelp) {
		fmt.Print(usage)
		return 0
	}
	if err != nil || flags.NArg() != 3 {
		say.Fail(cmp.Or(err, errors.New("want a trace, a kernel and an output")))
		fmt.Fprint(os.Stderr, usage)
		return 1
	}
	// In the original the last root won, and one that did not exist was no error.
	slices.Reverse(o.Roots)
	o.Roots = slices.DeleteFunc(o.Roots, func(root string) bool {
		_, err := os.Stat(root)
		if err != nil {
			say.Warn(fmt.Sprintf("there is no root %q", root))
		}
		return err != nil
	})
	o.Kernel = flags.Arg(1)

	ctx, stop := say.Context()
	defer stop()
	summary, err := pipeline.Convert(ctx, flags.Arg(0), flags.Arg(2), o)
	if err != nil {
		say.Fail(err)
		return 1
	}
	say.ClearProgress()
	say.Warn(summary.Warnings...)
	return 0
}
