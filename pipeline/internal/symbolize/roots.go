package symbolize

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/spool"
)

// unpackedRoot is an archive of symbols, in a temporary directory for as long as a library uses it.
type unpackedRoot struct {
	archive string
	users   int
	unpack  sync.Once
	dir     string
	err     error
}

// useRoot unpacks an archive, unless another library has. Each call needs one of releaseRoot.
func (u *Unpacker) useRoot(path string) *unpackedRoot {
	u.mu.Lock()
	if u.roots[path] == nil {
		u.roots[path] = &unpackedRoot{archive: path}
	}
	root := u.roots[path]
	root.users++
	u.mu.Unlock()
	root.unpack.Do(func() {
		root.dir, root.err = os.MkdirTemp(u.spoolDir, ".emutrace-symbols-")
		if root.err == nil {
			root.err = archive.Extract(u.ctx, path, root.dir)
		}
	})
	return root
}

func (u *Unpacker) releaseRoot(root *unpackedRoot) {
	u.mu.Lock()
	defer u.mu.Unlock()
	root.users--
	if root.users == 0 {
		delete(u.roots, root.archive)
		_ = os.RemoveAll(root.dir) // it is temporary
	}
}

// openRoots checks the roots, and puts a directory in the place of each that is an archive.
func (l *Library) openRoots() error {
	l.sources.Roots = slices.Clone(l.sources.Roots)
	for i, path := range l.sources.Roots {
		info, err := os.Stat(path)
		if err != nil {
			return fmt.Errorf("%s: no such directory or archive; a root is laid out like the guest's own", path)
		}
		if info.IsDir() {
			continue
		}
		l.consult(path)
		root := l.sharing.Unpacker.useRoot(path)
		l.unpacked = append(l.unpacked, root)
		if root.err != nil {
			return fmt.Errorf("%s: %w", path, spool.Cause(root.err))
		}
		l.sources.Roots[i] = guestRootIn(root.dir)
	}
	return nil
}

// topDirectories are those that a guest has in its root.
var topDirectories = strings.Fields(".build-id apex bin boot data etc home lib lib32 lib64 odm opt product root " +
	"sbin system system_ext tmp usr var vendor")

// guestRootIn passes over the folders that an archive has around a root, as after 'tar -c out/symbols'.
func guestRootIn(dir string) string {
	entries, _ := os.ReadDir(dir) // it has just been written
	if len(entries) != 1 || !entries[0].IsDir() || slices.Contains(topDirectories, entries[0].Name()) {
		return dir
	}
	return guestRootIn(filepath.Join(dir, entries[0].Name()))
}

// asNamed puts each archive's name in the place of its temporary directory, in a path or a message.
func (l *Library) asNamed(text string) string {
	for _, root := range l.unpacked {
		text = strings.ReplaceAll(text, root.dir, root.archive)
	}
	return text
}
