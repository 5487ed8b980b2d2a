package page

import (
	"regexp"
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/symbolize"
)

// A page is made to be passed on, so it does not say where things are on its maker's machine. A file goes by its
// name, with only as many folders as tell it from the others.

func shortFileNames(table *event.Table) map[string]string {
	var files []string
	for _, m := range table.Methods() {
		files = append(files, m.Origin.File, m.Source)
	}
	return symbolize.ShortNames(files)
}

// withoutPaths returns a method as the page may show it.
func withoutPaths(m *event.Method, files map[string]string) *event.Method {
	shown := *m
	shown.Source = files[m.Source]
	shown.Origin.File = files[m.Origin.File]
	if m.Origin.File != "" && strings.HasPrefix(m.Place, m.Origin.File) {
		shown.Place = shown.Origin.File + m.Place[len(m.Origin.File):]
	} else {
		shown.Place = withoutFolders(m.Place)
	}
	return &shown
}

// folders matches the part of a path before its last name, where the path begins a word. A folder of an absolute path
// may have blanks in its name.
var folders = regexp.MustCompile(`(^|[\s"']\(?)(?:` +
	`(?:[A-Za-z]:)?[/\\](?:[^/\\"',;:()]+[/\\])*|` + // absolute
	`(?:[^\s/\\"'()]+[/\\])+)`) // relative

// withoutFolders leaves only the last name of each path in a message.
func withoutFolders(text string) string { return folders.ReplaceAllString(text, "$1") }
