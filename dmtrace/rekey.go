package dmtrace

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
)

// ReadKey returns a file's whole key. A streaming file is read to its end for
// that, or to where it is cut short.
func ReadKey(in io.Reader) (Key, Header, error) {
	r, err := NewReader(in)
	if err != nil {
		return Key{}, Header{}, err
	}
	for r.Header.Streaming && err == nil {
		_, err = r.next()
	}
	if errors.Is(err, io.EOF) || errors.Is(err, ErrCutShort) {
		err = nil
	}
	return r.Key, r.Header, err
}

// Rekey copies a file with another key, and its records byte for byte. The input
// may be the .key half of a pair.
//
// A streaming file stays streaming: its method items are rewritten, and it ends
// in a summary, if it had one or the key has options. If it is cut short, it
// loses its last, partial item.
func Rekey(out io.Writer, in io.Reader, key Key) error {
	buffered := bufio.NewReaderSize(in, maxLineBytes)
	if start, _ := buffered.Peek(len(magic)); string(start) == magic {
		return rekeyStream(out, buffered, key)
	}
	if _, _, err := parseKey(buffered); err != nil {
		return err
	}
	if _, err := out.Write(key.text()); err != nil {
		return err
	}
	// Between two files, the kernel does the copying.
	_, err := buffered.WriteTo(out)
	return err
}

func rekeyStream(file io.Writer, in *bufio.Reader, key Key) error {
	out := bufio.NewWriterSize(file, maxLineBytes)
	if start, err := in.Peek(shortHeader); err == nil {
		header, _ := in.Peek(int(le.Uint16(start[6:])))
		_, _ = out.Write(header) // its error sticks
	}
	r, err := NewReader(in)
	methods := map[uint32]Method{}
	for _, m := range key.Methods {
		methods[m.ID] = m
	}
	written, summarized := map[uint32]bool{}, len(key.Options) > 0
	for err == nil {
		var next item
		if next, err = r.next(); err != nil {
			break
		}
		switch m, known := methods[next.method]; {
		case next.code == summaryItem:
			summarized = true
		case next.code == methodItem && known:
			written[m.ID] = true
			err = writeMethodItem(out, m)
		default:
			_, err = out.Write(next.bytes)
		}
	}
	if r == nil || !errors.Is(err, io.EOF) && !errors.Is(err, ErrCutShort) {
		return err
	}
	if summarized {
		summary := Key{Version: key.Version, Options: key.Options, Threads: key.Threads}
		for _, m := range key.Methods {
			if !written[m.ID] || r.summaryHasMethods {
				summary.Methods = append(summary.Methods, m)
			}
		}
		text := summary.text()
		_, err = out.Write(append(le.AppendUint32([]byte{0, 0, summaryItem}, uint32(len(text))), text...))
		return cmp.Or(err, out.Flush())
	}
	return out.Flush()
}

func writeMethodItem(out io.Writer, m Method) error {
	line := m.appendLine(nil)
	if len(line) > math.MaxUint16 {
		return fmt.Errorf("the name of method %#x is too long for a streaming file; the limit is %d bytes; convert the file first", m.ID, math.MaxUint16)
	}
	_, err := out.Write(append(le.AppendUint16([]byte{0, 0, methodItem}, uint16(len(line))), line...))
	return err
}
