package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"emutrace/cmd/internal/terminal"
	"emutrace/pipeline"
)

const screenLines = 24

var flagLine = regexp.MustCompile(`(?m)^  (?:-\w, |    )--([\w-]+)`)

func listedFlags(help string) (names []string) {
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		names = append(names, match[1])
	}
	return names
}

func TestHelpListsEveryFlagOnceAndTheMostUsedOnItsFirstScreen(t *testing.T) {
	for _, c := range commands() {
		flags, _ := c.flags(new(terminal.Terminal))
		var defined []string
		flags.VisitAll(func(f *pflag.Flag) { defined = append(defined, f.Name) })
		help := c.help(flags)
		if listed := listedFlags(help); !slices.Equal(slices.Sorted(slices.Values(listed)),
			slices.Sorted(slices.Values(defined))) {
			t.Errorf("%s has %v, and lists %v", c.name, defined, listed)
		}
		lines := slices.Collect(strings.Lines(help))
		onScreen := listedFlags(strings.Join(lines[:min(len(lines), screenLines)], ""))
		for _, name := range c.mostUsed {
			if !slices.Contains(onScreen, name) {
				t.Errorf("%s --%s is not on the first screen", c.name, name)
			}
		}
	}
	if lines := strings.Count(overview(), "\n"); lines > screenLines {
		t.Errorf("the overview has %d lines", lines)
	}
}

func TestCompletionKnowsEveryFlagChoiceAndFormat(t *testing.T) {
	for _, shell := range shells {
		var script strings.Builder
		if err := writeCompletion(&script, shell); err != nil {
			t.Fatal(err)
		}
		var wanted []string
		for _, format := range pipeline.Formats() {
			wanted = append(wanted, string(format))
		}
		wanted = []string{strings.Join(wanted, " ")}
		dashes := map[string]string{"bash": "--", "zsh": "--", "fish": "-l "}[shell]
		for _, c := range commands() {
			flags, _ := c.flags(new(terminal.Terminal))
			flags.VisitAll(func(f *pflag.Flag) {
				wanted = append(wanted, dashes+f.Name, strings.Join(f.Annotations[choicesAnnotation], " "))
			})
		}
		for _, text := range wanted {
			if !strings.Contains(script.String(), text) {
				t.Errorf("%s lacks %q", shell, text)
			}
		}
	}
}

func TestTheManPageHasEveryFlagOfEveryCommand(t *testing.T) {
	page := strings.NewReplacer(`\-`, "-", `\&`, "").Replace(manPage())
	sections := strings.Split(page, "\n.SS ")[1:]
	for i, c := range commands() {
		flags, _ := c.flags(new(terminal.Terminal))
		flags.VisitAll(func(f *pflag.Flag) {
			if !strings.HasPrefix(sections[i], c.name+"\n") || !strings.Contains(sections[i], "--"+f.Name+`\fR`) {
				t.Errorf("%s lacks --%s", c.name, f.Name)
			}
		})
	}
}
