// Package archive finds traces as people stored them: in directories, archives
// and pipes, compressed or not. It recognises a file by its content, and a
// recording's streams by their names.
//
// No trace is ever unpacked under its own name. What is needed and cannot be read
// in place is copied to one temporary file, the spool.
//
// A corrupt or cut container gives a [diag.Damage], which wraps [io.ErrUnexpectedEOF]
// if it is cut. An input that is too large gives a [diag.Limit].
package archive

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"emutrace/pipeline/internal/diag"
)

// Limits, all far above real use.
const (
	maxWindowBytes = 1 << 31
	maxNesting     = 4
	maxMembers     = 1 << 20
	maxNameBytes   = 1 << 28 // of all members together
	longestPath    = 4096
	maxMemberBytes = 1 << 40
	maxSpoolBytes  = 1 << 38
	// Beyond its first bytes, the spool holds at most so many times the input's size.
	freeSpoolBytes = 1 << 28
	maxExpansion   = 5000
)

var (
	errTooDeep = diag.OverLimit("archives or compression are nested too deeply", maxNesting, "levels",
		"unpack the outer levels first")
	errWindow = diag.OverLimit("its decoder window is too large", maxWindowBytes, "bytes",
		"decompress it with zstd or xz first")
	errMemberSize = diag.OverLimit("a member's decompressed size is too large", maxMemberBytes, "bytes",
		"unpack it with tar first")
	errMemberCount = diag.OverLimit("the archive has too many members", maxMembers, "members",
		"unpack it with tar or unzip first")
	errNameBytes = diag.OverLimit("the names in the archive are too long", maxNameBytes, "bytes",
		"unpack it with tar or unzip first")
)

// Trace is a recording, or a trace that is one file.
type Trace struct {
	Member  string // its path in the archive; "" if it is the input itself
	Streams Folder // of a recording
	File    *File  // of any other trace
	Head    []byte // the start of File's content; nil for a member of an archive
	// BesideRecording is true of a File in the same directory of an archive as a recording's streams.
	BesideRecording bool
}

// Unread is a member of an archive that may be a trace, but is not read as one.
type Unread struct {
	Member string // its path in the archive
	Err    error  // why it could not be opened; nil if it only comes close to a trace
	Head   []byte // the start of its content; nil if it could not be opened
}

// Config is what opening an input needs.
type Config struct {
	// IsTrace tells from its start whether a member of an archive is worth keeping.
	IsTrace func(head []byte) bool
	// ComesClose, if set, tells whether a member that is no trace belongs in [Input.Unread].
	// The name is its path in the archive. The head is nil for a link that leads nowhere.
	ComesClose func(name string, head []byte) bool
	// NewSpool makes the temporary file, if one is needed.
	NewSpool func() (*os.File, error)
}

// Input is an opened directory, archive, file or pipe.
type Input struct {
	Traces    []Trace  // in order of Member
	Unread    []Unread // in order of Member
	IsArchive bool
	// Damage is why an archive could not be read to its end. Traces is what came before.
	Damage error

	ctx     context.Context
	config  Config
	closers []io.Closer
	spool   *os.File
	spooled int64
	room    int64 // the most that may be spooled
}

