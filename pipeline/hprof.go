package pipeline

import (
	"context"
	"fmt"
	"io"

	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/formats/hprof"
	"emutrace/pipeline/internal/words"
	"emutrace/symbols/proguard"
)

var (
	hprofKind     = inputKind{name: "hprof", recognize: hprof.Recognize, sampled: true, read: readHprof, inspect: inspectHprof, resym: resymHprof}
	hprofTextKind = inputKind{name: "hprof-text", recognize: hprof.RecognizeText, sampled: true, read: readHprof, inspect: inspectHprof}
)

// hprofFile reads the source once, however often it is asked for.
func (s *source) hprofFile(ctx context.Context) (*hprof.File, error) {
	if s.hprof != nil {
		return s.hprof, nil
	}
	r, err := s.open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	read := hprof.ReadText
	if hprof.Recognize(s.Head) {
		read = hprof.Read
	}
	file, err := read(s.watched(ctx, r))
	if file == nil || s.forgive(err) != nil {
		return nil, err
	}
	s.hprof = file
	if file.Partial != "" {
		s.table.MarkPartial(file.Partial)
	}
	if file.Unparsed > 0 {
		s.table.Warn(fmt.Sprintf("%s of the heap could be read only up to an unknown tag", words.Count(file.Unparsed, "part")))
	}
	return file, nil
}

// mappingFor returns the mapping, or nil if there is none to apply.
func (s *source) mappingFor(file *hprof.File, force bool) *proguard.Mapping {
	if file.Renamed && !force && s.library.Mapping() != nil {
		s.table.Warn("a mapping has been applied to it before, so this one is not; 'emutrace resym --force' applies it")
		return nil
	}
	return s.library.Mapping()
}

func readHprof(ctx context.Context, s *source, sink event.Sink) error {
	file, err := s.hprofFile(ctx)
	if err != nil {
		return err
	}
	rename := func(*event.Method) {}
	if s.mappingFor(file, false) != nil {
		rename = s.library.Deobfuscate
	}
	defer s.library.WarnOfTrouble(s.table)
	return file.Spell(s.table, sink, rename)
}

func resymHprof(ctx context.Context, s *source, force bool) (renaming, error) {
	if err := s.input.Keep(s.File); err != nil {
		return renaming{}, err
	}
	file, err := s.hprofFile(ctx)
	if err != nil {
		return renaming{}, err
	}
	if s.library.Mapping() == nil {
		s.table.Warn("only --mapping can rename an hprof file")
	}
	result := renaming{summary: ResymSummary{Counted: "names"}}
	renamed := file.Rename(s.mappingFor(file, force), hprof.Listener{
		Named:     func(before, after string) { result.summary.count(before, after, false) },
		Ambiguous: s.library.NoteAmbiguity,
	})
	s.library.WarnOfTrouble(s.table)
	result.changed = renamed.Changed()
	result.write = func(out io.Writer, in *archive.File) error {
		r, err := in.Open()
		if err != nil {
			return err
		}
		defer r.Close()
		return renamed.Write(out, r)
	}
	return result, nil
}
