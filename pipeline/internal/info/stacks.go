package info

import (
	"fmt"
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

func (t *ThreadInfo) setStackUse(use event.StackUse, methods []*event.Method) {
	t.StackBytes = use.Bytes
	var path []string
	for _, id := range use.Path {
		path = append(path, methods[id].FullName())
	}
	if path != nil {
		t.StackPath = &path
	}
}

// stackTable returns nil if no thread's stack use is known.
func (d *Description) stackTable() *words.Table {
	table := words.NewTable("rrll", "STACK BYTES", "PID", "THREAD", "DEEPEST IN")
	known := false
	for _, p := range d.Processes {
		for _, t := range p.Threads {
			if t.StackBytes > 0 {
				known = true
				table.Add(words.Number(t.StackBytes), fmt.Sprint(t.PID), t.Name, pathText(t.StackPath))
			}
		}
	}
	if !known {
		return nil
	}
	return table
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
