package page

import (
	"strings"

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
	Path string         `json:"path"`
	Note string         `json:"note"`
	Text map[int]string `json:"text"` // by line
}

func (d *data) addLines(o Options) {
	lines := d.cpu.Lines()
	if len(lines) == 0 {
		return
	}
	sources := o.FindSources(d.cpu, lines)
	indexes := map[string]int{}
	textBytes := 0
	for _, total := range lines[:min(len(lines), mostLines)] {
		name := total.Line.File
		file := sources.File(name)
		if _, known := indexes[name]; !known {
			indexes[name] = len(d.Sources)
			shown := sourceFile{Path: words.Printable(name), Text: map[int]string{}}
			if file.Problem != nil {
				shown.Note = words.Printable(file.Problem.Error())
			}
			d.Sources = append(d.Sources, shown)
		}
		d.Lines.add(d.number(total.Method), uint64(indexes[name]), uint64(total.Line.Number), total.Exclusive, total.Count)
		text := d.Sources[indexes[name]].Text
		first, last := max(total.Line.Number-contextLines, 1), min(total.Line.Number+contextLines, len(file.Lines))
		for number := first; number <= last && textBytes < mostTextBytes; number++ {
			if _, known := text[number]; !known {
				line := file.Line(number)
				text[number] = strings.ToValidUTF8(line[:min(len(line), longestLine)], "")
				textBytes += len(text[number]) + len(`"1000":"",`)
			}
		}
	}
}
