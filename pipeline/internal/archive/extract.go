package archive

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/zip"

	"emutrace/pipeline/internal/diag"
)

// ErrNoArchive is the error of [Extract] for a file that is none of those.
var ErrNoArchive = errors.New("it is neither a directory nor a tar, zip or cpio archive")

// Extract unpacks a tar or zip archive, or an initrd, into a directory that is empty and private. No member gets
// outside it.
func Extract(ctx context.Context, name, dir string) error {
	file := OnDisk(ctx, name)
	r, err := file.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	e := &extraction{
		ctx: ctx, root: root, symlinks: map[string]string{},
		limit: min(maxSpoolBytes, freeSpoolBytes+maxExpansion*file.Size),
	}
	switch {
	case isTar(r.Head()):
		err = e.tar(r)
	case isInitrd(r.Head()):
		err = e.initrd(r)
	case isZip(r.Head()) && r.Compression == "" && !isSpecial(name):
		err = e.zip(name)
	default:
		return ErrNoArchive
	}
	if err != nil {
		return err
	}
	return e.makeSymlinks()
}

type extraction struct {
	ctx            context.Context
	root           *os.Root
	members        int
	written, limit int64
	// symlinks are made last, so that no member is written through one.
	symlinks map[string]string
}

func (e *extraction) tar(r io.Reader) error {
	members := tar.NewReader(r)
	for {
		h, err := members.Next()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is no proper end
			return nil
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return describeDamage("tar archive", err)
		}
		name := memberPath("", h.Name)
		err = e.count()
		switch {
		case err != nil:
		case h.Typeflag == tar.TypeSymlink:
			e.symlinks[name] = h.Linkname
		case h.Typeflag == tar.TypeLink:
			err = e.link(memberPath("", h.Linkname), name)
		case h.Typeflag == tar.TypeReg || h.Typeflag == tar.TypeGNUSparse:
			err = e.write(name, &stickyReader{in: members, what: "tar archive"}, h.ModTime)
		}
		if err != nil {
			return err
		}
	}
}

func (e *extraction) zip(name string) error {
	members, err := zip.OpenReader(name)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return describeDamage("zip archive", err)
	}
	defer members.Close()
	for _, f := range members.File {
		if err := e.zipMember(f); err != nil {
			return err
		}
	}
	return nil
}

func (e *extraction) zipMember(f *zip.File) error {
	if err := e.count(); err != nil || f.Mode().IsDir() {
		return err
	}
	content, err := openZipMember(f)
	if err != nil {
		return err
	}
	defer content.Close()
	if f.Mode()&fs.ModeSymlink == 0 {
		return e.write(memberPath("", f.Name), content, f.Modified)
	}
	target, err := io.ReadAll(io.LimitReader(content, longestPath))
	e.symlinks[memberPath("", f.Name)] = string(target)
	return err
}

func (e *extraction) count() error {
	e.members++
	if e.members > maxMembers {
		return errMemberCount
	}
	return e.ctx.Err()
}

// write keeps a member's time, by which sources that have changed since the build are told.
func (e *extraction) write(name string, content io.Reader, modified time.Time) error {
	if slices.ContainsFunc(strings.Split(name, "/"), IsLitter) {
		return nil
	}
	if err := e.root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := e.root.Create(name)
	if err != nil {
		return err
	}
	size, err := io.Copy(file, io.LimitReader(content, e.limit-e.written+1))
	e.written += size
	if e.written > e.limit {
		err = diag.OverLimit("its decompressed size is too large", e.limit, "bytes for this input",
			"unpack it with tar or unzip first")
	}
	return cmp.Or(err, file.Close(), e.root.Chtimes(name, modified, modified))
}

func (e *extraction) link(target, name string) error {
	if symlinked, isSymlink := e.symlinks[target]; isSymlink {
		e.symlinks[name] = symlinked
		return nil
	}
	if err := e.root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	return unlessTaken(e.root.Link(target, name))
}

func (e *extraction) makeSymlinks() error {
	for _, name := range slices.Sorted(maps.Keys(e.symlinks)) {
		if err := e.root.MkdirAll(path.Dir(name), 0o700); err != nil {
			return err
		}
		if err := unlessTaken(e.root.Symlink(e.symlinks[name], name)); err != nil {
			return err
		}
	}
	return nil
}

// unlessTaken lets the first member of a name stand, as tar lists a file again when it is given twice.
func unlessTaken(err error) error {
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}
