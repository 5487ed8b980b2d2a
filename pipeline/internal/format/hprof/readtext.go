package hprof

import (
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"emutrace/pipeline/internal/diag"
	"emutrace/symbols/text"
)

// The lines of the text form that matter. Its legend has none like them.
var (
	textStart = regexp.MustCompile(
		`^\s*(JAVA PROFILE [\d.]+,|THREAD START \(obj=|THREAD END \(id|TRACE \d+:|CPU (SAMPLES|TIME \(ms\)) BEGIN)`)
	titleLine  = regexp.MustCompile(`^JAVA PROFILE ([\d.]+), created (.*)`)
	threadLine = regexp.MustCompile(
		`^THREAD (?:START|END) \((?:obj=\w+, )?id = (\d{1,9})(?:, name="(.*)", group=.*)?\)$`)
	traceLine    = regexp.MustCompile(`^TRACE (\d{1,9}):(?: \(thread=(\d{1,9})\))?`)
	frameLine    = regexp.MustCompile(`^(.*)\(([^()]*?)(?::(\d{1,9}|[A-Za-z ]+))?\)$`)
	samplesLine  = regexp.MustCompile(`^CPU (SAMPLES|TIME \(ms\)) BEGIN \(total = (\d{1,15})\)(?: (.*))?`)
	rankLine     = regexp.MustCompile(`^\d+?\s*(\d{1,3}[.,]\d+|\d{1,3})%\s*([\d.,]+)%\s+(\d{1,12})\s+(\d{1,9})(\s|$)`)
	errOpenTable = diag.Damaged(errors.New("cut short in its table of CPU samples"))
)

// RecognizeText reports whether a text starts as the text form does.
func RecognizeText(start []byte) bool { return textStart.Match(start) }

type textReader struct {
	*File
	stringIDs map[string]ID
	classIDs  map[string]uint32
	frameIDs  map[string]ID
	trace     *uint32 // whose frames are being listed
	ranking   bool    // in the table of CPU samples
}

// ReadText reads the threads, traces and CPU samples of the text form. With an
// error it returns what came before.
func ReadText(in io.Reader) (*File, error) {
	r := textReader{
		File: newFile(Header{}), stringIDs: map[string]ID{"": 0},
		classIDs: map[string]uint32{}, frameIDs: map[string]ID{},
	}
	for lines := text.NewReader(in); ; {
		line, err := lines.Next()
		switch {
		case err == io.EOF && r.ranking: //nolint:errorlint // a wrapped EOF is no proper end
			return r.File, errOpenTable
		case err == io.EOF: //nolint:errorlint // a wrapped EOF is no proper end
			return r.File, nil
		case err != nil:
			return r.File, fmt.Errorf("line %d: %w", lines.Number(), err)
		}
		if err := r.read(string(line)); err != nil {
			return r.File, diag.Damaged(fmt.Errorf("line %d: %w", lines.Number(), err))
		}
	}
}

// number converts digits that a pattern has matched.
func number(digits string) uint64 {
	n, _ := strconv.ParseUint(digits, 10, 64)
	return n
}

func (r *textReader) read(raw string) error {
	r.noteEnding(raw)
	line := strings.TrimSpace(raw)
	switch {
	case line == "":
		return nil
	case r.ranking:
		return r.readRank(line)
	case strings.Contains(line, ")\t"), strings.Contains(line, ":\t"), strings.Contains(line, ")TRACE "):
		return text.ErrGlued
	case r.trace != nil && (raw[0] == '\t' || raw[0] == ' '):
		return r.readFrame(line)
	}
	r.trace = nil
	if m := traceLine.FindStringSubmatch(line); m != nil {
		r.trace = new(uint32(number(m[1])))
		r.traces[*r.trace] = trace{thread: uint32(number(m[2]))}
		r.Records[Trace]++
	} else if m := threadLine.FindStringSubmatch(line); m != nil {
		r.threads = append(r.threads, thread{serial: uint32(number(m[1])), name: r.intern(m[2])})
	} else if m := titleLine.FindStringSubmatch(line); m != nil {
		r.Version = m[1]
		r.setDate(m[2])
	} else if m := samplesLine.FindStringSubmatch(line); m != nil {
		r.Samples = &Samples{Total: number(m[2]), AreMilliseconds: m[1] != "SAMPLES"}
		r.ranking = true
		r.Records[CPUSamples]++
		r.setDate(m[3])
	}
	return nil
}

