package dmtrace

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"emutrace/symbols/text"
)

// Limits on a key, far above real use.
const (
	maxKeyBytes = 1 << 27
	maxKeyLines = 1 << 20
	// A thread's name that is this long is not taken to go on in the next line.
	maxNameBytes = 1 << 14
)

func checkKeySize(lines int, size int64) error {
	switch {
	case lines > maxKeyLines:
		return text.OverLimit("the key is too long", maxKeyLines, "lines", "trace fewer functions")
	case size > maxKeyBytes:
		return text.OverLimit("the key is too long", maxKeyBytes, "bytes", "trace fewer functions")
	}
	return nil
}

// parseKey reads up to and including the "*end" line.
func parseKey(lines *text.Reader) (Key, error) {
	var key Key
	for section := ""; section != "*end"; {
		line, err := nextKeyLine(lines)
		switch {
		case err != nil:
		case line == "*version" || section != "" && (line == "*threads" || line == "*methods" || line == "*end"):
			section = line
		case line != "":
			err = key.addLine(section, line)
		}
		if err != nil {
			return Key{}, fmt.Errorf("line %d of the key: %w", lines.Number(), err)
		}
	}
	if key.Version == 0 {
		return Key{}, errors.New("the key has no version number")
	}
	return key, nil
}

// nextKeyLine reads past a lone CR, as a VM writes the one in a thread's name as it is.
func nextKeyLine(lines *text.Reader) (string, error) {
	var joined []byte
	for {
		part, err := lines.Next()
		if err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is no proper end
			return "", err
		}
		if err := checkKeySize(lines.Number(), lines.Offset()); err != nil {
			return "", err
		}
		joined = append(append(joined, part...), '\r')
		if err == nil && lines.End() == "\r" {
			continue
		}
		line := strings.TrimRight(string(joined), "\r")
		if (err != nil || lines.End() == "") && line != "*end" {
			return "", errors.New("the file ends before *end, and so before its records")
		}
		return line, nil
	}
}

func (k *Key) addLine(section, line string) error {
	switch section {
	case "*version":
		if k.Version == 0 {
			version, err := strconv.Atoi(strings.TrimSpace(line))
			if err != nil || version < 1 {
				return fmt.Errorf("want a version number, got %.40q", line)
			}
			k.Version = version
			return nil
		}
		name, value, _ := strings.Cut(line, "=")
		k.Options = append(k.Options, Option{name, value})
	case "*threads":
		id, name, hasTab := strings.Cut(line, "\t")
		number, err := strconv.ParseInt(id, 10, 32)
		// A VM writes a line end in a thread's name as it is.
		if last := len(k.Threads) - 1; (err != nil || !hasTab) && last >= 0 && len(k.Threads[last].Name) < maxNameBytes {
			k.Threads[last].Name += "\n" + line
			return nil
		}
		if err != nil {
			return fmt.Errorf("want a thread's id, a tab and its name, got %.40q", line)
		}
		k.Threads = append(k.Threads, Thread{int(number), name})
	case "*methods":
		method, err := parseMethod(line)
		k.Methods = append(k.Methods, method)
		return err
	default:
		return fmt.Errorf("want *version, got %.40q", line)
	}
	return nil
}

func parseMethod(line string) (Method, error) {
	fields := strings.SplitN(line, "\t", 6)
	id, err := strconv.ParseUint(fields[0], 0, 32)
	if err != nil || len(fields) < 2 {
		return Method{}, fmt.Errorf("want a function's id, a tab and its name, got %.40q", line)
	}
	count := len(fields)
	fields = append(fields, "", "", "", "")
	if _, err := strconv.Atoi(fields[3]); count == 2 || count == 4 && err == nil {
		return Method{ID: uint32(id), Name: fields[1], Source: fields[2], Line: fields[3]}, nil
	}
	return Method{uint32(id), fields[1], fields[2], fields[3], fields[4], fields[5]}, nil
}
