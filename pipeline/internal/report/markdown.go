package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"emutrace/pipeline/internal/words"
)

// WriteMarkdown writes a comparison as a comment for a review. verdict is that of the gate, if there is one.
func WriteMarkdown(w io.Writer, r *Profile, isGated bool, verdict error) error {
	const mostRows = 50
	var text strings.Builder
	row := func(cells ...string) { text.WriteString("| " + strings.Join(cells, " | ") + " |\n") }
	switch {
	case verdict != nil:
		text.WriteString("**The gate fails:** " + code(verdict.Error()) + "\n\n")
	case isGated:
		text.WriteString("**The gate passes.**\n\n")
	}
	text.WriteString(strings.ReplaceAll(r.timeText()+r.changeText(), "\n", "\n\n") + "\n")
	for _, sentence := range r.endingSentences() {
		text.WriteString("\n" + code(sentence) + "\n")
	}
	if len(r.Benchmarks) > 0 {
		text.WriteString("\n| Benchmark | Base | Now | Change | Verdict |\n|---|--:|--:|--:|---|\n")
	}
	for _, b := range r.Benchmarks[:min(len(r.Benchmarks), mostRows)] {
		verdict := b.Verdict
		if verdict == fails || verdict == gone {
			verdict = "**" + verdict + "**"
		}
		row(codeInCell(b.Name), r.cell(b.BaseTime), r.cell(b.Time), b.percentText(), verdict)
	}
	if more := len(r.Benchmarks) - mostRows; more > 0 {
		fmt.Fprintf(&text, "\nAnd %s more, which grew less.\n", words.Number(more))
	}
	if len(r.Causes) > 0 {
		text.WriteString("\n| Where most of the change arises | Change | Why |\n|---|--:|---|\n")
	}
	for _, c := range r.Causes {
		row(codeInCell(strings.Join(c.shortPath(), " > ")), r.deltaCell(c.Change), c.Why)
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// code quotes a text from a trace, so that it is no markup, no link and no mention of a user.
func code(text string) string {
	const longest = 1000
	text = words.Printable(cmp.Or(text, "?"))
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "..."
	}
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}

// codeInCell keeps a bar from ending the cell. Readers differ on one that follows a backslash, so a blank parts those.
func codeInCell(text string) string {
	return strings.NewReplacer(`\|`, `\ \|`, "|", `\|`).Replace(code(text))
}
