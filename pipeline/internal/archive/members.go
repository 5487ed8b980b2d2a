package archive

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/zip"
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
func IsProgram(name string) bool {
	return slices.Contains([]string{".jar", ".apk", ".aar"}, strings.ToLower(path.Ext(name)))
}

// TrimExtensions removes the extensions of archives and compressors from a name.
func TrimExtensions(name string) string {
	name = TrimCompression(name)
	extension := path.Ext(name)
	if slices.Contains([]string{".tar", ".zip", ".tgz", ".tzst", ".txz", ".tbz", ".tbz2"}, strings.ToLower(extension)) {
		return name[:len(name)-len(extension)]
	}
	return name
}

// scan gathers the traces of an archive and of those inside it.
type scan struct {
	*Input
	kept    map[string]*File // by path
	members int
	depth   int
}

// member is a regular file in an archive.
type member struct {
	path    string
	size    int64
	content io.Reader // valid until the next member
	inPlace *File     // if it can be read again without a copy
}

func (in *Input) addArchive(r *Reader, stored *io.SectionReader) error {
	s := &scan{Input: in, kept: map[string]*File{}}
	if r.Compression != "" {
		stored = nil
	}
	err := s.archive("", r, stored)
	if errors.Is(err, ErrDamaged) {
		in.Damage, err = err, nil
	}
	in.Traces = s.traces()
	return err
}

// archive reads from stored if it is not nil, and else from r.
func (s *scan) archive(prefix string, r *Reader, stored *io.SectionReader) (err error) {
	s.depth++
	defer func() { s.depth-- }()
	switch {
	case s.depth > maxNesting:
		return errTooDeep
	case !isZip(r.Head()):
		return s.tar(prefix, r, stored)
	case stored == nil: // a zip file's directory is at its end
		if stored, err = s.keep(r, 0); err != nil {
			return err
		}
	}
	return s.zip(prefix, stored)
}

