package job

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/input"
	"emutrace/symbols/text"
)

// Kinds is the table of all that can be read from a stored input.
type Kinds struct {
	Folder *input.Kind   // of a trace that is several streams
	Files  []*input.Kind // the first that recognises a file has it
}

// Of returns the kind of the file that starts with head, or nil.
func (k Kinds) Of(head []byte) *input.Kind {
	kind, _ := k.recognize(head)
	return kind
}

// recognize also returns the start in the form in which the kind has looked at it.
func (k Kinds) recognize(head []byte) (*input.Kind, []byte) {
	asText := sync.OnceValue(func() []byte { return text.Start(head) })
	for _, kind := range k.Files {
		start := head
		if kind.IsText {
			start = asText()
		}
		if kind.Recognize(start) {
			return kind, start
		}
	}
	return nil, nil
}

// Identify returns a trace's kind, and fills in its Head.
func (k Kinds) Identify(trace *archive.Trace) (*input.Kind, error) {
	if trace.File == nil {
		return k.Folder, nil
	}
	if trace.Head == nil {
		r, err := trace.File.Open()
		if err != nil {
			return nil, err
		}
		defer r.Close()
		trace.Head = slices.Clone(r.Head())
	}
	if kind := k.Of(trace.Head); kind != nil {
		return kind, nil
	}
	return nil, errForeign(trace.Head)
}

// IsTrace picks traces out of the files in directories and archives.
func (k Kinds) IsTrace(head []byte) bool {
	kind, start := k.recognize(head)
	return kind != nil && (kind.IsSure == nil || kind.IsSure(start))
}

// ComesClose reports whether a user would take a file for a trace, whether or not it is one.
func (k Kinds) ComesClose(name string, head []byte) bool {
	return k.Of(head) != nil || looksLikeTrace(name, head)
}

// WhyUnread says why a file that comes close is not read.
func (k Kinds) WhyUnread(member archive.Unread) error {
	if member.Err != nil {
		return member.Err
	}
	if k.Of(member.Head) != nil {
		return errors.New("it is not quite an event log; 'emutrace convert' says why")
	}
	return errForeign(member.Head)
}

// NoTraceIn is the error for a container that holds no trace.
func (k Kinds) NoTraceIn(in *archive.Input) error {
	switch {
	case in.Damage != nil:
		return fmt.Errorf("%w, before any trace", in.Damage)
	case len(in.Unread) > 0:
		first := in.Unread[0]
		return fmt.Errorf("the archive holds no trace that can be read; %s: %w", first.Member, k.WhyUnread(first))
	case in.IsArchive:
		return errors.New("the archive holds no trace")
	}
	return errors.New("the directory holds no qtrace.* files; " +
		"'emutrace batch' looks through the directories and archives in one")
}
