package hprof

// This file is the source for Java's hprof files, binary and text. Their CPU samples
// become a stream whose unit is a sample. Only the binary format can be renamed.

import (
	"context"
	"io"

	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/words"
	"emutrace/symbols/proguard"
)

// Kind is a binary hprof file.
var Kind = input.Kind{
	Name:      "hprof",
	Recognize: Recognize,
	Sampled:   true,
	Open:      func(in *input.Input) input.Source { return binaryFile{&samples{Input: in, parse: Read}} },
}

// TextKind is an hprof file in the text format.
var TextKind = input.Kind{
	Name:      "hprof-text",
	Recognize: RecognizeText,
	IsText:    true,
	Sampled:   true,
	Open:      func(in *input.Input) input.Source { return &samples{Input: in, parse: ReadText} },
}

// samples is a file of either format.
type samples struct {
	*input.Input
	parse func(io.Reader) (*File, error)
	file  *File // once it is read
}

// load reads the file once, however often it is asked for.
func (s *samples) load(ctx context.Context) (*File, error) {
	if s.file != nil {
		return s.file, nil
	}
	r, err := s.OpenUpToCut(ctx)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	file, err := s.parse(r)
	if file == nil || s.Forgive(err) != nil {
		return nil, err
	}
	s.file = file
	s.Table.Outcome.Restore(file.Ending...)
	if file.Unparsed > 0 {
		s.Table.Warn(words.Count(file.Unparsed, "part") + " of the heap could be read only up to an unknown tag")
	}
	return file, nil
}

// mapping returns the mapping for the loaded file, or nil if there is none to apply.
func (s *samples) mapping(force bool) *proguard.Mapping {
	if s.file.Renamed && !force && s.Library.Mapping() != nil {
		s.Table.Warn("a mapping has been applied to it before, so this one is not; 'emutrace resym --force' applies it")
		return nil
	}
	if mapping := s.Library.Mapping(); mapping != nil {
		s.Library.JudgeMappingBy(s.file.Fit(mapping), force, s.Table)
	}
	return s.Library.Mapping()
}

func (s *samples) Read(ctx context.Context, sink event.Sink) error {
	file, err := s.load(ctx)
	if err != nil {
		return err
	}
	rename := func(*event.Method) {}
	if s.mapping(false) != nil || !file.Renamed {
		rename = s.Library.Deobfuscate
	}
	defer s.Library.WarnOfTrouble(s.Table)
	return file.Spell(s.Table, sink, rename)
}

// binaryFile adds what takes a second pass over the file's records.
type binaryFile struct{ *samples }

// Dump returns the parsed file, and leaves the input ready to be opened again.
func (b binaryFile) Dump(ctx context.Context) (*File, error) {
	if err := b.Keep(); err != nil {
		return nil, err
	}
	return b.load(ctx)
}

func (b binaryFile) Rename(ctx context.Context, force bool, named func(string, string, bool)) (input.Renaming, error) {
	file, err := b.Dump(ctx)
	if err != nil {
		return input.Renaming{}, err
	}
	if b.Library.Mapping() == nil {
		b.Table.Warn("only --mapping can rename an hprof file")
	}
	renamed := file.Rename(b.mapping(force), Listener{
		Named:     func(before, after string) { named(before, after, false) },
		Ambiguous: b.Library.NoteAmbiguity,
	})
	b.Library.WarnOfTrouble(b.Table)
	write := func(out io.Writer, in *archive.File) error {
		r, err := in.Open()
		if err != nil {
			return err
		}
		defer r.Close()
		return renamed.Write(out, r)
	}
	return input.Renaming{Changed: renamed.Changed(), Counted: "names", Write: write}, nil
}