// memberPath is relative and clean, whatever the archive says.
func memberPath(prefix, name string) string {
	return path.Join(prefix, path.Clean("/" + strings.ReplaceAll(name, `\`, "/"))[1:])
}

func (s *scan) tar(prefix string, r *Reader, stored *io.SectionReader) error {
	var source io.Reader = r
	if stored != nil {
		source = stored // which lets the reader seek past what is not needed
	}
	for members := tar.NewReader(source); ; {
		h, err := members.Next()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is no proper end
			return finishTar(r, stored)
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return describeDamage("tar archive", err)
		}
		if h.Size > maxMemberBytes {
			return fmt.Errorf("%w: a member's decompressed size is too large; the limit is %d bytes", ErrLimit, int64(maxMemberBytes))
		}
		m := member{path: memberPath(prefix, h.Name), size: h.Size, content: &stickyReader{in: members, what: "tar archive"}}
		if stored != nil && h.Typeflag == tar.TypeReg && h.PAXRecords["GNU.sparse.size"]+h.PAXRecords["GNU.sparse.realsize"] == "" {
			offset, _ := stored.Seek(0, io.SeekCurrent)
			m.inPlace = section(s.ctx, m.path, io.NewSectionReader(stored, offset, min(h.Size, stored.Size()-offset)), nil)
		}
		switch h.Typeflag {
		case tar.TypeLink:
			err = s.link(m.path, memberPath(prefix, h.Linkname))
		case tar.TypeSymlink:
			err = s.link(m.path, path.Join(path.Dir(m.path), h.Linkname))
		case tar.TypeReg, tar.TypeGNUSparse:
			err = s.visit(m)
		default:
			err = s.count()
		}
		if err != nil {
			return err
		}
	}
}

// finishTar reads on past the padding, as a compressor's checksum comes last.
func finishTar(r *Reader, stored *io.SectionReader) (err error) {
	const longestPadding = 1 << 26
	if stored == nil {
		_, err = io.Copy(io.Discard, io.LimitReader(r, longestPadding))
	}
	return err
}

// link gives a second name to a member that was kept under its first.
func (s *scan) link(name, target string) error {
	if kept := s.kept[target]; kept != nil && path.Base(name) == path.Base(target) {
		s.kept[name] = kept
	}
	return s.count()
}

func (s *scan) zip(prefix string, stored *io.SectionReader) error {
	members, err := zip.NewReader(stored, stored.Size())
	if errors.Is(err, zip.ErrFormat) {
		err = errors.New("the directory at its end is missing or wrong; 'zip -FF' may mend it")
	}
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return describeDamage("zip archive", err)
	}
	for _, f := range members.File {
		if !f.Mode().IsRegular() {
			continue
		}
		m := member{path: memberPath(prefix, f.Name), size: int64(f.UncompressedSize64)}
		m.inPlace = &File{Name: path.Base(m.path), Size: m.size, ctx: s.ctx, stored: func() (io.ReadCloser, error) { return openZipMember(f) }}
		if err := s.visit(m); err != nil {
			return err
		}
	}
	return nil
}

func openZipMember(f *zip.File) (io.ReadCloser, error) {
	const encrypted = 1
	content, err := f.Open()
	switch {
	case f.Flags&encrypted != 0:
		return nil, errors.New("the zip archive is encrypted; unzip it first")
	case errors.Is(err, zip.ErrAlgorithm):
		return nil, fmt.Errorf("the zip archive uses compression method %d, which cannot be read; unzip it first", f.Method)
	case err != nil:
		return nil, describeDamage("zip archive", err)
	}
	return struct {
		io.Reader
		io.Closer
	}{&stickyReader{in: content, what: "zip archive"}, content}, nil
}

func (s *scan) count() error {
	if s.members++; s.members > maxMembers {
		return fmt.Errorf("%w: the archive has too many members; the limit is %d", ErrLimit, maxMembers)
	}
	return s.ctx.Err()
}

func (s *scan) visit(m member) error {
	_, ofRecording, needed := streamName(path.Base(m.path))
	switch err := s.count(); {
	case err != nil:
		return err
	case ofRecording && !needed, IsProgram(m.path), slices.ContainsFunc(strings.Split(m.path, "/"), IsLitter):
		return nil
	case needed:
		return s.keepMember(m)
	}
	file := m.inPlace
	if file == nil {
		file = &File{ctx: s.ctx, stored: func() (io.ReadCloser, error) { return io.NopCloser(m.content), nil }}
	}
	r, err := file.Open()
	if err != nil {
		return fmt.Errorf("%s: %w", m.path, err)
	}
	defer r.Close()
	switch head := r.Head(); {
	case isArchive(head):
		return s.archive(m.path, r, nil)
	case s.config.IsTrace(head):
		m.content = r
		return s.keepMember(m)
	}
	return nil
}

func (s *scan) keepMember(m member) error {
	if m.inPlace != nil {
		s.kept[m.path] = m.inPlace
		return nil
	}
	part, err := s.keep(m.content, m.size)
	if part != nil {
		s.kept[m.path] = section(s.ctx, m.path, part, err)
	}
	if errors.Is(err, ErrDamaged) {
		err = fmt.Errorf("%w, at byte %d of %s", err, part.Size(), m.path)
	}
	return err
}

// keep copies content, which has at least the size given, to the spool. After
// an error in reading, it also returns what it got.
func (in *Input) keep(content io.Reader, size int64) (part *io.SectionReader, err error) {
	left := in.room - in.spooled
	tooLarge := fmt.Errorf("%w: its decompressed size is too large; the limit for this input is %d bytes", ErrLimit, in.room)
	if size > left {
		return nil, tooLarge
	}
	if in.spool == nil {
		if in.spool, err = in.config.NewSpool(); err != nil {
			return nil, err
		}
		in.closers = append(in.closers, in.spool)
	}
	n, err := io.CopyBuffer(struct{ io.Writer }{in.spool}, io.LimitReader(content, left+1), make([]byte, min(size+HeadBytes, copyBytes)))
	if in.spooled += n; n > left {
		return nil, tooLarge
	}
	return io.NewSectionReader(in.spool, in.spooled-n, n), err
}

// traces groups what was kept. A trace file inside a recording's directory was
// made from that recording, so it does not count.
func (s *scan) traces() (traces []Trace) {
	folders, names := map[string]Folder{}, slices.Sorted(maps.Keys(s.kept))
	for _, name := range names {
		if stream, _, needed := streamName(path.Base(name)); needed {
			if folders[path.Dir(name)] == nil {
				folders[path.Dir(name)] = Folder{}
			}
			folders[path.Dir(name)].add(stream, s.kept[name])
		}
	}
	for dir, folder := range folders {
		if folder.isRecording() {
			traces = append(traces, Trace{Member: dir, Streams: folder})
		}
	}
	for _, name := range names {
		if _, ofRecording, _ := streamName(path.Base(name)); !ofRecording && !folders[path.Dir(name)].isRecording() {
			if key, data, isHalf := pairNames(name); !isHalf || s.kept[key] == nil || s.kept[data] == nil {
				traces = append(traces, Trace{Member: name, File: s.kept[name]})
			} else if name == key {
				traces = append(traces, Trace{Member: name, File: joined(s.kept[key], s.kept[data])})
			}
		}
	}
	slices.SortFunc(traces, func(a, b Trace) int { return strings.Compare(a.Member, b.Member) })
	return traces
}
