package pipeline

import (
	"context"
	"io"

	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/resym"
)

// ResymOptions are the settings of [Resym] and [ResymInPlace].
type ResymOptions struct {
	Symbols
	Force  bool // apply also symbols that look like another build's
	DryRun bool // write nothing

	// These are as in [Options].
	Member   string
	SpoolDir string
	Stdin    io.Reader
	Stdout   io.Writer
}

// ResymSummary counts a file's names as Renamed, Unchanged or Unnamed, and lists the Changes, the names left
// Ambiguous and any Warnings. Counted says what the names are called. Its String method gives the counts as text.
type ResymSummary = resym.ResymSummary

// Change is one name, Old and New.
type Change = resym.Change

// ResymResult is the fate of the file at Path, with an embedded [ResymSummary]. Output is where its copy went.
// If Err is not nil, nothing was written. PassedOver marks a symbolic link or an archive that was left as it is.
type ResymResult = resym.ResymResult

func (o ResymOptions) run() resym.Run {
	options := Options{Symbols: o.Symbols, Member: o.Member, SpoolDir: o.SpoolDir, Stdin: o.Stdin, Stdout: o.Stdout}
	return resym.Run{Settings: settingsOf(options), Force: o.Force, DryRun: o.DryRun}
}

// Resym copies a .trace or hprof file to output with the names that the symbols
// give. It does not need the recording, and a trace's records stay byte for byte.
func Resym(ctx context.Context, input, output string, o ResymOptions) (ResymSummary, error) {
	var promised Format
	if format := formatByExtension(output); format != nil {
		promised = Format(format.Name)
	}
	if promised != "" && promised != Dmtrace && promised != Hprof {
		return ResymSummary{}, resym.FormatChange(string(promised))
	}
	if err := checkExtension("", output); err != nil {
		return ResymSummary{}, job.Usagef("resym keeps a file's format, which is not that of %s", output)
	}
	return o.run().Copy(ctx, input, output, string(promised))
}

// ResymInPlace is [Resym] for files, and for the .trace and hprof files under
// directories. Each is replaced atomically, and only if something in it changes.
// A file that fails is a result and not an error.
func ResymInPlace(ctx context.Context, paths []string, o ResymOptions) ([]ResymResult, error) {
	return o.run().InPlace(ctx, paths)
}

// ResymInto is [Resym] for the .trace and hprof files at and under the inputs, also those in archives.
// The copies go into dir, under the paths that [Batch] would give them. A file that fails is a result and not an error.
func ResymInto(ctx context.Context, inputs []string, dir string, o ResymOptions) ([]ResymResult, error) {
	if o.Member != "" {
		return nil, job.Usagef("every member is renamed into a directory, so --member does not apply")
	}
	return o.run().Into(ctx, inputs, dir)
}
