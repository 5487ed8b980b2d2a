package shelf

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"emutrace/pipeline/internal/spool"
)

const (
	stateDir     = ".emutrace"
	stateVersion = 1
)

// State is what an earlier run made of one item. Each item has a file of its
// own, so shards never write the same one. docs/formats.md describes it.
type State struct {
	Version  int    `json:"version"`
	Input    string `json:"input"`
	Stamp    string `json:"stamp"`
	Settings string `json:"settings"`
	// Complete means that Outputs covers every trace in the input.
	Complete bool     `json:"complete"`
	Outputs  []Output `json:"outputs"`
}

// Output is one converted trace.
type Output struct {
	Member string `json:"member"`
	Path   string `json:"path"` // relative to the output directory, with slashes
	Stamp  string `json:"stamp"`
	// Symbols has the digest of every path that its names depend on.
	Symbols map[string]string `json:"symbols"`
	Summary json.RawMessage   `json:"summary"`
}

// Ledger keeps the state of one output directory.
type Ledger struct {
	Dir      string
	Settings string // the flags that outputs depend on

	digests sync.Map // from a path to a func() string
}

// StatePath returns the file that holds an item's state.
func (l *Ledger) StatePath(item *Item) string {
	sum := sha256.Sum256([]byte(item.Stem))
	return filepath.Join(l.Dir, stateDir, fmt.Sprintf("%x.json", sum[:12]))
}

// NewState returns the state of an item that has no outputs yet.
func (l *Ledger) NewState(item *Item) State {
	settings := strings.ReplaceAll(l.Settings, "{dir}", item.Dir())
	return State{Version: stateVersion, Input: item.Relative, Stamp: item.Stamp, Settings: settings}
}

// Load returns an item's state, with only the outputs that are up to date. State
// that cannot be read costs only a new conversion.
func (l *Ledger) Load(item *Item) State {
	var old State
	fresh := l.NewState(item)
	content, err := os.ReadFile(l.StatePath(item))
	if err != nil || json.Unmarshal(content, &old) != nil || old.Version != stateVersion || old.Stamp != item.Stamp || old.Settings != fresh.Settings {
		return fresh
	}
	for _, output := range old.Outputs {
		if l.isCurrent(output) {
			fresh.Outputs = append(fresh.Outputs, output)
		}
	}
	fresh.Complete = old.Complete && len(fresh.Outputs) == len(old.Outputs)
	return fresh
}

func (l *Ledger) isCurrent(output Output) bool {
	for path, digest := range output.Symbols {
		if l.Digest(path) != digest {
			return false
		}
	}
	return Stamp(filepath.Join(l.Dir, filepath.FromSlash(output.Path))) == output.Stamp
}

// Save replaces an item's state.
func (l *Ledger) Save(ctx context.Context, item *Item, state State) error {
	if err := os.MkdirAll(filepath.Join(l.Dir, stateDir), 0o777); err != nil {
		return err
	}
	return spool.WriteFile(ctx, l.StatePath(item), func(w io.Writer) error { return json.NewEncoder(w).Encode(state) })
}

// Stamp returns a file's size and time of change, or "" if it is missing.
func Stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%d@%d", info.Size(), info.ModTime().UnixNano())
}

// Digest returns a hash of a file's content or a directory's names as this run
// first saw them, or "" if there is neither. Symbols go by content, because
// reproducible builds give every file the same time.
func (l *Ledger) Digest(path string) string {
	digest, _ := l.digests.LoadOrStore(path, sync.OnceValue(func() string { return digestOf(path) }))
	return digest.(func() string)()
}

func digestOf(path string) string {
	if _, err := os.Stat(path); err != nil || spool.IsStream(path) {
		return ""
	}
	sum := sha256.New()
	if entries, err := os.ReadDir(path); err == nil {
		for _, entry := range entries {
			fmt.Fprintln(sum, entry.Name())
		}
	} else if file, err := os.Open(path); err == nil {
		defer file.Close()
		_, _ = io.Copy(sum, file) // what cannot be read gives no names either
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:16])
}
