package job

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/term"

	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/spool"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/pipeline/internal/words"
)

// InputFiles lists the files that a trace consists of.
func InputFiles(name string) []string {
	if name == "" {
		return nil
	}
	files := []string{name}
	if key, data, isPair := archive.PairOf(name); isPair {
		files = append(files, key, data)
	}
	dir, _ := archive.RecordingOf(name)
	entries, _ := os.ReadDir(dir) // it may be a file
	for _, entry := range entries {
		if _, isStream := archive.RecordingOf(entry.Name()); isStream {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	return files
}

// InputName is what messages call an input.
func InputName(name string) string {
	if name == Stdio {
		return "stdin"
	}
	dir, _ := archive.RecordingOf(name)
	return filepath.Clean(dir)
}

// OpenLibrary opens the symbols.
func (s Settings) OpenLibrary(ctx context.Context) (*symbolize.Library, error) {
	s.Sharing.SpoolDir = s.SpoolDir
	library, err := symbolize.Open(ctx, s.Symbols, s.Sharing)
	return library, withFault(err, faultOf("", err, ""))
}

// OpenContainer finds the traces in an input.
func (s Settings) OpenContainer(ctx context.Context, name string) (in *archive.Input, err error) {
	config := archive.Config{
		IsTrace:    s.Kinds.IsTrace,
		ComesClose: s.Kinds.ComesClose,
		NewSpool:   func() (*os.File, error) { return spool.New(cmp.Or(s.SpoolDir, os.TempDir())) },
	}
	switch {
	case name != Stdio:
		in, err = archive.Open(ctx, name, config)
	case s.Stdin == os.Stdin && term.IsTerminal(int(os.Stdin.Fd())):
		return nil, Usagef("the input is - but stdin is a terminal")
	default:
		in, err = archive.OpenPipe(ctx, s.Stdin, config)
	}
	//nolint:errorlint // a wrapped one has its own wording
	if pathErr, ok := err.(*os.PathError); ok && pathErr.Path == name {
		err = pathErr.Err
	}
	return in, Blame(InputName(name), err)
}

// Open opens the one trace that an input holds, or the one that s.Member names.
func Open(ctx context.Context, name string, s Settings) (*Job, error) {
	if name == Stdio && symbolize.HasTemplates(s.Symbols) {
		return nil, Usagef("stdin has no directory and no name, so {dir} and {name} do not apply")
	}
	if err := s.checkSymbolsExist(ctx); err != nil {
		return nil, err
	}
	in, err := s.OpenContainer(ctx, name)
	if err != nil {
		return nil, err
	}
	trace, err := s.Kinds.pick(in, s.Member)
	if err != nil {
		in.Close()
		return nil, Blame(InputName(name), err)
	}
	j, err := s.OpenStored(ctx, InputName(name), in, trace)
	if err != nil {
		in.Close()
	}
	return j, err
}

// checkSymbolsExist fails for a mistyped path at once, as an archive may take long to open.
func (s Settings) checkSymbolsExist(ctx context.Context) error {
	s.Symbols = symbolize.Untemplated(s.Symbols)
	for _, path := range symbolize.Paths(s.Symbols) {
		if _, err := os.Stat(path); err != nil {
			_, err := s.OpenLibrary(ctx)
			return err
		}
	}
	return nil
}

// OpenStored opens one of the traces in a container, with the symbols that "{dir}" and "{name}" give it.
func (s Settings) OpenStored(ctx context.Context, name string, in *archive.Input, t archive.Trace) (*Job, error) {
	hasOwnSymbols := symbolize.HasTemplates(s.Symbols)
	var absent []string
	s.Symbols, absent = symbolize.FilledIn(s.Symbols, filepath.Join(name, ".."), in.NameOf(t, name))
	library, err := s.OpenLibrary(ctx)
	if err != nil && hasOwnSymbols {
		return nil, Blame(name, err)
	} else if err != nil {
		return nil, err
	}
	j, err := newInContainer(name, input.Input{Trace: t, Container: in, Library: library}, s)
	if err != nil {
		library.Close()
		return nil, err
	}
	j.GoWithout(absent)
	return j, nil
}

// GoWithout notes the symbols that were asked for by "{dir}" or "{name}", and that this trace does not have.
func (j *Job) GoWithout(absent []string) {
	if len(absent) == 0 {
		return
	}
	j.Table.Warn("read without " + words.List(absent) + ", which this trace does not have")
	if consulted := j.Settings.Sharing.Consulted; consulted != nil {
		for _, path := range absent {
			consulted(path)
		}
	}
}

// newInContainer is [New] for a trace in a container, whose kind is told from its content.
func newInContainer(name string, in input.Input, s Settings) (*Job, error) {
	damage := in.Container.Damage
	if damage != nil && !s.Salvage {
		return nil, blame(InputName(name), damage, salvageAdvice)
	}
	name = filepath.Join(InputName(name), filepath.FromSlash(in.Member))
	kind, err := s.Kinds.Identify(&in.Trace)
	if err != nil {
		return nil, Blame(name, err)
	}
	j := New(name, kind, in, s)
	if damage != nil {
		j.Table.Outcome.Cut(fmt.Sprintf("%v; whatever followed in it is lost", damage))
	}
	return j, nil
}

// pick finds a member by its path, or by the end of that.
func (k Kinds) pick(in *archive.Input, member string) (archive.Trace, error) {
	wanted := path.Clean("/" + filepath.ToSlash(member))
	var names []string
	var found []archive.Trace
	for _, t := range in.Traces {
		if member != "" && in.IsArchive && path.Clean("/"+t.Member) == wanted {
			return t, nil
		}
		names = append(names, t.Member)
		// A trace beside a recording was most likely made from it, so it is taken only by name.
		if member == "" && !t.BesideRecording || member != "" && strings.HasSuffix("/"+t.Member, wanted) {
			found = append(found, t)
		}
	}
	switch {
	case len(in.Traces) == 0:
		return archive.Trace{}, k.NoTraceIn(in)
	case len(found) == 1:
		return found[0], nil
	case !in.IsArchive:
		return archive.Trace{}, Usagef("it is not an archive, so --member does not apply")
	case len(found) == 0:
		for _, unread := range in.Unread {
			if strings.HasSuffix("/"+unread.Member, wanted) {
				return archive.Trace{}, fmt.Errorf("%s: %w", unread.Member, k.WhyUnread(unread))
			}
		}
		return archive.Trace{}, fmt.Errorf("it holds no trace %q; %s", member, words.Suggest(member, names))
	}
	const listed = 50
	return archive.Trace{}, fmt.Errorf(
		"it holds %s (%s); pick one with --member, or convert all with 'emutrace batch'",
		words.Count(len(names), "trace"), words.ListUpTo(listed, names))
}
