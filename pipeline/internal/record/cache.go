package record

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"emutrace/pipeline/internal/input/plugin"
)

// This file keeps the compiled plugin between runs. It is code that QEMU runs with the user's rights, so it is
// trusted only where nobody else can have put it. The file ends in the SHA-256 of the rest, which shows damage.

var errNotPrivate = errors.New("others can write to it")

// openCache returns the cache's directory, which it makes if need be. All use goes through the handle, so the
// directory that was checked cannot be swapped for another.
func openCache() (*os.Root, error) {
	base, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(base, "emutrace")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	cache, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	if info, err := cache.Stat("."); err != nil || !isPrivate(info) {
		return nil, errors.Join(errNotPrivate, err, cache.Close())
	}
	return cache, nil
}

func cacheName() string {
	key := sha256.New()
	fmt.Fprintf(key, "%s %s %q", runtime.GOOS, runtime.GOARCH, plugin.CompilerFlags)
	sources, _ := fs.Glob(plugin.Sources, "*/*") // the pattern is sound, and the files are embedded
	for _, name := range sources {
		content, _ := plugin.Sources.ReadFile(name)
		fmt.Fprintf(key, " %s %q", name, content)
	}
	return fmt.Sprintf("plugin-%x.so", key.Sum(nil)[:16])
}

// cachedPlugin returns nil if the cache has no sound copy.
func cachedPlugin() []byte {
	cache, err := openCache()
	if err != nil {
		return nil
	}
	defer cache.Close()
	name := cacheName()
	if info, err := cache.Lstat(name); err != nil || !info.Mode().IsRegular() || !isPrivate(info) {
		return nil
	}
	content, err := cache.ReadFile(name)
	if err != nil || len(content) < sha256.Size {
		return nil
	}
	library, stored := content[:len(content)-sha256.Size], content[len(content)-sha256.Size:]
	if sha256.Sum256(library) != [sha256.Size]byte(stored) {
		return nil
	}
	return library
}

// cachePlugin replaces the file in one step, as another run may be reading or writing it.
func cachePlugin(library []byte) error {
	cache, err := openCache()
	if err != nil {
		return err
	}
	defer cache.Close()
	draft := ".draft-" + rand.Text()
	defer func() { _ = cache.Remove(draft) }() // it has usually been renamed
	sum := sha256.Sum256(library)
	if err := cache.WriteFile(draft, slices.Concat(library, sum[:]), 0o600); err != nil {
		return err
	}
	return cache.Rename(draft, cacheName())
}
