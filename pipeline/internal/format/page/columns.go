package page

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"

	"github.com/klauspost/compress/gzip"
)

// table is rows of numbers. It is stored by column, which packs well.
type table struct {
	names   []string
	columns [][]byte
	rows    int
}

func newTable(names ...string) *table {
	return &table{names: names, columns: make([][]byte, len(names))}
}

func (t *table) add(row ...uint64) {
	for i, value := range row {
		t.columns[i] = binary.AppendUvarint(t.columns[i], value)
	}
	t.rows++
}

// MarshalJSON gives each column as variable-length numbers, gzipped, in base 64.
func (t *table) MarshalJSON() ([]byte, error) {
	packed := map[string][]byte{}
	for i, name := range t.names {
		var zipped bytes.Buffer
		w := gzip.NewWriter(&zipped)
		_, err := w.Write(t.columns[i])
		if err := errors.Join(err, w.Close()); err != nil {
			return nil, err
		}
		packed[name] = zipped.Bytes()
	}
	return json.Marshal(packed)
}
