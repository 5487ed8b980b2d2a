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

// Output is a file to be written whole or not at all. The content goes to a draft
// beside it, which is synced and then renamed. A device or a pipe, which cannot be
// replaced, is written directly.
type Output struct {
	Path string
	// CopyOf, if not nil, is the file whose permissions the output takes.
	CopyOf fs.FileInfo
	// InPlace keeps the owner and the extended attributes of the file that is replaced.
	InPlace bool
	// Approve, if not nil, is given the path of the finished draft. Its error leaves the target as it was.
	Approve func(draft string) error
}

// Write makes the output hold what write writes, or leaves it as it was.
func (o Output) Write(ctx context.Context, write func(io.Writer) error) error {
	if IsStream(o.Path) {
		return describe(o.Path, writeStream(ctx, o.Path, write))
	}
	target := o.Path
	if resolved, err := filepath.EvalSymlinks(o.Path); err == nil {
		target = resolved
	}
	draft, err := o.newDraft(target)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", o.Path, Cause(err))
	}
	err = fill(ctx, draft, write)
	if err == nil && o.Approve != nil {
		err = o.Approve(draft.Name())
	}
	if err == nil {
		err = os.Rename(draft.Name(), target)
	}
	if err != nil {
		_ = os.Remove(draft.Name())
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == draft.Name() {
		pathErr.Path = o.Path
	}
	return describe(o.Path, err)
}

// newDraft sets the permissions before any content is written, so a private file is never readable by others.
func (o Output) newDraft(target string) (*os.File, error) {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	name := draftPrefix(target) + rand.Text()[:draftSuffixBytes]
	old, _ := os.Stat(target) // it may not exist
	if old == nil && o.CopyOf == nil {
		return os.OpenFile(name, flags, 0o666)
	}
	draft, err := os.OpenFile(name, flags, 0o600)
	if err != nil {
		return nil, err
	}
	if o.InPlace && old != nil {
		if err := copyOwnership(draft, target, old); err != nil {
			return nil, cmp.Or(err, draft.Close(), os.Remove(name))
		}
	}
	_ = draft.Chmod(o.mode(old)) // some file systems have no modes
	return draft, nil
}

// mode is never more open than the file that is copied, nor than the one that is replaced.
func (o Output) mode(old fs.FileInfo) fs.FileMode {
	// The owner can write a copy even of a read-only file, or it could not be made a second time.
	const ownerWrites = 0o200
	switch {
	case o.InPlace && old != nil:
		return old.Mode()
	case o.CopyOf == nil:
		return old.Mode().Perm()
	case old == nil:
		return o.CopyOf.Mode().Perm() | ownerWrites
	}
	return o.CopyOf.Mode().Perm()&old.Mode().Perm() | ownerWrites
}

// fill writes, syncs and closes a draft.
func fill(ctx context.Context, draft *os.File, write func(io.Writer) error) error {
	// Closing the draft is what interrupts a long copy.
	stop := context.AfterFunc(ctx, func() { _ = draft.Close() })
	stopWriteback := writeBehind(draft)
	err := write(draft)
	stopWriteback()
	if err == nil {
		err = draft.Sync()
	}
	stop()
	return cmp.Or(ctx.Err(), err, draft.Close())
}

// describe rewords an error of the output itself; others come from its source.
func describe(path string, err error) error {
	pathErr, isPathErr := errors.AsType[*fs.PathError](err)
	if _, isLinkErr := errors.AsType[*os.LinkError](err); isLinkErr || isPathErr && pathErr.Path == path {
		return fmt.Errorf("cannot write %s: %w", path, Cause(err))
	}
	return err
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

// Remove deletes the drafts of one output. Others may belong to a running process.
func (d Drafts) Remove(output string) {
	for _, draft := range d[draftPrefix(output)] {
		_ = os.Remove(draft) // a draft that stays does not harm the output
	}
}

// CheckWritable fails now, before a long job, if [Output.Write] would surely fail after it.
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
