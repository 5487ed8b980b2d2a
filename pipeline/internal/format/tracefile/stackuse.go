package tracefile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"emutrace/dmtrace"
	"emutrace/pipeline/internal/event"
)

// These keys hold the stack use of a thread, and of a core's handlers: the bytes, the ids of its path, and the stack's
// size if that is known. A long path goes on in further keys of the same name, as readers limit the length of a line.
const (
	stackKey        = "emutrace-stack-"
	handlerStackKey = "emutrace-handler-stack-"
	framesPerLine   = 256
)

// stackOptions also gives an id to each method of a path that a filter has kept out of the records.
func (w *Writer) stackOptions() (options []dmtrace.Option) {
	for _, thread := range w.threads {
		options = append(options, w.stackOption(fmt.Sprint(stackKey, w.threadIDs[thread]), w.table.StackUse(thread))...)
	}
	handlers := w.table.HandlerStackUse()
	for _, core := range slices.Sorted(maps.Keys(handlers)) {
		options = append(options, w.stackOption(fmt.Sprint(handlerStackKey, core), handlers[core])...)
	}
	return options
}

func (w *Writer) stackOption(name string, use event.StackUse) (lines []dmtrace.Option) {
	parts := slices.Collect(slices.Chunk(use.Path, framesPerLine))
	if len(parts) == 0 && use.Bytes > 0 {
		parts = append(parts, nil)
	}
	for _, part := range parts {
		var ids []string
		for _, method := range part {
			ids = append(ids, fmt.Sprintf("%#x", w.methodID(method)))
		}
		fields := []string{strconv.FormatUint(use.Bytes, 10), strings.Join(ids, ":")}
		if use.Size > 0 {
			fields = append(fields, strconv.FormatUint(use.Size, 10))
		}
		lines = append(lines, dmtrace.Option{Name: name, Value: joinFields(fields...)})
	}
	return lines
}

// restoreStackUse gives the table what stackOptions stored.
func (r *reading) restoreStackUse() error {
	for _, option := range r.Key.Options {
		number, isThreads := strings.CutPrefix(option.Name, stackKey)
		number, isHandlers := strings.CutPrefix(number, handlerStackKey)
		if !isThreads && !isHandlers {
			continue
		}
		owner, numberErr := strconv.ParseUint(number, 10, 16)
		use, path, ok := r.parseStack(option.Value)
		if !ok || numberErr != nil || isThreads && r.threads[owner] == nil {
			r.table.Warn(fmt.Sprintf("the key %.40s is corrupt, so that thread's stack use is left out", option.Name))
			continue
		}
		for _, fileID := range path {
			method, err := r.methodID(fileID)
			if err != nil {
				return err
			}
			use.Path = append(use.Path, method)
		}
		if isThreads {
			use.Path = append(r.table.StackUse(r.threads[owner].id).Path, use.Path...)
			r.table.SetStackUse(r.threads[owner].id, use)
		} else {
			use.Path = append(r.table.HandlerStackUse()[int(owner)].Path, use.Path...)
			r.table.SetHandlerStackUse(int(owner), use)
		}
	}
	return nil
}

func (r *reading) parseStack(value string) (use event.StackUse, path []uint32, ok bool) {
	fields := append(strings.Split(value, ","), "", "")
	bytes, bytesErr := strconv.ParseUint(fields[0], 10, 64)
	size, sizeErr := strconv.ParseUint(cmp.Or(fields[2], "0"), 10, 64)
	if bytesErr != nil || sizeErr != nil {
		return use, nil, false
	}
	for _, text := range strings.FieldsFunc(fields[1], func(c rune) bool { return c == ':' }) {
		id, err := strconv.ParseUint(text, 0, 32)
		if _, declared := r.lines[uint32(id)]; err != nil || !declared {
			return use, nil, false
		}
		path = append(path, uint32(id))
	}
	return event.StackUse{Bytes: bytes, Size: size}, path, true
}
