package archive

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/cavaliergopher/cpio"
)

func TestNoMemberIsExtractedOutsideTheDirectory(t *testing.T) {
	outside, dir := t.TempDir(), t.TempDir()
	var packed bytes.Buffer
	members := tar.NewWriter(&packed)
	for _, h := range []tar.Header{
		{Name: "../up", Typeflag: tar.TypeReg},
		{Name: "door", Typeflag: tar.TypeSymlink, Linkname: outside},
		{Name: "door/through", Typeflag: tar.TypeReg},
		{Name: "lib/same", Typeflag: tar.TypeLink, Linkname: "up"},
	} {
		if err := members.WriteHeader(&h); err != nil {
			t.Fatal(err)
		}
	}
	name := filepath.Join(t.TempDir(), "symbols.tar")
	if err := cmp.Or(members.Close(), os.WriteFile(name, packed.Bytes(), 0o600), Extract(t.Context(), name, dir)); err != nil {
		t.Fatal(err)
	}
	for _, member := range []string{"up", "door/through", "lib/same"} {
		if _, err := os.Stat(filepath.Join(dir, member)); err != nil {
			t.Error(err)
		}
	}
	if escaped, _ := os.ReadDir(outside); len(escaped) > 0 {
		t.Errorf("wrote %v", escaped)
	}
}

func TestAnInitrdIsSeveralArchivesInARow(t *testing.T) {
	pack := func(to io.Writer, headers ...cpio.Header) {
		members := cpio.NewWriter(to)
		for _, h := range headers {
			err := members.WriteHeader(&h)
			if err == nil {
				_, err = members.Write([]byte("busybox")[:h.Size])
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		if err := members.Close(); err != nil {
			t.Fatal(err)
		}
	}
	var initrd bytes.Buffer
	pack(&initrd, cpio.Header{Name: "early", Mode: cpio.TypeReg, Size: 7})
	initrd.Write(make([]byte, 300))
	compressed := gzip.NewWriter(&initrd)
	pack(compressed,
		cpio.Header{Name: "bin/ls", Mode: cpio.TypeReg, Inode: 9, Links: 2},
		cpio.Header{Name: "bin/busybox", Mode: cpio.TypeReg, Inode: 9, Links: 2, Size: 7},
		cpio.Header{Name: "bin/sh", Mode: cpio.TypeSymlink, Size: 7})
	name, dir := filepath.Join(t.TempDir(), "initrd"), t.TempDir()
	if err := cmp.Or(compressed.Close(), os.WriteFile(name, initrd.Bytes(), 0o600), Extract(t.Context(), name, dir)); err != nil {
		t.Fatal(err)
	}
	for _, member := range []string{"early", "bin/ls", "bin/sh"} {
		if content, err := os.ReadFile(filepath.Join(dir, member)); string(content) != "busybox" {
			t.Errorf("%s: %q, %v", member, content, err)
		}
	}
}
