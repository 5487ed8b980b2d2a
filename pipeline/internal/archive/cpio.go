package archive

import (
	"bufio"
	"bytes"
	"io"

	"github.com/cavaliergopher/cpio"
	"github.com/pierrec/lz4/v4"
)

// This file unpacks an initrd: cpio archives in a row, of which the last may be compressed.

const legacyLZ4 = "\x02\x21\x4c\x18"

func isInitrd(head []byte) bool {
	return bytes.HasPrefix(head, []byte("07070")) || bytes.HasPrefix(head, []byte(legacyLZ4))
}

func (e *extraction) initrd(r *Reader) error {
	for {
		if bytes.HasPrefix(r.Head(), []byte(legacyLZ4)) {
			r.Reader = bufio.NewReaderSize(&stickyReader{in: lz4.NewReader(r.Reader), what: "LZ4 data"}, HeadBytes)
		}
		if err := e.cpio(r); err != nil {
			return err
		}
		next, err := r.ReadByte()
		for err == nil && next == 0 {
			next, err = r.ReadByte()
		}
		if !failed(err) && err != nil {
			return nil
		}
		if err != nil {
			return err
		}
		_ = r.UnreadByte() // one has just been read
		if err := r.addDecoders(e.ctx); err != nil {
			return err
		}
	}
}

func (e *extraction) cpio(r io.Reader) error {
	members := cpio.NewReader(r)
	// Of the names of one file, only the last has its content.
	empty := map[int64][]string{}
	for {
		h, err := members.Next()
		if err != nil && !failed(err) {
			return nil
		}
		if err != nil {
			return describeDamage("cpio archive", err)
		}
		name := memberPath("", h.Name)
		err = e.count()
		switch kind := h.Mode & cpio.ModeType; {
		case err != nil:
		case h.Linkname != "":
			e.symlinks[name] = h.Linkname
		case kind != cpio.TypeReg:
		case h.Size == 0:
			empty[h.Inode] = append(empty[h.Inode], name)
		default:
			err = e.write(name, &stickyReader{in: members, what: "cpio archive"}, h.ModTime)
			for i := 0; i < len(empty[h.Inode]) && h.Links > 1 && err == nil; i++ {
				err = e.link(name, empty[h.Inode][i])
			}
		}
		if err != nil {
			return err
		}
	}
}
