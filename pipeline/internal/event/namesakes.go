package event

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// GeneratedFile is the file of code that the guest made and named as it ran.
const GeneratedFile = "[generated]"

// Identity is equal for the methods that are one function.
type Identity struct {
	spelling
	class, file, localTo string
	start                uint64
}

// spelling is what namesakes share.
type spelling struct {
	kind                   Kind
	scope, name, signature string
	inlined                bool // the mark tells an inlined function from its own copy
}

func (m *Method) spelling() spelling {
	s := spelling{kind: m.Kind, name: m.Name, signature: m.Signature, inlined: m.Inlined}
	if m.Kind == Java || m.Unnamed || m.Name == plt {
		s.scope = m.Class
	}
	return s
}

// Identity tells a function from its namesakes.
func (m *Method) Identity() Identity {
	id := Identity{spelling: m.spelling(), class: m.Class}
	if m.Kind == Java && !m.Unnamed {
		return id
	}
	id.file = cmp.Or(m.Origin.File, m.Place)
	id.localTo = m.LocalTo
	// A file's stubs count as one function, and so do the compilations of one generated method.
	if !m.Unnamed && m.Name != plt && m.Origin.File != GeneratedFile {
		id.start = m.Origin.Offset - m.Within
	}
	return id
}

// JoinParts sets Within for the methods that were addresses until a renaming found them to be inside functions.
// Each joins the nearest method before it that has its name.
func JoinParts(methods []Method) {
	var sorted []*Method
	for i := range methods {
		sorted = append(sorted, &methods[i])
	}
	slices.SortStableFunc(sorted, func(a, b *Method) int { return cmp.Compare(a.Origin.Offset, b.Origin.Offset) })
	starts := map[Identity]uint64{}
	for _, m := range sorted {
		id := m.Identity()
		id.start = 0
		if start, known := starts[id]; known && m.Origin.Inside {
			m.Within = m.Origin.Offset - start
		} else {
			starts[id] = m.Origin.Offset
		}
	}
}

// Namesakes tells apart the different functions of an output that have one name. Its zero value is empty.
type Namesakes struct {
	known map[Identity]bool
	// How many functions share a name and each further part of an identity.
	named                     map[spelling]int
	inClass, inFile, inSource map[Identity]int
}

// widened returns an identity without its start, then also without its source, and then also without its file.
func (id Identity) widened() (source, file, class Identity) {
	source = Identity{spelling: id.spelling, class: id.class, file: id.file, localTo: id.localTo}
	file = Identity{spelling: id.spelling, class: id.class, file: id.file}
	return source, file, Identity{spelling: id.spelling, class: id.class}
}

// Add notes that the output has a method.
func (n *Namesakes) Add(m *Method) {
	if n.known == nil {
		n.known, n.named = map[Identity]bool{}, map[spelling]int{}
		n.inClass, n.inFile, n.inSource = map[Identity]int{}, map[Identity]int{}, map[Identity]int{}
	}
	id := m.Identity()
	if n.known[id] {
		return
	}
	n.known[id] = true
	source, file, class := id.widened()
	n.named[id.spelling]++
	n.inClass[class]++
	n.inFile[file]++
	n.inSource[source]++
}

// Placed returns a method that was added, with as much of a Place as tells it from the others so far.
func (n *Namesakes) Placed(m *Method) *Method {
	id := m.Identity()
	place := ""
	switch {
	case m.Origin.File == "" && m.Place != "":
		return m // an earlier output's word is all that is known
	case n.named[id.spelling] > 1:
		place = n.placeOf(id)
	}
	if place == m.Place {
		return m
	}
	placed := *m
	placed.Place = place
	return &placed
}

func (n *Namesakes) placeOf(id Identity) string {
	source, file, class := id.widened()
	place := id.class
	if n.inClass[class] > n.inFile[file] {
		place = cmp.Or(id.file, place)
	}
	place = strings.Trim(place, "[]")
	if n.inFile[file] > n.inSource[source] && id.localTo != "" {
		place += ":" + id.localTo
	}
	if n.inSource[source] > 1 {
		place += fmt.Sprintf("+%#x", id.start)
	}
	return place
}

// Used gathers the methods that an output has met.
type Used struct {
	IDs []MethodID // in order of first use
	has []bool
}

// Add notes a use.
func (u *Used) Add(id MethodID) {
	if has := At(&u.has, id); !*has {
		*has = true
		u.IDs = append(u.IDs, id)
	}
}

// Shown returns, by id, the methods that an output uses, with namesakes told apart. The others are nil.
func (t *Table) Shown(used []MethodID) []*Method {
	methods := t.Methods()
	var namesakes Namesakes
	for _, id := range used {
		namesakes.Add(methods[id])
	}
	shown := make([]*Method, len(methods))
	for _, id := range used {
		shown[id] = namesakes.Placed(methods[id])
	}
	return shown
}

// PlacedNames returns every QualifiedName that the method could have among namesakes.
func (m *Method) PlacedNames() []string {
	names := []string{m.QualifiedName()}
	placed := *m
	for _, file := range []string{m.Class, m.Origin.File} {
		for _, source := range []string{"", ":" + m.LocalTo} {
			for _, offset := range []string{"", fmt.Sprintf("+%#x", m.Identity().start)} {
				placed.Place = strings.Trim(file, "[]") + source + offset
				names = append(names, placed.QualifiedName())
			}
		}
	}
	return names
}

var placeParts = regexp.MustCompile(`(?s)^(.*?)(?::([^:/]+?))?(?:\+0x[0-9a-f]+)?$`)

// SetPlace gives a method the file, or the Place, that an output wrote for it.
func (m *Method) SetPlace(place string) {
	m.Class = place
	if strings.ContainsAny(place, "/:+") {
		parts := placeParts.FindStringSubmatch(place)
		m.Class, m.LocalTo = path.Base(parts[1]), parts[2]
	}
	if m.Class != place {
		m.Place = place
	}
	if m.Class == "kernel" || m.Class == KernelFile {
		m.Class = KernelFile
		m.Kind = Kernel
	}
}

// PlacedClass is the class for a format that shows one before every name: the Place, where that says more.
func (m *Method) PlacedClass() string {
	if m.Place == "" || m.Place == strings.Trim(m.Class, "[]") {
		return m.Class
	}
	return m.Place
}

var (
	inFile   = regexp.MustCompile(`(?s)^(.+) \[([^][ ]+)\]$`)
	atOffset = regexp.MustCompile(`^([^()]+)\+(0x[0-9a-f]+)$`)
)

// ParseNative undoes QualifiedName and FullName for code that is not Java's, but leaves the signature in the Name.
// It reports whether the text named a file.
func ParseNative(text string) (m Method, hasFile bool) {
	m = Method{Label: Label{Name: text}, Kind: Native}
	// The patterns are slow, so each is tried only on a name that has its mark.
	switch {
	case strings.HasSuffix(text, "]") && inFile.MatchString(text):
		parts := inFile.FindStringSubmatch(text)
		m.Name = parts[1]
		m.SetPlace(parts[2])
	case strings.Contains(text, "+0x") && atOffset.MatchString(text):
		parts := atOffset.FindStringSubmatch(text)
		m.Name = parts[2]
		m.Unnamed = true
		m.SetPlace(parts[1])
	}
	return m, m.Class != ""
}
