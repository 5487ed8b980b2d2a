package dmtrace

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"

	"emutrace/symbols/text"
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
	buffered := bufio.NewReaderSize(in, bufferBytes)
	if start, _ := buffered.Peek(len(magic)); string(start) == magic {
		return rekeyStream(out, buffered, key)
	}
	lines := text.NewUTF8Reader(buffered)
	if _, err := parseKey(lines); err != nil {
		return err
	}
	if _, err := out.Write(key.text()); err != nil {
		return err
	}
	// Between two files, the kernel does the copying.
	_, err := io.Copy(out, lines.Rest())
	return err
}

func rekeyStream(file io.Writer, in *bufio.Reader, key Key) error {
	out := bufio.NewWriterSize(file, bufferBytes)
	if start, err := in.Peek(shortHeader); err == nil {
		header, _ := in.Peek(int(le.Uint16(start[6:])))
		_, _ = out.Write(header) // Flush reports the error
	}
	r, err := NewReader(in)
	methods := map[uint32]Method{}
	for _, m := range key.Methods {
		methods[m.ID] = m
	}
	written := map[uint32]bool{}
	summarized := len(key.Options) > 0
	for err == nil {
		var next item
		next, err = r.next()
		switch m, known := methods[next.method]; {
		case err != nil:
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
		content := summary.text()
		_, _ = out.Write(append(le.AppendUint32([]byte{0, 0, summaryItem}, uint32(len(content))), content...))
	}
	return out.Flush()
}

func writeMethodItem(out io.Writer, m Method) error {
	line := m.appendLine(nil)
	if len(line) > math.MaxUint16 {
		what := fmt.Sprintf("the name of function %#x is too long for a streaming file", m.ID)
		return text.OverLimit(what, math.MaxUint16, "bytes", "convert the file first")
	}
	_, err := out.Write(append(le.AppendUint16([]byte{0, 0, methodItem}, uint16(len(line))), line...))
	return err
}
