package page

import (
	"strings"

	"emutrace/pipeline/internal/symbolize"
	"emutrace/pipeline/internal/words"
)

const (
	// contextLines is how many are shown around each that ran. web/source.js shows as many.
	contextLines = 4
	// These bound the page. The hottest lines come first.
	mostLines     = 100_000
	mostTextBytes = 2 << 20
	longestLine   = 300
)

type sourceFile struct {
	Path string         `json:"path"` // its end, as far as that tells it from the others
	Note string         `json:"note"`
	Text map[int]string `json:"text"` // by line
}

// addLines gives the page the costs of lines, and their text if that was asked for.
func (d *data) addLines(o Options) {
	all := d.cpu.Lines()
	lines := all[:min(len(all), mostLines)]
	var files []string
	indexes := map[string]int{}
	for _, total := range lines {
		file := total.Line.File
		if _, known := indexes[file]; !known {
			indexes[file] = len(files)
			files = append(files, file)
		}
		d.Lines.add(d.number(total.Method), uint64(indexes[file]), uint64(total.Line.Number), total.Exclusive, total.Count)
	}
	short := symbolize.ShortNames(files)
	for _, file := range files {
		d.Sources = append(d.Sources, sourceFile{Path: words.Printable(short[file]), Text: map[int]string{}})
	}
	if o.FindSources == nil || len(lines) == 0 {
		return
	}
	sources := o.FindSources(d.cpu, all)
	textBytes := 0
	for _, total := range lines {
		if textBytes < mostTextBytes {
			textBytes += d.Sources[indexes[total.Line.File]].quote(sources.File(total.Line.File), total.Line.Number)
		}
	}
}

// quote adds a line and those around it, and returns how many bytes that adds to the page.
func (s *sourceFile) quote(file *symbolize.SourceFile, line int) (added int) {
	if file.Problem != nil {
		s.Note = words.Printable(withoutFolders(file.Problem.Error()))
	}
	for number := max(line-contextLines, 1); number <= min(line+contextLines, len(file.Lines)); number++ {
		if _, known := s.Text[number]; !known {
			text := file.Line(number)
			s.Text[number] = strings.ToValidUTF8(text[:min(len(text), longestLine)], "")
			added += len(s.Text[number]) + len(`"1000":"",`)
		}
	}
	return added
}
