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
	timeKey      []byte // with its closing quote
	byShape      map[string]*columns
}

func (o *objects) read(line []byte, _ *lines) (*columns, [][]byte, error) {
	// The lines of an array are taken too.
	if line = bytes.TrimSuffix(bytes.TrimPrefix(trim(line), []byte("[")), []byte(",")); len(line) == 0 || string(line) == "]" {
		return nil, nil, nil
	}
	if line = bytes.TrimSuffix(line, []byte("]")); !o.splitFlat(line) {
		if err := o.splitAny(line); err != nil {
			return nil, nil, fmt.Errorf("it is not one JSON object: %w", err)
		}
	}
	o.shape = o.shape[:0]
	for _, key := range o.keys {
		o.shape = append(append(o.shape, key...), 0)
	}
	c := o.byShape[string(o.shape)]
	if c == nil {
		if c = columnsOf(o.keys); len(o.byShape) < 1<<8 {
			o.byShape[string(o.shape)] = c
		}
	}
	if o.timeKey == nil && c.err == nil {
		o.timeKey = slices.Concat(o.keys[c.at[timeRole]], []byte(`"`))
	}
	return c, o.values, c.err
}

func (o *objects) nearTime(line []byte) int { return max(bytes.Index(line, o.timeKey), 0) }

func (o *objects) splitFlat(line []byte) bool {
	o.keys, o.values = o.keys[:0], o.values[:0]
	if bytes.IndexByte(line, '\\') >= 0 {
		return false
	}
	for rest, opener := line, byte('{'); ; opener = ',' {
		if rest = trimLeft(rest); len(rest) == 0 || rest[0] != opener {
			return len(o.keys) > 0 && string(rest) == "}"
		}
		key, after, isString := cutString(trimLeft(rest[1:]))
		if after = trimLeft(after); !isString || len(after) == 0 || after[0] != ':' {
			return false
		}
		after = trimLeft(after[1:])
		var value []byte
		if value, rest, isString = cutString(after); !isString {
			end := 0
			for end < len(after) && (after[end] >= '0' && after[end] <= '9' || after[end] == '.') {
				end++
			}
			if value, rest = after[:end], after[end:]; bytes.HasPrefix(after, []byte("null")) {
				rest = after[len("null"):]
			} else if end == 0 {
				return false
			}
		}
		o.keys, o.values = append(o.keys, key), append(o.values, value)
	}
}

func cutString(text []byte) (content, rest []byte, ok bool) {
	if len(text) == 0 || text[0] != '"' {
		return nil, text, false
	}
	end := bytes.IndexByte(text[1:], '"') + 1
	return text[1:max(end, 1)], text[end+1:], end > 0
}

func (o *objects) splitAny(line []byte) error {
	var object map[string]json.RawMessage
	err := json.Unmarshal(line, &object)
	o.keys, o.values = o.keys[:0], o.values[:0]
	for _, key := range slices.Sorted(maps.Keys(object)) {
		value, text := []byte(object[key]), ""
		if json.Unmarshal(value, &text) == nil {
			value = []byte(text)
		}
		o.keys, o.values = append(o.keys, []byte(key)), append(o.values, value)
	}
	return err
}
