// Package page writes a profile as one HTML page that needs nothing else: a
// flame graph and a table of functions.
package page

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"

	"emutrace/pipeline/internal/profile"
)

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style string
	//go:embed model.js
	modelScript string
	//go:embed flame.js
	flameScript string
	//go:embed table.js
	tableScript string
	//go:embed main.js
	mainScript string
)

// Write writes the page. Names from the trace reach it only as JSON, and the
// page's policy lets no other script run and nothing be fetched.
func Write(w io.Writer, p *profile.Profile) error {
	layout, err := template.New("page").Parse(markup)
	if err != nil {
		return err
	}
	script := modelScript + flameScript + tableScript + mainScript
	return layout.Execute(w, struct {
		Policy string
		Style  template.CSS
		Script template.JS
		Data   *data
	}{
		Policy: "default-src 'none'; img-src data:; style-src " + digest(style) + "; script-src " + digest(script),
		Style:  template.CSS(style), Script: template.JS(script), Data: newData(p),
	})
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
