package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/term"

	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/formats/hprof"
	"emutrace/pipeline/internal/naming"
	"emutrace/pipeline/internal/shape"
	"emutrace/pipeline/internal/spool"
	"emutrace/pipeline/internal/words"
	"emutrace/qtrace"
	"emutrace/symbols"
)

// source is one trace of an opened input, with its symbols.
type source struct {
	archive.Trace
	name               string
	kind               *inputKind
	input              *archive.Input
	options            *Options
	library            *naming.Library
	table              *event.Table
	tally              shape.Tally // of the last stream
	hprof              *hprof.File // once it is read
	namesThreadsAtOnce bool        // the sink does not wait for the stream's end
	// mapped, if not nil, hears of each file that a process maps.
	mapped func(process int64, m symbols.Mapping)
}

// inputFiles lists the files that a trace consists of.
func inputFiles(input string) []string {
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

// inputName is what messages call an input.
func inputName(input string) string {
	if input == Stdio {
		return "stdin"
	}
	dir, _ := archive.RecordingOf(input)
	return filepath.Clean(dir)
}

func openInput(ctx context.Context, input string, o *Options) (in *archive.Input, err error) {
	config := archive.Config{
		IsTrace:    isTrace,
		ComesClose: func(name string, head []byte) bool { return kindOf(head) != nil || looksLikeTrace(name, head) },
		NewSpool:   func() (*os.File, error) { return spool.New(cmp.Or(o.SpoolDir, os.TempDir())) },
	}
	switch {
	case input != Stdio:
		in, err = archive.Open(ctx, input, config)
	case o.Stdin == nil && term.IsTerminal(int(os.Stdin.Fd())):
		return nil, &UsageError{"the input is - but stdin is a terminal"}
	default:
		in, err = archive.OpenPipe(ctx, cmp.Or(o.Stdin, io.Reader(os.Stdin)), config)
	}
	if pathErr, ok := err.(*os.PathError); ok && pathErr.Path == input { //nolint:errorlint // a wrapped one has its own wording
		err = pathErr.Err
	}
	return in, describe(inputName(input), err)
}

// openSource opens the one trace that a job is about.
func openSource(ctx context.Context, input string, o *Options, sharing naming.Sharing) (*source, error) {
	sharing.SpoolDir = o.SpoolDir
	library, err := naming.Open(ctx, o.sources(), sharing)
	if err != nil {
		return nil, err
	}
	in, err := openInput(ctx, input, o)
	if err != nil {
		library.Close()
		return nil, err
	}
	var s *source
	trace, err := pick(in, o.Member)
	if err = describe(inputName(input), err); err == nil {
		s, err = newSource(input, in, trace, library, o)
	}
	if err != nil {
		in.Close()
		library.Close()
	}
	return s, err
}

func (s *source) close() {
	s.input.Close()
	s.library.Close()
}

// watched returns a reader that reports its progress, and stops when ctx is done.
func (s *source) watched(ctx context.Context, r *archive.Reader) io.Reader {
	return watchedReader{r, func() error {
		s.options.progress(r.Progress())
		return ctx.Err()
	}}
}

type watchedReader struct {
	io.Reader
	tick func() error
}

func (w watchedReader) Read(p []byte) (int, error) {
	if err := w.tick(); err != nil {
		return 0, err
	}
	return w.Reader.Read(p)
}

// pick finds a member by its path, or by the end of that.
func pick(in *archive.Input, member string) (archive.Trace, error) {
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
		return archive.Trace{}, errNoTraceIn(in)
	case len(found) == 1:
		return found[0], nil
	case !in.IsArchive:
		return archive.Trace{}, &UsageError{"it is not an archive, so --member does not apply"}
	case len(found) == 0:
		for _, unread := range in.Unread {
			if strings.HasSuffix("/"+unread.Member, wanted) {
				return archive.Trace{}, fmt.Errorf("%s: %w", unread.Member, whyUnread(unread))
			}
		}
		return archive.Trace{}, fmt.Errorf("it holds no trace %q; %s", member, words.Suggest(member, names))
	}
	const listed = 50
	return archive.Trace{}, fmt.Errorf("it holds %s (%s); pick one with --member, or convert all with 'emutrace batch'",
		words.Count(len(names), "trace"), words.ListUpTo(listed, names))
}

func whyUnread(member archive.Unread) error {
	if member.Err != nil {
		return member.Err
	}
	if kindOf(member.Head) != nil {
		return errNotQuiteALog
	}
	return errForeign(member.Head)
}

func errNoTraceIn(in *archive.Input) error {
	switch {
	case in.Damage != nil:
		return fmt.Errorf("%w, before any trace", in.Damage)
	case len(in.Unread) > 0:
		return fmt.Errorf("the archive holds no trace that can be read; %s: %w", in.Unread[0].Member, whyUnread(in.Unread[0]))
	case in.IsArchive:
		return errors.New("the archive holds no trace")
	}
	return errors.New("the directory holds no qtrace.* files; 'emutrace batch' looks through the directories and archives in one")
}

func newSource(input string, in *archive.Input, trace archive.Trace, library *naming.Library, o *Options) (*source, error) {
	s := &source{
		Trace: trace, name: filepath.Join(inputName(input), filepath.FromSlash(trace.Member)),
		kind: &recordingKind, input: in, options: o, library: library, table: new(event.Table),
	}
	if in.Damage != nil && !o.Salvage {
		return nil, describe(inputName(input), s.offerSalvage(in.Damage))
	} else if in.Damage != nil {
		s.table.MarkPartial(fmt.Sprintf("%v; whatever followed in it is lost", in.Damage))
	}
	if trace.File == nil {
		return s, nil
	}
	if s.Head == nil {
		r, err := trace.File.Open()
		if err != nil {
			return nil, s.describe(err)
		}
		defer r.Close()
		s.Head = slices.Clone(r.Head())
	}
	if s.kind = kindOf(s.Head); s.kind == nil {
		return nil, s.describe(errForeign(s.Head))
	}
	return s, nil
}

func (s *source) describe(err error) error { return describe(s.name, err) }

func (s *source) offerSalvage(err error) error {
	if !s.options.Salvage && (callstack.IsDamage(err) || errors.Is(err, archive.ErrDamaged) && s.File == nil || diag.IsDamage(err)) {
		return fmt.Errorf("%w; --salvage converts what is there", err)
	}
	return err
}

// forgive makes a warning of the fault that has ended the reading of a file, if salvaging.
func (s *source) forgive(err error) error {
	if s.options.Salvage && diag.IsDamage(err) {
		s.table.WarnOfDamage(err.Error(), "what came before is used")
		return nil
	}
	return err
}

// open returns the content of a trace that is one file. When salvaging, content
// whose compression or archive is cut short just ends there.
func (s *source) open() (*archive.Reader, error) {
	r, err := s.File.Open()
	if err == nil && s.options.Salvage {
		r.EndAtCut(func(cut error) { s.table.WarnOfDamage(cut.Error(), "what came before is used") })
	}
	return r, err
}

// describe puts an input's name on an error that it caused.
func describe(name string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	if _, inStream := errors.AsType[*qtrace.StreamError](err); inStream {
		return fmt.Errorf("%s%c%w", name, filepath.Separator, err)
	}
	return fmt.Errorf("%s: %w", name, err)
}
