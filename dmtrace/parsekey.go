package dmtrace

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// Limits on a key, far above real use.
const (
	maxLineBytes = 1 << 20
	maxKeyBytes  = 1 << 27
	maxKeyLines  = 1 << 20
)

var errKeyTooLong = fmt.Errorf("the key is too long; the limits are %d lines and %d bytes; trace fewer methods", maxKeyLines, maxKeyBytes)

// parseKey reads up to and including the "*end" line, and says how many bytes that was.
func parseKey(r *bufio.Reader) (key Key, size int64, err error) {
	section := ""
	for number := 1; section != "*end"; number++ {
		raw, err := r.ReadSlice('\n')
		size += int64(len(raw))
		line := strings.TrimRight(string(raw), "\r\n")
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			err = fmt.Errorf("it is too long; the limit is %d bytes; check that the file was copied as binary", maxLineBytes)
		case errors.Is(err, io.EOF) && line != "*end":
			err = errors.New("the file ends before *end, and so before its records")
		case err != nil && !errors.Is(err, io.EOF):
		case size > maxKeyBytes || number > maxKeyLines:
			err = errKeyTooLong
		case line == "*version" || section != "" && (line == "*threads" || line == "*methods" || line == "*end"):
			section, err = line, nil
		case line != "":
			err = key.addLine(section, line)
		}
		if err != nil {
			return Key{}, 0, fmt.Errorf("line %d of the key: %w", number, err)
		}
	}
	if key.Version == 0 {
		return Key{}, 0, errors.New("the key has no version number")
	}
	return key, size, nil
}

func (k *Key) addLine(section, line string) (err error) {
	switch section {
	case "*version":
		if k.Version == 0 {
			if k.Version, err = strconv.Atoi(strings.TrimSpace(line)); err != nil || k.Version < 1 {
				return fmt.Errorf("want a version number, got %.40q", line)
			}
			return nil
		}
		name, value, _ := strings.Cut(line, "=")
		k.Options = append(k.Options, Option{name, value})
	case "*threads":
		id, name, _ := strings.Cut(line, "\t")
		number, err := strconv.ParseInt(id, 10, 32)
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
		return Method{}, fmt.Errorf("want a method's id, a tab and its name, got %.40q", line)
	}
	count := len(fields)
	fields = append(fields, "", "", "", "")
	if _, err := strconv.Atoi(fields[3]); count == 2 || count == 4 && err == nil {
		return Method{ID: uint32(id), Name: fields[1], Source: fields[2], Line: fields[3]}, nil
	}
	return Method{uint32(id), fields[1], fields[2], fields[3], fields[4], fields[5]}, nil
}
