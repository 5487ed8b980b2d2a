package main

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/template"

	"github.com/spf13/pflag"

	"emutrace/cmd/internal/terminal"
	"emutrace/pipeline"
)

//go:embed completion.tmpl
var completionScripts string

var shells = []string{"bash", "zsh", "fish"}

// completionCommand is a function, as it refers to the list that it is in.
func completionCommand() command {
	return command{
		name:      "completion",
		arguments: strings.Join(shells, "|"),
		choices:   shells,
		summary:   "Print a script that completes commands and flags in a shell",
		example:   "source <(emutrace completion bash)",
		define: func(*pflag.FlagSet, *terminal.Terminal) action {
			return func(_ context.Context, args []string) error {
				if shell := strings.Join(args, " "); !slices.Contains(shells, shell) {
					return wrongUsage(fmt.Sprintf("unknown shell %q; %s", shell, pipeline.Suggest(shell, shells)))
				}
				return writeCompletion(os.Stdout, args[0])
			}
		},
	}
}

type completedCommand struct {
	Name, Summary, Choices string
	Flags                  []completedFlag
}

type completedFlag struct {
	Name, Short, Usage string
	Value              string // its placeholder, such as FILE; "" if it takes none
	Choices            string
}

func (f completedFlag) TakesFile() bool {
	return slices.Contains([]string{"FILE", "PATH", "BASE"}, f.Value)
}

func writeCompletion(out io.Writer, shell string) error {
	// The scripts put descriptions in quotes and brackets.
	plain := strings.NewReplacer("'", "’", "[", "(", "]", ")").Replace
	var completed []completedCommand
	for _, c := range commands() {
		entry := completedCommand{Name: c.name, Summary: plain(c.summary), Choices: strings.Join(c.choices, " ")}
		flags, _ := c.flags(new(terminal.Terminal))
		flags.VisitAll(func(f *pflag.Flag) {
			value, usage := pflag.UnquoteUsage(f)
			choices := strings.Join(f.Annotations[choicesAnnotation], " ")
			entry.Flags = append(entry.Flags, completedFlag{f.Name, f.Shorthand, plain(usage), value, choices})
		})
		entry.Flags = append(entry.Flags, completedFlag{Name: "help", Usage: "list the flags"})
		completed = append(completed, entry)
	}
	scripts, err := template.New("").Parse(completionScripts)
	if err != nil {
		return err
	}
	return scripts.ExecuteTemplate(out, shell, completed)
}
