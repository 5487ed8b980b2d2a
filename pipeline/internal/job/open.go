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
	"emutrace/pipeline/internal/naming"
	"emutrace/pipeline/internal/source"
	"emutrace/pipeline/internal/spool"
	"emutrace/pipeline/internal/words"
)

// InputFiles lists the files that a trace consists of.
func InputFiles(input string) []string {
	if input == "" {
		return nil
	}
	files := []string{input}
	if key, data, isPair := archive.PairOf(input); isPair {
		files = append(files, key, data)
	}
	dir, _ := archive.RecordingOf(input)
	entries, _ := os.ReadDir(dir) // it may be a file
	for _, entry := range entries {
		if _, isStream := archive.RecordingOf(entry.Name()); isStream {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	return files
}

// InputName is what messages call an input.
func InputName(input string) string {
	if input == Stdio {
		return "stdin"
	}
	dir, _ := archive.RecordingOf(input)
	return filepath.Clean(dir)
}

// OpenLibrary opens the symbols.
func (s Settings) OpenLibrary(ctx context.Context) (*naming.Library, error) {
	s.Sharing.SpoolDir = s.SpoolDir
	library, err := naming.Open(ctx, s.Symbols, s.Sharing)
	return library, withFault(err, faultOf("", err, ""))
}

// OpenContainer finds the traces in an input.
func (s Settings) OpenContainer(ctx context.Context, input string) (in *archive.Input, err error) {
	config := archive.Config{
		IsTrace:    s.Kinds.IsTrace,
		ComesClose: s.Kinds.ComesClose,
		NewSpool:   func() (*os.File, error) { return spool.New(cmp.Or(s.SpoolDir, os.TempDir())) },
	}
	switch {
	case input != Stdio:
		in, err = archive.Open(ctx, input, config)
	case s.Stdin == os.Stdin && term.IsTerminal(int(os.Stdin.Fd())):
		return nil, Usagef("the input is - but stdin is a terminal")
	default:
		in, err = archive.OpenPipe(ctx, s.Stdin, config)
	}
	//nolint:errorlint // a wrapped one has its own wording
	if pathErr, ok := err.(*os.PathError); ok && pathErr.Path == input {
		err = pathErr.Err
	}
	return in, Blame(InputName(input), err)
}

// Open opens the one trace that an input holds, or the one that s.Member names.
func Open(ctx context.Context, input string, s Settings) (j *Job, err error) {
	library, err := s.OpenLibrary(ctx)
	if err != nil {
		return nil, err
	}
	in, err := s.OpenContainer(ctx, input)
	if err != nil {
		library.Close()
		return nil, err
	}
	defer func() {
		if err != nil {
			in.Close()
			library.Close()
		}
	}()
	trace, err := s.Kinds.pick(in, s.Member)
	if err != nil {
		return nil, Blame(InputName(input), err)
	}
	return Stored(input, source.Input{Trace: trace, Container: in, Library: library}, s)
}

// Stored is [New] for a trace in a container, whose kind is told from its content.
func Stored(input string, in source.Input, s Settings) (*Job, error) {
	damage := in.Container.Damage
	if damage != nil && !s.Salvage {
		return nil, blame(InputName(input), damage, salvageAdvice)
	}
	name := filepath.Join(InputName(input), filepath.FromSlash(in.Member))
	kind, err := s.Kinds.identify(&in.Trace)
	if err != nil {
		return nil, Blame(name, err)
	}
	j := New(name, kind, in, s)
	if damage != nil {
		j.Table.MarkPartial(fmt.Sprintf("%v; whatever followed in it is lost", damage))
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
