package tracefile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"emutrace/dmtrace"
	"emutrace/pipeline/internal/event"
)

// stackKey holds a thread's stack use: the bytes, and the ids of its path. A long path
// goes on in further keys of the same name, as readers limit the length of a line.
const (
	stackKey      = "emutrace-stack-"
	framesPerLine = 256
)

// stackOptions also gives an id to each method of a path that a filter has kept out of the records.
func (w *Writer) stackOptions() (options []dmtrace.Option) {
	for _, thread := range w.threads {
		use := w.table.StackUse(thread)
		if use.Bytes == 0 {
			continue
		}
		parts := slices.Collect(slices.Chunk(use.Path, framesPerLine))
		if len(parts) == 0 {
			parts = append(parts, nil)
		}
		name := stackKey + strconv.Itoa(int(w.threadIDs[thread]))
		for _, part := range parts {
			var ids []string
			for _, method := range part {
				ids = append(ids, fmt.Sprintf("%#x", w.methodID(method)))
			}
			value := joinFields(strconv.FormatUint(use.Bytes, 10), strings.Join(ids, ":"))
			options = append(options, dmtrace.Option{Name: name, Value: value})
		}
	}
	return options
}

// restoreStackUse gives the table what stackOptions stored.
func (r *reading) restoreStackUse() error {
	for _, option := range r.Key.Options {
		number, isStack := strings.CutPrefix(option.Name, stackKey)
		if !isStack {
			continue
		}
		thread, bytes, path, ok := r.parseStack(number, option.Value)
		if !ok {
			r.table.Warn(fmt.Sprintf("the key %.40s is corrupt, so that thread's stack use is left out", option.Name))
			continue
		}
		use := r.table.StackUse(thread)
		use.Bytes = bytes
		for _, fileID := range path {
			method, err := r.methodID(fileID)
			if err != nil {
				return err
			}
			use.Path = append(use.Path, method)
		}
		r.table.SetStackUse(thread, use)
	}
	return nil
}

func (r *reading) parseStack(number, value string) (thread event.ThreadID, bytes uint64, path []uint32, ok bool) {
	fields := append(strings.Split(value, ","), "")
	threadID, threadErr := strconv.ParseUint(number, 10, 16)
	bytes, bytesErr := strconv.ParseUint(fields[0], 10, 64)
	if threadErr != nil || bytesErr != nil || r.threads[threadID] == nil {
		return 0, 0, nil, false
	}
	for _, text := range strings.FieldsFunc(fields[1], func(c rune) bool { return c == ':' }) {
		id, err := strconv.ParseUint(text, 0, 32)
		if _, declared := r.lines[uint32(id)]; err != nil || !declared {
			return 0, 0, nil, false
		}
		path = append(path, uint32(id))
	}
	return r.threads[threadID].id, bytes, path, true
}
