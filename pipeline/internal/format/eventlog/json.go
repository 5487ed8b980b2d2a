package eventlog

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// objects splits JSON Lines. It takes flat objects itself, as encoding/json is
// too slow for that, and leaves it all others.
type objects struct {
	keys, values [][]byte
	shape        []byte // the keys, end to end
	byShape      cache[*columns]
}

func (o *objects) read(line []byte, _ *lines) (*columns, [][]byte, error) {
	// The lines of an array are taken too.
	line = bytes.TrimSuffix(bytes.TrimPrefix(bytes.TrimSpace(line), []byte("[")), []byte(","))
	line = bytes.TrimSuffix(line, []byte("]"))
	if len(line) == 0 {
		return nil, nil, nil
	}
	if !o.splitFlat(line) {
		if err := o.splitAny(line); err != nil {
			return nil, nil, fmt.Errorf("it is not one JSON object: %w", err)
		}
	}
	o.shape = o.shape[:0]
	for _, key := range o.keys {
		o.shape = append(append(o.shape, key...), 0)
	}
	c, _ := o.byShape.get(o.shape, func([]byte) (*columns, error) { return columnsOf(o.keys), nil })
	return c, o.values, c.err
}

// splitFlat reports whether the line is an object of only plain strings, unsigned numbers and nulls.
func (o *objects) splitFlat(line []byte) bool {
	o.keys, o.values = o.keys[:0], o.values[:0]
	if bytes.IndexByte(line, '\\') >= 0 {
		return false
	}
	for opener := byte('{'); len(line) > 0 && line[0] == opener; opener = ',' {
		line = trimLeft(line[1:])
		key, rest := cutScalar(line)
		if len(rest) == 0 || line[0] != '"' || rest[0] != ':' {
			return false
		}
		value, rest := cutScalar(trimLeft(rest[1:]))
		o.keys = append(o.keys, key)
		o.values = append(o.values, value)
		line = rest
	}
	return len(o.keys) > 0 && string(line) == "}"
}

// cutScalar returns no rest if text does not start with a string, an unsigned number or null.
func cutScalar(text []byte) (value, rest []byte) {
	if len(text) > 0 && text[0] == '"' {
		if end := 1 + bytes.IndexByte(text[1:], '"'); end > 0 {
			return text[1:end], trimLeft(text[end+1:])
		}
	}
	for i, c := range text {
		if (c < '0' || c > '9') && c != '.' {
			value, rest = text[:i], text[i:]
			break
		}
	}
	if len(value) > 0 {
		return value, trimLeft(rest)
	}
	if rest, isNull := bytes.CutPrefix(text, []byte("null")); isNull {
		return nil, trimLeft(rest)
	}
	return nil, nil
}

func (o *objects) splitAny(line []byte) error {
	var object map[string]json.RawMessage
	err := json.Unmarshal(line, &object)
	o.keys, o.values = o.keys[:0], o.values[:0]
	for _, key := range slices.Sorted(maps.Keys(object)) {
		value := []byte(object[key])
		var text string
		if json.Unmarshal(value, &text) == nil {
			value = []byte(text)
		}
		o.keys = append(o.keys, []byte(key))
		o.values = append(o.values, value)
	}
	return err
}

func trimLeft(text []byte) []byte {
	for len(text) > 0 && (text[0] == ' ' || text[0] == '\t') {
		text = text[1:]
	}
	return text
}
