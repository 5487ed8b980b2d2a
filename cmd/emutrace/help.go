package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// flagGroup is a part of a command's help.
type flagGroup struct {
	title string
	names []string
}

// sharedGroups hold the flags that several commands have, in the order shown.
var sharedGroups = []flagGroup{
	{"Input", []string{"member", "salvage", "ticks", "qemu", "sysroot", "recorder", "stop-after"}},
	{"Names", []string{"root", "elf", "kernel", "dexlist", "mapping", "symbol-map", "no-demangle", "source-dir"}},
	{"View", []string{"focus", "include", "exclude", "lump", "inlines", "frames", "kernel-frames", "from", "to",
		"min-duration"}},
	{"Output", []string{"output", "format", "json", "with-source", "clock", "cpu-mhz", "sample-interval", "depth",
		"spool-dir", "quiet"}},
}

// groups puts the most used flags first, and then those that no shared group has.
func (c command) groups(flags *pflag.FlagSet) []flagGroup {
	own := flagGroup{title: "Flags of " + c.name}
	flags.VisitAll(func(f *pflag.Flag) {
		if !slices.ContainsFunc(sharedGroups, func(g flagGroup) bool { return slices.Contains(g.names, f.Name) }) {
			own.names = append(own.names, f.Name)
		}
	})
	return append([]flagGroup{{"Most used", c.mostUsed}, own}, sharedGroups...)
}

// help lists each flag once, in the first group that has it.
func (c command) help(flags *pflag.FlagSet) string {
	const width = 100
	text := fmt.Sprintf("%s.\n\nUsage:\n  emutrace %s [flags] %s\n\nExample:\n  %s\n",
		c.summary, c.name, c.arguments, c.example)
	listed := map[string]bool{}
	for _, group := range c.groups(flags) {
		members := pflag.NewFlagSet(group.title, pflag.ContinueOnError)
		members.SortFlags = false
		for _, name := range group.names {
			if flag := flags.Lookup(name); flag != nil && !listed[name] {
				members.AddFlag(flag)
				listed[name] = true
			}
		}
		if members.HasFlags() {
			text += fmt.Sprintf("\n%s:\n%s", group.title, members.FlagUsagesWrapped(width))
		}
	}
	// Package pflag puts this after every switch, where it only distracts.
	const switchValues = "[=true|false]"
	return strings.ReplaceAll(text, switchValues, strings.Repeat(" ", len(switchValues)))
}

const overviewText = `emutrace turns what an emulator or a simulator ran into call stacks.

Usage:
  emutrace COMMAND [flags] INPUT

Commands:
%s
Examples:
  emutrace convert run7 -r symbols -o run7.html   an Android emulator's recording
  emutrace report app.trace                       a trace of an Android app
  emutrace record -o run.html -- ./program        a Linux program for another processor
  emutrace report spike.log --elf firmware.elf    a simulator's trace of firmware

'emutrace COMMAND --help' lists a command's flags; 'emutrace --version' gives the version.
`

func overview() string {
	var list strings.Builder
	for _, c := range commands() {
		fmt.Fprintf(&list, "  %-12s %s\n", c.name, c.summary)
	}
	return fmt.Sprintf(overviewText, list.String())
}
