package report

import (
	"io"
	"strings"

	"emutrace/pipeline/internal/format/page"
)

// WritePage writes a comparison as a page.
func WritePage(w io.Writer, r *Profile, title string, megahertz float64) error {
	shown := InText(r, megahertz)
	return page.WriteChange(w, page.Comparison{
		Title: title, ByCall: r.byCall, ByPath: r.byPath, Megahertz: megahertz,
		Heading: strings.Split(shown.timeText()+shown.changeText(), "\n"), Ending: r.endingSentences(),
	})
}
