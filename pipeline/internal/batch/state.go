package batch

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"emutrace/pipeline/internal/spool"
)

const (
	stateDir     = ".emutrace"
	stateVersion = 1
)

// State is what earlier runs made of one item. Each item has a file of its
// own, so shards never write the same one. docs/formats.md describes it.
type State struct {
	Version int    `json:"version"`
	Input   string `json:"input"`
	// Source, Home and Checksum tell the input from one of the same name on another shelf.
	// State from the first release has none of them.
	Source   string `json:"source,omitempty"`
	Home     string `json:"home,omitempty"`
	Checksum string `json:"checksum,omitempty"`
	Stamp    string `json:"stamp"`
	Settings string `json:"settings"`
	// Complete means that Outputs covers every trace in the input.
	Complete bool     `json:"complete"`
	Outputs  []Output `json:"outputs"`
	// Outdated is the other files that were written for this input, and so may be replaced.
	Outdated []Output `json:"outdated,omitempty"`
	// Skipped says why members that look like traces were not converted.
	Skipped map[string]string `json:"skipped,omitempty"`

	file string // that it was read from, if it was
}

// Output is one converted trace.
type Output struct {
	Member   string `json:"member"`
	Path     string `json:"path"` // relative to the output directory, with slashes
	Stamp    string `json:"stamp"`
	Checksum string `json:"checksum,omitempty"`
	// Symbols has the digest of every path that its names depend on.
	Symbols map[string]string `json:"symbols"`
	Summary json.RawMessage   `json:"summary"`
}

// Ledger keeps the state of one output directory.
type Ledger struct {
	Dir      string
	Settings string // the flags that outputs depend on
	// Inputs is the files that must never be replaced or removed.
	Inputs *spool.FileSet
	// Pipes holds the content of the symbol files that came through a pipe.
	Pipes map[string]io.Reader

	bySource map[string]*State
	byInput  map[string][]*State
	digests  sync.Map // from a path to a func() string
}

// Read reads the state of all earlier runs. A file that cannot be read is left out.
func (l *Ledger) Read() {
	l.bySource = map[string]*State{}
	l.byInput = map[string][]*State{}
	entries, _ := os.ReadDir(filepath.Join(l.Dir, stateDir)) // there is none before the first run
	for _, entry := range entries {
		state := &State{file: filepath.Join(l.Dir, stateDir, entry.Name())}
		if filepath.Ext(entry.Name()) != ".json" || !entry.Type().IsRegular() {
			continue
		}
		content, err := os.ReadFile(state.file)
		if err != nil || json.Unmarshal(content, state) != nil || state.Version != stateVersion {
			continue
		}
		l.bySource[state.Source] = state
		l.byInput[state.Input] = append(l.byInput[state.Input], state)
	}
}

// StatePath returns the file that an item's state is saved in.
func (l *Ledger) StatePath(item *Item) string {
	sum := sha256.Sum256([]byte(item.source))
	return filepath.Join(l.Dir, stateDir, fmt.Sprintf("%x.json", sum[:12]))
}

// OutputPath returns where an output is.
func (l *Ledger) OutputPath(output Output) string {
	return filepath.Join(l.Dir, filepath.FromSlash(output.Path))
}

// earlier returns the state that was saved for an item, or nil.
func (l *Ledger) earlier(item *Item) *State {
	if state := l.bySource[item.source]; state != nil {
		return state
	}
	var ofFirstRelease *State
	for _, state := range l.byInput[item.Relative] {
		switch {
		case state.Source != "" && state.movedTo(item):
			return state
		case state.Source != "":
		case ofFirstRelease == nil || state.Stamp == item.Stamp:
			ofFirstRelease = state
		}
	}
	return ofFirstRelease
}

// movedTo reports whether the state's input is now the item, rather than a namesake on another shelf.
func (s *State) movedTo(item *Item) bool {
	if s.Home != "" && s.Home == item.home() {
		return true
	}
	_, err := os.Stat(s.Source)
	isGone := err != nil
	return isGone && s.Checksum != "" && s.Checksum == item.checksum()
}

// Load returns an item's state, in which Outputs has only what is up to date. If force is set, nothing is.
func (l *Ledger) Load(item *Item, force bool) State {
	state := State{
		Version: stateVersion, Input: item.Relative, Source: item.source, Home: item.home(), Stamp: item.Stamp,
		Settings: strings.ReplaceAll(l.Settings, "{dir}", item.Dir()),
	}
	old := l.earlier(item)
	if old == nil {
		return state
	}
	unchanged := !force && old.Stamp == state.Stamp && old.Settings == state.Settings
	if unchanged {
		state.Checksum = old.Checksum
		state.Skipped = old.Skipped
	}
	state.file = old.file
	state.Outdated = slices.Clone(old.Outdated)
	for _, output := range old.Outputs {
		if unchanged && item.names(output) && l.isCurrent(output) {
			state.Outputs = append(state.Outputs, output)
		} else {
			state.Outdated = append(state.Outdated, output)
		}
	}
	state.Complete = unchanged && old.Complete && len(state.Outputs) == len(old.Outputs)
	return state
}

// IsSaved is false for state that is new, or that was found under an input's former place.
func (l *Ledger) IsSaved(item *Item, state *State) bool { return state.file == l.StatePath(item) }

func (l *Ledger) isCurrent(output Output) bool {
	for path, digest := range output.Symbols {
		if l.Digest(path) != digest {
			return false
		}
	}
	return Stamp(l.OutputPath(output)) == output.Stamp
}

// IsAsWritten reports whether an output's file is still the one that a batch wrote,
// and not one that someone has changed or put in its place.
func (l *Ledger) IsAsWritten(output Output) bool {
	path := l.OutputPath(output)
	stamp := Stamp(path)
	size, _, _ := strings.Cut(output.Stamp, "@")
	switch {
	case !filepath.IsLocal(filepath.FromSlash(output.Path)) || !strings.HasPrefix(stamp, size+"@"):
		return false
	case stamp == output.Stamp:
		return true
	}
	// A copy of the directory has other times. The first release kept no checksum.
	return output.Checksum == "" || output.Checksum == Checksum(path)
}

// RemoveRenamed removes the files of the traces that now have an output of another name,
// and forgets those that were replaced. An output whose trace is gone stays.
func (l *Ledger) RemoveRenamed(state *State) {
	converted := map[string]bool{}
	var current spool.FileSet
	for _, output := range state.Outputs {
		converted[output.Member] = true
		current.Add(l.OutputPath(output))
	}
	state.Outdated = slices.DeleteFunc(state.Outdated, func(old Output) bool {
		path := l.OutputPath(old)
		if current.Has(path) || !l.IsAsWritten(old) {
			return true
		}
		return converted[old.Member] && !l.Inputs.Has(path) && os.Remove(path) == nil
	})
}

// Save replaces an item's state.
func (l *Ledger) Save(ctx context.Context, item *Item, state *State) error {
	if err := os.MkdirAll(filepath.Join(l.Dir, stateDir), 0o777); err != nil {
		return err
	}
	if state.Checksum == "" {
		state.Checksum = item.checksum()
	}
	former := state.file
	if err := state.write(ctx, l.StatePath(item)); err != nil {
		return err
	}
	if former != "" && former != state.file {
		_ = os.Remove(former) // the new file is found first
	}
	return nil
}

func (s *State) write(ctx context.Context, file string) error {
	err := spool.Output{Path: file}.Write(ctx, func(w io.Writer) error { return json.NewEncoder(w).Encode(s) })
	if err == nil {
		s.file = file
	}
	return err
}