// Open finds the traces at a path. The context also governs later reading.
func Open(ctx context.Context, name string, config Config) (*Input, error) {
	in := &Input{ctx: ctx, config: config, room: maxSpoolBytes}
	if key, data, isPair := PairOf(name); isPair {
		return in.opened(in.addFile(joined(OnDisk(ctx, key), OnDisk(ctx, data)), nil))
	}
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	if dir, ok := RecordingOf(name); ok || info.IsDir() {
		folder, err := ReadFolder(ctx, dir)
		if folder != nil {
			in.Traces = []Trace{{Streams: folder}}
		}
		return in, err
	}
	if !info.Mode().IsRegular() {
		pipe, err := openPipe(ctx, name)
		if err != nil {
			return nil, err
		}
		return in.opened(in.addPipe(pipe))
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	in.closers = append(in.closers, file)
	in.room = min(in.room, freeSpoolBytes+maxExpansion*info.Size())
	return in.opened(in.addFile(OnDisk(ctx, name), io.NewSectionReader(file, 0, info.Size())))
}

// OpenPipe is [Open] for what can be read only once.
func OpenPipe(ctx context.Context, pipe io.Reader, config Config) (*Input, error) {
	in := &Input{ctx: ctx, config: config, room: maxSpoolBytes}
	return in.opened(in.addPipe(interruptible(ctx, io.NopCloser(pipe))))
}

func (in *Input) opened(err error) (*Input, error) {
	if err != nil {
		in.Close()
		return nil, err
	}
	return in, nil
}

// Close releases the input's files. Its traces cannot be read afterwards.
func (in *Input) Close() {
	for _, c := range in.closers {
		_ = c.Close() // only read from, or temporary
	}
	in.closers = nil
}

// RecordingOf returns the directory that a qtrace.* file stands for. It returns
// any other path unchanged.
func RecordingOf(name string) (dir string, ok bool) {
	if base := filepath.Base(name); isStream(base) || isUnusedStream(base) {
		return filepath.Dir(name), true
	}
	return name, false
}

// ReadFolder returns the streams in a directory, or nil if it is no recording.
func ReadFolder(ctx context.Context, dir string) (Folder, error) {
	entries, err := os.ReadDir(dir)
	folder := Folder{}
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		if isStream(entry.Name()) && !isSpecial(name) { // opening a FIFO would wait for ever
			folder.add(entry.Name(), OnDisk(ctx, name))
		}
	}
	if !folder.isRecording() {
		return nil, err
	}
	return folder, err
}

func (in *Input) addPipe(pipe *pipeReader) error {
	r, err := newReader(in.ctx, pipe, 0)
	if err != nil {
		return err
	}
	in.closers = append(in.closers, r)
	return in.addContent(&File{ctx: in.ctx, piped: r}, r, nil)
}

func (in *Input) addFile(file *File, stored *io.SectionReader) error {
	r, err := file.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	return in.addContent(file, r, stored)
}

func (in *Input) addContent(file *File, r *Reader, stored *io.SectionReader) error {
	head, err := r.Peek(HeadBytes)
	if isArchive(head) {
		return in.addArchive(file, r, stored)
	}
	if err != nil && !errors.Is(err, io.EOF) && !in.config.IsTrace(head) {
		return err
	}
	in.Traces = []Trace{{File: file, Head: append([]byte{}, head...)}}
	return nil
}

// Keep lets a file that comes through a pipe be read more than once.
func (in *Input) Keep(f *File) error {
	if f.piped == nil {
		return nil
	}
	kept, err := in.keepFile(f.Name, f.piped, 0)
	if isFatal(err) {
		return err
	}
	*f = *kept
	return nil
}

// keepFile copies content to the spool. After an error in reading it, it also
// returns a file that holds what was read and then repeats the error.
func (in *Input) keepFile(name string, content io.Reader, size int64) (*File, error) {
	part, err := in.keep(content, size)
	if part == nil {
		return nil, err
	}
	return section(in.ctx, name, part, err), err
}

// keep copies content, which has at least the size given, to the spool. After
// an error in reading, it also returns what it got.
func (in *Input) keep(content io.Reader, size int64) (*io.SectionReader, error) {
	left := in.room - in.spooled
	tooLarge := diag.OverLimit("its decompressed size is too large", in.room, "bytes for this input",
		"unpack it with tar, unzip or its decompressor first")
	if size > left {
		return nil, tooLarge
	}
	if in.spool == nil {
		spool, err := in.config.NewSpool()
		if err != nil {
			return nil, err
		}
		in.spool = spool
		in.closers = append(in.closers, spool)
	}
	buffer := make([]byte, min(size+HeadBytes, copyBytes))
	n, err := io.CopyBuffer(struct{ io.Writer }{in.spool}, io.LimitReader(content, left+1), buffer)
	in.spooled += n
	if n > left {
		return nil, tooLarge
	}
	return io.NewSectionReader(in.spool, in.spooled-n, n), err
}

// IsLitter is true of the names that macOS adds to directories and archives.
func IsLitter(base string) bool {
	return strings.HasPrefix(base, "._") || strings.EqualFold(base, "__MACOSX")
}

// NewSpool makes a temporary file where the input keeps its own. The caller closes it.
func (in *Input) NewSpool() (*os.File, error) { return in.config.NewSpool() }
