package symbolize

import (
	"slices"
	"strings"

	"emutrace/pipeline/internal/event"
)

// This file says how to supply what is missing. It never advises a flag that was given.

func (l *Library) adviceOnMissing() string {
	if slices.Contains(l.missing, AddressedFile) {
		if l.sources.ELF != "" || l.sources.SymbolMap != "" {
			return "the symbols that were given do not cover those addresses"
		}
		return "supply --elf FILE or --symbol-map FILE"
	}
	lacksKernel := slices.Contains(l.missing, event.KernelFile)
	lacksOthers := !slices.Equal(l.missing, []string{event.KernelFile})
	var advice, flags []string
	if lacksOthers && len(l.sources.Roots) > 0 {
		advice = append(advice, "put the guest's files under "+l.sources.Roots[0]+", at their paths in the guest")
	} else if lacksOthers {
		flags = append(flags, "-r DIR")
	}
	if lacksKernel && l.sources.Kernel != "" {
		advice = append(advice, l.sources.Kernel+" has no names for this kernel")
	} else if lacksKernel {
		flags = append(flags, "-k KERNEL")
	}
	if flags != nil {
		advice = append(advice, "supply "+strings.Join(flags, " and "))
	}
	return strings.Join(advice, ", and ")
}

func (l *Library) adviceOnUnlisted() string {
	switch {
	case l.sources.Dexlist != "":
		return l.sources.Dexlist + " is not a whole listing of this build"
	case len(l.sources.Roots) > 0:
		return "supply this build's listing with --dexlist, or put its jars under " + l.sources.Roots[0]
	}
	return "supply this build's listing with --dexlist, or its jars with -r"
}

func (l *Library) adviceOnDebugFile() string {
	if l.sources.ELF != "" || len(l.sources.Roots) > 0 {
		return "put the debug file beside the one that links to it"
	}
	return "supply the debug file with --elf or -r"
}
