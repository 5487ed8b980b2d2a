package batch

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"os"
	"sync"

	"emutrace/pipeline/internal/spool"
)

// Stamp returns a file's size and time of change, or "" if it is missing.
func Stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%d@%d", info.Size(), info.ModTime().UnixNano())
}

// Checksum returns the size and CRC of the regular files' content, or "" if one cannot be read.
// It tells a trace that was moved or copied from another of the same name.
func Checksum(paths ...string) string {
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	var total int64
	for _, path := range paths {
		size, err := hashFile(sum, path)
		if err != nil {
			return ""
		}
		total += size
	}
	return fmt.Sprintf("%d#%08x", total, sum.Sum32())
}

func hashFile(sum hash.Hash, path string) (int64, error) {
	if spool.IsStream(path) {
		return 0, os.ErrInvalid
	}
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return io.Copy(sum, file)
}

// Digest returns a hash of a file's content or a directory's names as this run
// first saw them, or "" if there is neither. Symbols go by content, because
// reproducible builds give every file the same time.
func (l *Ledger) Digest(path string) string {
	digest, _ := l.digests.LoadOrStore(path, sync.OnceValue(func() string { return l.digestOf(path) }))
	return digest.(func() string)()
}

func (l *Ledger) digestOf(path string) string {
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	l.Inputs.Add(path)
	sum := sha256.New()
	if pipe := l.Pipes[path]; pipe != nil {
		_, _ = io.Copy(sum, pipe) // what cannot be read gives no names either
	} else if spool.IsStream(path) {
		return ""
	} else if entries, err := os.ReadDir(path); err == nil {
		for _, entry := range entries {
			fmt.Fprintln(sum, entry.Name())
		}
	} else {
		_, _ = hashFile(sum, path)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:16])
}

// Begins reports whether the file at whole starts with all of the file at part.
func Begins(whole, part string) bool {
	a, err := os.Open(whole)
	if err != nil {
		return false
	}
	defer a.Close()
	b, err := os.Open(part)
	if err != nil {
		return false
	}
	defer b.Close()
	_, err = io.Copy(expectation{a}, b)
	return err == nil
}

// expectation is a writer that fails unless it is given what its reader holds.
type expectation struct{ want io.Reader }

func (e expectation) Write(got []byte) (int, error) {
	want := make([]byte, len(got))
	if _, err := io.ReadFull(e.want, want); err != nil || !bytes.Equal(got, want) {
		return 0, io.ErrShortWrite
	}
	return len(got), nil
}
