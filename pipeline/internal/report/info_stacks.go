package report

import (
	"fmt"
	"slices"
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/words"
)

// pathMethods returns by id the methods of a profile and of its threads' stack use, with namesakes told apart.
func pathMethods(p *profile.Profile) []*event.Method {
	var used event.Used
	for _, id := range p.Children(profile.Root) {
		for _, method := range p.Table.StackUse(p.Nodes[id].Thread).Path {
			used.Add(method)
		}
	}
	for _, use := range p.Table.HandlerStackUse() {
		for _, method := range use.Path {
			used.Add(method)
		}
	}
	if len(used.IDs) == 0 {
		return nil
	}
	for _, n := range p.Nodes {
		if n.Method != profile.NoMethod {
			used.Add(n.Method)
		}
	}
	return p.Table.Shown(used.IDs)
}

func pathOf(use event.StackUse, methods []*event.Method) (path []string) {
	for _, id := range use.Path {
		path = append(path, methods[id].FullName())
	}
	return path
}

func (t *ThreadInfo) setStackUse(use event.StackUse, methods []*event.Method) {
	t.StackBytes = use.Bytes
	t.StackSize = use.Size
	if path := pathOf(use, methods); path != nil {
		t.StackPath = &path
	}
}

// stackTable returns nil if no stack's use is known.
func (d *Description) stackTable() *words.Table {
	var rows [][]string
	hasSizes := false
	for _, p := range d.Processes {
		for _, t := range p.Threads {
			if t.StackBytes > 0 {
				hasSizes = hasSizes || t.StackSize > 0
				rows = append(
					rows,
					[]string{words.Number(t.StackBytes), t.roomText(), fmt.Sprint(t.PID), t.Name, pathText(t.StackPath)},
				)
			}
		}
	}
	for _, h := range d.HandlerStacks {
		name := "(handlers)"
		if h.Core > 0 {
			name = fmt.Sprintf("(handlers of core %d)", h.Core)
		}
		rows = append(rows, []string{words.Number(h.StackBytes), "", "", name, pathText(&h.StackPath)})
	}
	if rows == nil {
		return nil
	}
	table := words.NewTable("rrll", "STACK BYTES", "PID", "THREAD", "DEEPEST IN")
	if hasSizes {
		table = words.NewTable("rrrll", "STACK BYTES", "LEFT", "PID", "THREAD", "DEEPEST IN")
	}
	for _, row := range rows {
		if !hasSizes {
			row = slices.Delete(row, 1, 2)
		}
		table.Add(row...)
	}
	return table
}

func (t ThreadInfo) roomText() string {
	switch {
	case t.StackSize == 0:
		return ""
	case t.StackBytes > t.StackSize:
		return "overflows by " + words.Number(t.StackBytes-t.StackSize)
	}
	return words.Number(t.StackSize - t.StackBytes)
}

// pathText writes a function that calls itself once, and only the ends of a path that is still long.
func pathText(path *[]string) string {
	if path == nil {
		return ""
	}
	var parts []string
	for rest := *path; len(rest) > 0; {
		times := 1
		for times < len(rest) && rest[times] == rest[0] {
			times++
		}
		part := rest[0]
		if times > 1 {
			part += fmt.Sprintf(" (%s times)", words.Number(times))
		}
		parts = append(parts, part)
		rest = rest[times:]
	}
	const end = 10
	if len(parts) > 2*end+1 {
		return strings.Join(parts[:end], " > ") + " > ... > " + strings.Join(parts[len(parts)-end:], " > ")
	}
	return strings.Join(parts, " > ")
}
