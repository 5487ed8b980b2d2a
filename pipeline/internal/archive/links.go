package archive

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
)

// maxHeldBytes is how much of an archive that cannot be read twice stays in
// memory, in case a later link gives a member the name of a stream.
const maxHeldBytes = 1 << 24

// catalog is the files and links of one archive. A link may come before or after
// its target, so links are followed when the archive has been read. They lead
// only to its members, never to files of the host.
type catalog struct {
	prefix  string // the archive's path in those around it
	file    *File  // nil if the archive cannot be opened again
	entries map[string]*entry
	links   []string
	wanted  map[string]bool // the targets, as far as known, of links named as streams
}

// entry is a file or a link. Hard links share the entry of their target.
type entry struct {
	path     string
	target   string // of a link
	position int    // among the archive's members
	file     *File  // nil if the content was read past and not saved
	isKept   bool   // as a stream or a trace
	unread   *Unread
}

func (c *catalog) addSymlink(name, target string) {
	if path.IsAbs(target) { // tar and zip drop the leading slash from members' names
		c.addLink(name, memberPath(c.prefix, target))
	} else {
		c.addLink(name, path.Join(path.Dir(name), target))
	}
}

func (c *catalog) addHardLink(name, target string) {
	target = memberPath(c.prefix, target)
	if e := c.entries[target]; e != nil {
		c.entries[name] = e
		c.links = append(c.links, name)
	} else {
		c.addLink(name, target)
	}
}

func (c *catalog) addLink(name, target string) {
	c.entries[name] = &entry{path: name, target: target}
	c.links = append(c.links, name)
	if isStream(name) && !isIgnored(name) || c.wanted[name] {
		c.wanted[c.resolve(name)] = true
	}
}

// resolve returns the path that a name leads to, through links to files and to directories.
func (c *catalog) resolve(name string) string {
	const longestChain = 40 // as in Linux
	for range longestChain {
		link := c.firstLinkIn(name)
		if link == "" {
			break
		}
		name = path.Clean(c.entries[link].target + name[len(link):])
	}
	return name
}

// firstLinkIn returns the shortest part of a path that is a link, or "".
func (c *catalog) firstLinkIn(name string) string {
	for end := 1; end <= min(len(name), longestPath); end++ {
		if end < len(name) && name[end] != '/' {
			continue
		}
		if e := c.entries[name[:end]]; e != nil && e.target != "" {
			return name[:end]
		}
	}
	return ""
}

// addMember visits a member, and remembers what links to it will need.
func (s *scan) addMember(c *catalog, m member, position int) error {
	e := &entry{path: m.path, position: position, file: m.inPlace}
	c.entries[m.path] = e
	if m.inPlace == nil && c.file == nil && !isStream(m.path) {
		if err := s.hold(e, &m, c.wanted[m.path]); err != nil {
			return err
		}
	}
	keptBefore := s.kept[m.path]
	unreadBefore := len(s.Unread)
	err := s.visit(m)
	if kept := s.kept[m.path]; kept != keptBefore {
		e.file = kept
		e.isKept = true
	}
	if last := len(s.Unread) - 1; last >= unreadBefore && s.Unread[last].Member == m.path {
		e.unread = new(s.Unread[last])
	}
	return err
}

// hold saves a member that can be read only once, if a link wants it or it is small.
func (s *scan) hold(e *entry, m *member, wanted bool) error {
	switch {
	case wanted:
		file, err := s.keepFile(m.path, m.content, m.size)
		e.file = file
		m.inPlace = file
		return err
	case m.size == 0 || m.size <= maxHeldBytes-s.held && !isIgnored(m.path):
		content := make([]byte, m.size)
		n, err := io.ReadFull(m.content, content) // m.content repeats the error
		s.held += m.size
		if err == nil {
			e.file = InMemory(s.ctx, content)
		}
		m.content = &stickyReader{in: io.MultiReader(bytes.NewReader(content[:n]), m.content)}
	}
	return nil
}

// followLinks gives each link what its target would be under the link's name.
func (s *scan) followLinks(c *catalog) error {
	if len(c.links) == 0 {
		return nil
	}
	slices.Sort(c.links)
	c.links = slices.DeleteFunc(slices.Compact(c.links), isIgnored)
	if err := s.fetchTargets(c); err != nil {
		return err
	}
	keptPaths := slices.Sorted(maps.Keys(s.kept))
	for _, name := range c.links {
		if err := s.followLink(c, name, keptPaths); err != nil {
			return err
		}
	}
	return nil
}

func (s *scan) followLink(c *catalog, name string, keptPaths []string) error {
	target := c.entries[c.resolve(name)]
	switch {
	case target == nil || target.target != "":
		if isStream(name) || s.comesClose(name, nil) {
			err := fmt.Errorf("it is a link to %s, which is no file in the archive; pack it again with 'tar -h'",
				c.entries[name].target)
			s.Unread = append(s.Unread, Unread{Member: name, Err: err})
		}
	case target.path == name: // it replaced the link, or tar was given it twice
	case isStream(name) || target.isKept && !isStream(target.path):
		s.kept[name] = target.fileNamed(name)
	case isStream(target.path) || isIgnored(target.path): // so its content has not been looked at
		if target.file != nil {
			return s.visit(member{path: name, inPlace: target.fileNamed(name)})
		}
	case target.unread != nil:
		s.Unread = append(s.Unread, Unread{Member: name, Err: target.unread.Err, Head: target.unread.Head})
	default:
		return s.linkInnerArchive(name, target.path, keptPaths)
	}
	return s.ctx.Err()
}

// linkInnerArchive repeats under a link's name whatever was kept from inside its target.
func (s *scan) linkInnerArchive(name, target string, keptPaths []string) error {
	first, _ := slices.BinarySearch(keptPaths, target+"/")
	for _, kept := range keptPaths[first:] {
		inside, ok := strings.CutPrefix(kept, target+"/")
		if !ok {
			break
		}
		linked := path.Join(name, inside)
		if err := s.count(linked, ""); err != nil {
			return err
		}
		s.kept[linked] = s.kept[kept]
	}
	return nil
}

// fileNamed returns the entry's content, or a file that says why that is gone.
func (e *entry) fileNamed(name string) *File {
	file := File{stored: func() (io.ReadCloser, error) {
		return nil, fmt.Errorf("it is a link to %s, in an archive that can be read only once; "+
			"unpack it with tar first", e.path)
	}}
	if e.file != nil {
		file = *e.file
	}
	file.Name = path.Base(name)
	return &file
}

// fetchTargets reads a tar archive again for the members that links have shown to be streams.
func (s *scan) fetchTargets(c *catalog) error {
	missing := map[int]*entry{}
	for _, name := range c.links {
		if e := c.entries[c.resolve(name)]; isStream(name) && e != nil && e.target == "" && e.file == nil {
			missing[e.position] = e
		}
	}
	if len(missing) == 0 || c.file == nil {
		return nil
	}
	r, err := c.file.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	members := tar.NewReader(r)
	for position := 0; len(missing) > 0; position++ {
		h, err := members.Next()
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return describeDamage("tar archive", err)
		}
		e := missing[position]
		if e == nil {
			continue
		}
		e.file, err = s.keepFile(e.path, &stickyReader{in: members, what: "tar archive"}, h.Size)
		if isFatal(err) {
			return err
		}
		delete(missing, position)
	}
	return nil
}