func (r *textReader) setDate(text string) {
	if date, err := time.Parse(time.ANSIC, text); err == nil && r.Date.IsZero() {
		r.Date = date
	}
}

func (r *textReader) readRank(line string) error {
	switch m := rankLine.FindStringSubmatch(line); {
	case strings.Count(line, "%") > 2:
		return text.ErrGlued
	case m != nil && r.Samples.AreMilliseconds:
		r.addTime(percentage(m[1]), percentage(m[2]), uint32(number(m[4])))
	case m != nil:
		r.Samples.Counts = append(r.Samples.Counts, Count{number(m[3]), uint32(number(m[4]))})
	case line == "CPU SAMPLES END" || line == "CPU TIME (ms) END":
		r.ranking = false
	case !strings.HasPrefix(line, "rank"):
		return fmt.Errorf("want rank, self, accum, count and trace, got %.60q", line)
	}
	return nil
}

// percentage converts a number that a pattern has matched. Its decimal mark is that of the VM's locale.
func percentage(digits string) float64 {
	n, _ := strconv.ParseFloat(strings.Replace(digits, ",", ".", 1), 64)
	return n
}

// addTime takes a row of cpu=times, which gives its time only as a share. Its count is of calls.
func (r *textReader) addTime(self, accumulated float64, trace uint32) {
	milliseconds := math.Round(self / 100 * float64(r.Samples.Total))
	r.Samples.Counts = append(r.Samples.Counts, Count{uint64(milliseconds), trace})
	r.Samples.isWhole = accumulated >= 100
}

func (r *textReader) readFrame(line string) error {
	if strings.HasPrefix(line, "<empty") {
		return nil
	}
	if r.frameIDs[line] == 0 {
		m := frameLine.FindStringSubmatch(line)
		if m == nil {
			return fmt.Errorf("want a frame such as pkg.Class.method(File.java:12), got %.60q", line)
		}
		r.frameIDs[line] = ID(len(r.frameIDs) + 1)
		r.addFrame(r.frameIDs[line], r.frameOf(m[1], m[2]))
	}
	t := r.traces[*r.trace]
	t.frames = append(t.frames, r.frameIDs[line])
	r.traces[*r.trace] = t
	return nil
}

func (r *textReader) frameOf(name, source string) frame {
	fr := frame{line: unknownLine}
	if source != "Unknown Source" && source != "Native Method" && source != "<Unknown Source>" {
		fr.source = r.intern(source)
	}
	beforeSignature, _, _ := strings.Cut(name, "(")
	dot := strings.LastIndexByte(beforeSignature, '.')
	if isGuestFile(source) {
		fr.line = nativeLine
		for _, file := range []string{path.Base(source), strings.Trim(source, "[]")} {
			if strings.HasPrefix(name, file+".") {
				dot = len(file) // both a file and a function may have dots
			}
		}
	}
	className := noClass
	if dot > 0 {
		className, name = name[:dot], name[dot+1:]
	}
	if r.classIDs[className] == 0 {
		r.classIDs[className] = uint32(len(r.classIDs) + 1)
		r.addClass(class{serial: r.classIDs[className], name: r.intern(className)})
	}
	fr.class = r.classIDs[className]
	fr.name = r.intern(name)
	return fr
}

func (r *textReader) intern(text string) ID {
	id, known := r.stringIDs[text]
	if !known {
		id = ID(len(r.stringIDs))
		r.stringIDs[text] = id
		r.addString(id, text)
	}
	return id
}
