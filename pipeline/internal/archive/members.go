package archive

import (
	"archive/tar"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/zip"

	"emutrace/pipeline/internal/diag"
)

const copyBytes = 1 << 18

func isZip(head []byte) bool {
	return bytes.HasPrefix(head, []byte("PK\x03\x04")) || bytes.HasPrefix(head, []byte("PK\x05\x06"))
}

// isTar trusts the first header's checksum, as the oldest form has no magic.
func isTar(head []byte) bool {
	const magicOffset = 257
	header, _ := tar.NewReader(bytes.NewReader(head)).Next()
	return header != nil || bytes.HasPrefix(head[min(len(head), magicOffset):], []byte("ustar"))
}

func isArchive(head []byte) bool { return isZip(head) || isTar(head) }

// IsPacked reports whether a file that starts with head is an archive or is compressed.
func IsPacked(head []byte) bool { return isArchive(head) || codecOf(head) != nil }

// IsProgram is true of the zip files that hold code and never traces.
func IsProgram(name string) bool { return hasExtension(name, ".jar", ".apk", ".aar") }

// TrimExtensions removes the extensions of archives and compressors from a name.
func TrimExtensions(name string) string {
	name = TrimCompression(name)
	if hasExtension(name, ".tar", ".zip", ".tgz", ".tzst", ".txz", ".tbz", ".tbz2") {
		return strings.TrimSuffix(name, path.Ext(name))
	}
	return name
}

// scan gathers the traces of an archive and of those inside it.
type scan struct {
	*Input
	kept      map[string]*File // by path
	members   int
	nameBytes int
	held      int64 // bytes of members that are in memory in case a link needs them
	depth     int
}

// member is a regular file in an archive.
type member struct {
	path    string
	size    int64
	content *stickyReader // of a tar member; valid until the next one
	inPlace *File         // if it can be read again without a copy
}

// archiveFailed reports whether the archive around the member could not be read.
func (m member) archiveFailed() bool { return m.content != nil && failed(m.content.err) }

func (in *Input) addArchive(file *File, r *Reader, stored *io.SectionReader) error {
	in.IsArchive = true
	s := &scan{Input: in, kept: map[string]*File{}}
	if r.Compression != "" {
		stored = nil
	}
	if file.piped != nil {
		file = nil
	}
	err := s.archive("", file, r, stored)
	if diag.IsDamage(err) {
		in.Damage = err
		err = nil
	}
	in.Traces = s.traces()
	slices.SortStableFunc(in.Unread, func(a, b Unread) int { return strings.Compare(a.Member, b.Member) })
	refused := slices.IndexFunc(in.Unread, func(u Unread) bool { return diag.IsLimit(u.Err) })
	if err == nil && len(in.Traces) == 0 && refused >= 0 {
		return fmt.Errorf("%s: %w", in.Unread[refused].Member, in.Unread[refused].Err)
	}
	return err
}

// archive reads from stored if it is not nil, and else from r. The file is nil
// if the archive cannot be opened again.
func (s *scan) archive(prefix string, file *File, r *Reader, stored *io.SectionReader) error {
	s.depth++
	defer func() { s.depth-- }()
	if s.depth > maxNesting {
		return errTooDeep
	}
	c := &catalog{prefix: prefix, file: file, entries: map[string]*entry{}, wanted: map[string]bool{}}
	var err error
	if isZip(r.Head()) {
		err = s.zip(c, r, stored)
	} else {
		err = s.tar(c, r, stored)
	}
	if isFatal(err) {
		return err
	}
	return cmp.Or(s.followLinks(c), err)
}

