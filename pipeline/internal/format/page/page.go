// Package page writes one HTML file that needs nothing else: a timeline, a flame graph, a bottom-up tree,
// and a table of functions with their source. The scripts in web are modules, each with one job.
package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"regexp"
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/symbolize"
)

// These keep the page small and quick. The table of functions is exact regardless.
const (
	mostNodes  = 150_000
	mostPoints = 600_000
)

var (
	//go:embed web/page.html
	markup string
	//go:embed web/page.css
	style string
	//go:embed web/*.js
	scripts embed.FS
)

// Options are what a page needs beside its stream.
type Options struct {
	Title string
	// OnWallClock makes the page open with wall time.
	OnWallClock bool
	// Megahertz, if not 0, is the clock rate at which the page shows cycles and instructions as time.
	Megahertz float64
	// ShowsCores gives each core a lane, if the stream tells of any. A stream that lacks threads would show them idle.
	ShowsCores bool
	// FindSources returns the files that a profile's lines are in. If it is nil, the page quotes none.
	FindSources func(*profile.Profile, []profile.LineTotal) *symbolize.SourceFiles
}

// Writer is the sink of a page.
type Writer struct {
	*timelineBuilder
	options Options
}

// NewWriter returns a Writer with no calls.
func NewWriter(table *event.Table, o Options) *Writer {
	return &Writer{newTimelineBuilder(table, mostPoints), o}
}

// Finish writes the page.
func (w *Writer) Finish(out io.Writer) error {
	return write(out, markup, style, "main.js", newData(w.timelineBuilder, w.options))
}

// write fills in a page. Text from the trace reaches it only escaped, and the page's policy lets no other script run
// and nothing be fetched.
func write[Data *data | *changeData](out io.Writer, markup, style, module string, content Data) error {
	layout, err := template.New("page").Parse(markup)
	if err != nil {
		return err
	}
	var script bundle
	if err := script.add(module); err != nil {
		return err
	}
	return layout.Execute(out, struct {
		Policy string
		Style  template.CSS
		Script template.JS
		Data   Data
	}{
		Policy: "default-src 'none'; img-src data:; style-src " + digest(style) + "; script-src " + digest(script.String()),
		Style:  template.CSS(style), Script: template.JS(script.String()), Data: content,
	})
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// bundle joins modules into one, each after those that it imports. So their top-level names must all differ.
type bundle struct {
	strings.Builder
	added map[string]bool
}

var (
	importLine = regexp.MustCompile(`(?m)^import \{[^}]*\} from "\./(\w+\.js)";\n`)
	exportWord = regexp.MustCompile(`(?m)^export `)
)

func (b *bundle) add(name string) error {
	if b.added == nil {
		b.added = map[string]bool{}
	}
	if b.added[name] {
		return nil
	}
	b.added[name] = true
	content, err := scripts.ReadFile("web/" + name)
	if err != nil {
		return err
	}
	// A checkout on Windows may have other line ends, which a browser would change before it checks the digest.
	module := strings.ReplaceAll(string(content), "\r\n", "\n")
	for _, imported := range importLine.FindAllStringSubmatch(module, -1) {
		if err := b.add(imported[1]); err != nil {
			return err
		}
	}
	b.WriteString(exportWord.ReplaceAllString(importLine.ReplaceAllString(module, ""), ""))
	return nil
}
