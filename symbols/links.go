package symbols

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// maxLinks is Linux's own limit on the symbolic links in one path.
const maxLinks = 40

// resolve follows the symbolic links in a guest path as the guest would: an absolute one starts again at the
// root, and ".." stops there. A directory that the root lacks counts as a plain one.
func (r *Roots) resolve(root *os.Root, guestPath string) (string, error) {
	resolved := "/"
	rest := guestPath
	for links := 0; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := path.Join(resolved, part)
		target, err := root.Readlink(relative(next))
		if err != nil { // it is no link
			resolved = next
			continue
		}
		links++
		if links > maxLinks {
			return "", fmt.Errorf("%s: its symbolic links form a loop", filepath.Join(root.Name(), relative(guestPath)))
		}
		target = filepath.ToSlash(target)
		if path.IsAbs(target) {
			resolved = "/"
		}
		rest = target + "/" + rest
	}
	if relative(resolved) != relative(guestPath) {
		r.consult(filepath.Join(root.Name(), relative(resolved)))
	}
	return resolved, nil
}

// realPath returns where a guest path leads in one root, or the path itself if it leads nowhere.
func (r *Roots) realPath(dir, guestPath string) string {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return guestPath
	}
	defer root.Close()
	resolved, err := r.resolve(root, guestPath)
	if err != nil {
		return guestPath
	}
	return resolved
}