// memberPath is relative and clean, whatever the archive says.
func memberPath(prefix, name string) string {
	return path.Join(prefix, path.Clean("/" + strings.ReplaceAll(name, `\`, "/"))[1:])
}

func (s *scan) tar(c *catalog, r *Reader, stored *io.SectionReader) error {
	var source io.Reader = r
	if stored != nil {
		source = stored // which lets the reader seek past what is not needed
	}
	members := tar.NewReader(source)
	for position := 0; ; position++ {
		h, err := members.Next()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is no proper end
			const longestPadding = 1 << 26
			if stored != nil {
				return nil
			}
			// A compressor's checksum comes after the padding.
			_, err = io.Copy(io.Discard, io.LimitReader(r, longestPadding))
			return err
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return describeDamage("tar archive", err)
		}
		if h.Size > maxMemberBytes {
			return errMemberSize
		}
		if err := s.count(h.Name, h.Linkname); err != nil {
			return err
		}
		m := member{path: memberPath(c.prefix, h.Name), size: h.Size}
		m.content = &stickyReader{in: members, what: "tar archive"}
		isSparse := h.PAXRecords["GNU.sparse.size"] != "" || h.PAXRecords["GNU.sparse.realsize"] != ""
		if stored != nil && h.Typeflag == tar.TypeReg && !isSparse {
			offset, _ := stored.Seek(0, io.SeekCurrent)
			part := io.NewSectionReader(stored, offset, min(h.Size, stored.Size()-offset))
			m.inPlace = section(s.ctx, m.path, part, nil)
		}
		switch h.Typeflag {
		case tar.TypeLink:
			c.addHardLink(m.path, h.Linkname)
		case tar.TypeSymlink:
			c.addSymlink(m.path, h.Linkname)
		case tar.TypeReg, tar.TypeGNUSparse:
			err = s.addMember(c, m, position)
		}
		if err != nil {
			return err
		}
	}
}

func (s *scan) zip(c *catalog, r *Reader, stored *io.SectionReader) (err error) {
	if stored == nil { // a zip file's directory is at its end
		stored, err = s.keep(r, 0)
		if err != nil {
			return err
		}
	}
	members, err := zip.NewReader(stored, stored.Size())
	if errors.Is(err, zip.ErrFormat) {
		err = errors.New("the directory at its end is missing or wrong; 'zip -FF' may mend it")
	}
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return describeDamage("zip archive", err)
	}
	for position, f := range members.File {
		if err := s.count(f.Name, ""); err != nil {
			return err
		}
		m := member{path: memberPath(c.prefix, f.Name), size: int64(f.UncompressedSize64)}
		m.inPlace = &File{Name: path.Base(m.path), Size: m.size, ctx: s.ctx}
		m.inPlace.stored = func() (io.ReadCloser, error) { return openZipMember(f) }
		var err error
		switch {
		case f.Mode()&fs.ModeSymlink != 0:
			err = s.addZipLink(c, m)
		case !f.Mode().IsDir(): // zip gives what it read from a pipe or a device the mode of that
			err = s.addMember(c, m, position)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addZipLink adds a symbolic link, whose content is its target.
func (s *scan) addZipLink(c *catalog, m member) error {
	content, err := m.inPlace.stored()
	if err != nil {
		return s.passOver(m, err)
	}
	defer content.Close()
	target, err := io.ReadAll(io.LimitReader(content, longestPath))
	if err != nil {
		return s.passOver(m, err)
	}
	s.nameBytes += len(target)
	c.addSymlink(m.path, string(target))
	return nil
}

func openZipMember(f *zip.File) (io.ReadCloser, error) {
	const encrypted = 1
	if f.Flags&encrypted != 0 {
		return nil, errors.New("the zip archive is encrypted; unzip it first")
	}
	content, err := f.Open()
	switch {
	case errors.Is(err, zip.ErrAlgorithm):
		return nil, fmt.Errorf("the zip archive uses compression method %d, which cannot be read; unzip it first",
			f.Method)
	case err != nil:
		return nil, describeDamage("zip archive", err)
	}
	return readCloser{&stickyReader{in: content, what: "zip archive"}, content.Close}, nil
}

// count charges one more member to the limits.
func (s *scan) count(name, linkTarget string) error {
	s.members++
	s.nameBytes += len(name) + len(linkTarget)
	switch {
	case s.members > maxMembers:
		return errMemberCount
	case s.nameBytes > maxNameBytes:
		return errNameBytes
	}
	return s.ctx.Err()
}

// isIgnored is true of the members whose names show that they are never needed.
func isIgnored(name string) bool {
	return isUnusedStream(name) || IsProgram(name) || slices.ContainsFunc(strings.Split(name, "/"), IsLitter)
}

// visit keeps a member if it is a stream or a trace, and looks into it if it is an archive.
func (s *scan) visit(m member) error {
	switch {
	case isIgnored(m.path):
		return nil
	case isStream(m.path):
		return s.keepMember(m, m.content)
	}
	file := m.inPlace
	if file == nil {
		file = &File{ctx: s.ctx, stored: func() (io.ReadCloser, error) { return io.NopCloser(m.content), nil }}
	}
	r, err := file.Open()
	if err != nil {
		return s.passOver(m, err)
	}
	head, headErr := r.Peek(HeadBytes)
	keptBefore := len(s.kept)
	isTrace := false
	switch {
	case isArchive(head):
		err = s.archive(m.path, m.inPlace, r, nil)
	case s.config.IsTrace(head):
		isTrace = true
		err = s.keepMember(m, r)
	case failed(headErr):
		err = headErr
	case s.comesClose(m.path, head):
		s.Unread = append(s.Unread, Unread{Member: m.path, Head: append([]byte{}, head...)})
	}
	_ = r.Close() // only read from; its decoder must stop before the archive's state is looked at
	switch {
	case !diag.IsDamage(err) && !errors.Is(err, errXZFilter) && !errors.Is(err, errWindow):
		return err
	case isTrace && !m.archiveFailed():
		return nil // whoever reads the trace gets the error
	case isTrace, len(s.kept) > keptBefore:
		return err
	}
	return s.passOver(m, err)
}

func (s *scan) comesClose(name string, head []byte) bool {
	return s.config.ComesClose != nil && s.config.ComesClose(name, head)
}

// passOver lists a member that cannot be opened, unless the fault is not its own.
func (s *scan) passOver(m member, err error) error {
	_, ofTheDisk := errors.AsType[*fs.PathError](err)
	if ofTheDisk || m.archiveFailed() {
		return fmt.Errorf("%s: %w", m.path, err)
	}
	s.Unread = append(s.Unread, Unread{Member: m.path, Err: err})
	return s.ctx.Err()
}

func (s *scan) keepMember(m member, content io.Reader) error {
	if m.inPlace != nil {
		s.kept[m.path] = m.inPlace
		return nil
	}
	file, err := s.keepFile(m.path, content, m.size)
	if file != nil {
		s.kept[m.path] = file
	}
	if diag.IsDamage(err) {
		err = fmt.Errorf("%w, at byte %d of %s", err, file.Size, m.path)
	}
	return err
}

// traces groups the kept files into recordings, split pairs and single traces.
func (s *scan) traces() (traces []Trace) {
	folders := map[string]Folder{}
	names := slices.Sorted(maps.Keys(s.kept))
	for _, name := range names {
		if dir := path.Dir(name); isStream(name) {
			if folders[dir] == nil {
				folders[dir] = Folder{}
			}
			folders[dir].add(name, s.kept[name])
		}
	}
	for dir, folder := range folders {
		if folder.isRecording() {
			traces = append(traces, Trace{Member: dir, Streams: folder})
		}
	}
	for _, name := range slices.DeleteFunc(names, isStream) {
		trace := Trace{Member: name, File: s.kept[name], BesideRecording: folders[path.Dir(name)].isRecording()}
		if key, data, isHalf := pairNames(name); isHalf && s.kept[key] != nil && s.kept[data] != nil {
			if name == data {
				continue
			}
			trace.File = joined(s.kept[key], s.kept[data])
		}
		traces = append(traces, trace)
	}
	slices.SortFunc(traces, func(a, b Trace) int { return strings.Compare(a.Member, b.Member) })
	return traces
}
