package words

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Table lines up rows of text. Its cells may come from a trace.
type Table struct {
	align string
	rows  [][]string
}

// NewTable returns a table whose columns go left or right by the letters of
// align, 'l' and 'r'.
func NewTable(align string, header ...string) *Table {
	t := &Table{align: align}
	if len(header) > 0 {
		t.Add(header...)
	}
	return t
}

// Add adds a row. One with no cells is a blank line.
func (t *Table) Add(cells ...string) {
	for i, cell := range cells {
		cells[i] = Printable(cell)
	}
	t.rows = append(t.rows, cells)
}

func (t *Table) String() string {
	widths := make([]int, len(t.align))
	for _, row := range t.rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var text strings.Builder
	for _, row := range t.rows {
		var line string
		for i, cell := range row {
			switch {
			case t.align[i] == 'r':
				line += fmt.Sprintf("%*s  ", widths[i], cell)
			case i < len(row)-1:
				line += fmt.Sprintf("%-*s  ", widths[i], cell)
			default:
				line += cell
			}
		}
		text.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return text.String()
}

// Indent returns the margin of a call at a depth. Beyond a screen's width it
// gives the depth as a number.
func Indent(depth int) string {
	const spaces = "                                                                                "
	if 2*depth > len(spaces) {
		return fmt.Sprintf("%s[%d] ", spaces, depth)
	}
	return spaces[:2*depth]
}
