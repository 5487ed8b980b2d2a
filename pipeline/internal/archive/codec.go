package archive

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"golang.org/x/sync/errgroup"
)

// codec is a kind of compression.
type codec struct {
	name       string
	magics     []string
	extensions []string
	newReader  func(*bufio.Reader) (io.ReadCloser, error)
}

var codecs = []codec{
	{"gzip", []string{"\x1f\x8b\x08"}, []string{".gz"}, newGzipReader},
	{"zstd", zstdMagics(), []string{".zst", ".zstd"}, newZstdReader},
	{"xz", []string{"\xfd7zXZ\x00"}, []string{".xz"}, newXZReader},
	{"bzip2", strings.Fields("BZh1 BZh2 BZh3 BZh4 BZh5 BZh6 BZh7 BZh8 BZh9"), []string{".bz2"},
		func(r *bufio.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil }},
	{"s2", []string{"\xff\x06\x00\x00S2sTwO", "\xff\x06\x00\x00sNaPpY"}, []string{".s2", ".sz", ".snappy"},
		func(r *bufio.Reader) (io.ReadCloser, error) { return io.NopCloser(s2.NewReader(r)), nil }},
}

func codecOf(head []byte) *codec {
	for i, c := range codecs {
		if slices.ContainsFunc(c.magics, func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }) {
			return &codecs[i]
		}
	}
	return nil
}

// TrimCompression removes a compressor's extension from a name.
func TrimCompression(name string) string {
	if slices.ContainsFunc(codecs, func(c codec) bool { return hasExtension(name, c.extensions...) }) {
		return strings.TrimSuffix(name, path.Ext(name))
	}
	return name
}

func hasExtension(name string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(path.Ext(name)))
}

// zstdMagics includes those of the 16 skippable frames, as pzstd starts with one.
func zstdMagics() []string {
	magics := []string{"\x28\xb5\x2f\xfd"}
	for variant := range byte(16) {
		magics = append(magics, string([]byte{0x50 + variant, 0x2a, 0x4d, 0x18}))
	}
	return magics
}

func newZstdReader(r *bufio.Reader) (io.ReadCloser, error) {
	decoder, err := zstd.NewReader(r, zstd.WithDecoderMaxWindow(maxWindowBytes))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}

// gzipMembers reads one member after another. Like gzip itself, it lets zeros
// pad the end, as tapes and block devices leave them.
type gzipMembers struct {
	*gzip.Reader
	in *bufio.Reader
}

func newGzipReader(r *bufio.Reader) (io.ReadCloser, error) {
	decoder, err := gzip.NewReader(r)
	if err == nil {
		decoder.Multistream(false)
	}
	return gzipMembers{decoder, r}, err
}

func (g gzipMembers) Read(p []byte) (int, error) {
	n, err := g.Reader.Read(p)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	next, err := g.in.ReadByte()
	for err == nil && next == 0 {
		next, err = g.in.ReadByte()
	}
	if err == nil {
		err = errors.Join(g.in.UnreadByte(), g.Reset(g.in))
		g.Multistream(false)
	}
	return n, err
}

// Compress runs write on out, through the compressor that a file's name asks for, if any.
func Compress(name string, out io.Writer, write func(io.Writer) error) (err error) {
	var compressor io.WriteCloser
	switch strings.ToLower(path.Ext(name)) {
	case ".gz":
		compressor = gzip.NewWriter(out)
	case ".zst", ".zstd":
		compressor, err = zstd.NewWriter(out)
	case ".xz":
		compressor, err = xz.NewWriter(out)
	case ".s2":
		compressor = s2.NewWriter(out)
	default:
		return write(out)
	}
	if err != nil {
		return err
	}
	// The compressor has a goroutine of its own.
	from, to := io.Pipe()
	var compressing errgroup.Group
	compressing.Go(func() error {
		_, err := io.CopyBuffer(struct{ io.Writer }{compressor}, from, make([]byte, 1<<18))
		from.CloseWithError(err)
		return cmp.Or(err, compressor.Close())
	})
	err = write(to)
	to.Close()
	return cmp.Or(err, compressing.Wait())
}

// CanCompress reports whether [Compress] can honour a name's extension.
func CanCompress(name string) bool { return !hasExtension(name, ".bz2", ".sz", ".snappy") }

// CompressAlike runs write on out, through the compressor that the file was made with, if any.
func (f *File) CompressAlike(out io.Writer, write func(io.Writer) error) error {
	r, err := f.Open()
	if err != nil {
		return err
	}
	extension := ""
	if i := slices.IndexFunc(codecs, func(c codec) bool { return c.name == r.Compression }); i >= 0 {
		extension = codecs[i].extensions[0]
	}
	if err := r.Close(); err != nil || !CanCompress(extension) {
		return cmp.Or(err, fmt.Errorf("%s: %s cannot be written; use -o", f.Name, r.Compression))
	}
	return Compress(extension, out, write)
}
