package spool

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// WriteFile makes path hold what write writes, whole, or leaves it as it was.
// The content goes to a draft beside it, which is synced and then renamed. A
// device or a pipe, which cannot be replaced, is written directly.
func WriteFile(ctx context.Context, path string, write func(io.Writer) error) error {
	if IsStream(path) {
		return describe(path, writeStream(path, write))
	}
	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		target = resolved
	}
	draft, err := os.OpenFile(draftPrefix(target)+rand.Text()[:draftSuffixBytes], os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, Cause(err))
	}
	if old, statErr := os.Stat(target); statErr == nil {
		_ = draft.Chmod(old.Mode().Perm()) // some file systems have no modes
	}
	// Closing the draft is what interrupts a long copy.
	stop := context.AfterFunc(ctx, func() { _ = draft.Close() })
	stopWriteback := writeBehind(draft)
	err = write(draft)
	if stopWriteback(); err == nil {
		err = draft.Sync()
	}
	stop()
	if err = cmp.Or(ctx.Err(), err, draft.Close()); err == nil {
		err = os.Rename(draft.Name(), target)
	}
	if err != nil {
		_ = os.Remove(draft.Name())
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == draft.Name() {
		pathErr.Path = path
	}
	return describe(path, err)
}

// describe rewords an error of the output itself; others come from its source.
func describe(path string, err error) error {
	pathErr, isPathErr := errors.AsType[*fs.PathError](err)
	if _, isLinkErr := errors.AsType[*os.LinkError](err); isLinkErr || isPathErr && pathErr.Path == path {
		return fmt.Errorf("cannot write %s: %w", path, Cause(err))
	}
	return err
}

// IsStream reports whether path is a device or a pipe.
func IsStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

func writeStream(path string, write func(io.Writer) error) error {
	stream, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return cmp.Or(write(stream), stream.Close())
}

// draftPrefix is short however long the target's name, yet tells whose draft it is.
func draftPrefix(target string) string {
	sum := sha256.Sum256([]byte(filepath.Base(target)))
	return filepath.Join(filepath.Dir(target), fmt.Sprintf("%s%x-", draftMark, sum[:8]))
}

const (
	draftMark        = ".emutrace-draft-"
	draftSuffixBytes = 8
)

// IsDraft reports whether a path is that of an unfinished output.
func IsDraft(path string) bool { return strings.HasPrefix(filepath.Base(path), draftMark) }

// Drafts is the unfinished outputs that killed processes have left in a tree.
type Drafts map[string][]string

// FindDrafts looks through a tree, which need not exist.
func FindDrafts(dir string) Drafts {
	drafts := Drafts{}
	_ = filepath.WalkDir(dir+string(filepath.Separator), func(path string, _ fs.DirEntry, _ error) error {
		if IsDraft(path) {
			prefix := path[:len(path)-draftSuffixBytes]
			drafts[prefix] = append(drafts[prefix], path)
		}
		return nil
	})
	return drafts
}

// Remove deletes the drafts of one output. Others may belong to a living process.
func (d Drafts) Remove(output string) {
	for _, draft := range d[draftPrefix(output)] {
		_ = os.Remove(draft) // the output matters more than its debris
	}
}

// CheckWritable fails now, before a long job, if [WriteFile] would surely fail after it.
func CheckWritable(path string) error {
	info, err := os.Stat(path)
	switch {
	case IsStream(path):
		return nil
	case err == nil && info.IsDir():
		return fmt.Errorf("cannot write %s: it is a directory", path)
	case err == nil && info.Mode().Perm()&0o222 == 0:
		return fmt.Errorf("cannot write %s: it is read-only", path)
	}
	probe, err := createUnlinked(filepath.Dir(path))
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, Cause(err))
	}
	return probe.Close()
}
