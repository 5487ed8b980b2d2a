package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"emutrace/cmd/internal/terminal"
)

// manCommand is a function, as it refers to the list that it is in.
func manCommand() command {
	return command{
		name:    "man",
		summary: "Print the man page",
		example: "emutrace man | man -l -",
		define: func(*pflag.FlagSet, *terminal.Terminal) action {
			return func(_ context.Context, args []string) error {
				if len(args) > 0 {
					return wrongUsage("man takes no arguments")
				}
				_, err := io.WriteString(os.Stdout, manPage())
				return err
			}
		},
	}
}

const manHead = `.TH EMUTRACE 1 "" "emutrace %s"
.SH NAME
emutrace \- turn what an emulator or a simulator ran into call stacks
.SH SYNOPSIS
.B emutrace
.I command
.RI [ flags ]
.I input
.SH DESCRIPTION
The kind of an input is found from its content.
Results go to stdout or to the file that \-o names, and messages to stderr.
.SH COMMANDS
`

const manTail = `.SH EXIT STATUS
0 if the work is done, perhaps with warnings; 1 if it has failed; 2 for wrong usage.
A program that is recorded passes on its own.
.SH SEE ALSO
The manual is in the folder docs of a release.
`

// roff keeps a text from being read as requests. The first character takes no room.
func roff(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`).Replace(text)
}

func manPage() string {
	var page strings.Builder
	fmt.Fprintf(&page, manHead, versionText())
	for _, c := range commands() {
		fmt.Fprintf(&page, ".SS %s\n%s.\n", roff(c.name), roff(c.summary))
		fmt.Fprintf(&page, ".PP\n.nf\n%s\n%s\n.fi\n", roff("emutrace "+c.name+" [flags] "+c.arguments), roff(c.example))
		flags, _ := c.flags(new(terminal.Terminal))
		flags.VisitAll(func(f *pflag.Flag) {
			value, usage := pflag.UnquoteUsage(f)
			names := "--" + f.Name
			if f.Shorthand != "" {
				names = "-" + f.Shorthand + ", " + names
			}
			fmt.Fprintf(&page, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", roff(names), roff(value), roff(usage))
		})
	}
	return page.String() + manTail
}
