package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"slices"
	"sort"

	"emutrace/pipeline/internal/event"
)

// Function is a function of the source.
type Function struct {
	// Name is its linkage name, or else its name after those of its namespaces and classes.
	Name     string
	Declared event.Line
	// OutOfLine is a copy of it that is not inlined, if the unit has one.
	OutOfLine *Copy

	bareName string
}

// Copy is code that was compiled from a function, on its own or inlined.
type Copy struct {
	Function *Function
	Caller   *Copy      // nil unless it is inlined
	From     event.Line // where Caller calls it
	Entry    uint64
	Ranges   []Range

	inlined []*Copy
}

// tree is the functions of a unit.
type tree struct {
	scopes    []scope // by offset
	spans     spans[*Copy]
	discarded []uint64    // the sizes of the functions that the linker left at address 0
	dropped   []*Function // those that the linker has left out
	byOrigin  map[reference]*Function
	resolved  bool
	pending   []pendingCopy
}

// pendingCopy is a copy whose function and call site have not been looked up.
type pendingCopy struct {
	*Copy
	entry *dwarf.Entry
}

// scope is an entry that qualifies the names inside it.
type scope struct {
	start, end dwarf.Offset
	name       string
	outer      int // an index, or -1
}

// Far beyond what compilers write. They end the cycles and the deep recursion of a damaged file.
const (
	maxNesting    = 4096
	maxReferences = 16
)

const attrMIPSLinkageName dwarf.Attr = 0x2007 // before version 4

func (u *unit) copyAt(address uint64) (inlined *Copy) {
	holds := func(c *Copy) bool {
		return slices.ContainsFunc(c.Ranges, func(r Range) bool { return r.holds(address) })
	}
	for c := u.functions().spans.at(address); c != nil; {
		i := slices.IndexFunc(c.inlined, holds)
		if i < 0 {
			break
		}
		c = c.inlined[i]
		inlined = c
	}
	return inlined
}

// walked returns the unit's tree with its scopes, which is all that other units need of it.
func (u *unit) walked() *tree {
	if u.tree == nil {
		u.tree = &tree{byOrigin: map[reference]*Function{}}
		u.try(u.walk)
	}
	return u.tree
}

// functions returns the unit's tree in full.
func (u *unit) functions() *tree {
	u = u.whole()
	t := u.walked()
	if !t.resolved {
		t.resolved = true
		u.try(u.resolve)
		t.pending = nil
	}
	return t
}

func (u *unit) walk() error {
	type level struct {
		copy  *Copy
		scope int
	}
	t := u.tree
	r, err := u.reader(dwarf.Offset(u.root))
	if err != nil {
		return err
	}
	open := []level{{scope: -1}}
	// An entry takes at least a byte, but the reader can stall at a damaged end.
	for range u.end - u.start {
		e, err := r.Next()
		if e == nil {
			return err
		}
		inner := open[len(open)-1]
		if e.Tag == 0 {
			open = open[:max(len(open)-1, 1)]
			continue
		}
		for i := inner.scope; i >= 0; i = t.scopes[i].outer {
			t.scopes[i].end = e.Offset
		}
		if e.Tag == dwarf.TagSubprogram || e.Tag == dwarf.TagInlinedSubroutine {
			inner.copy, err = u.addCopy(e, inner.copy)
			if err != nil {
				return err
			}
		}
		if !e.Children {
			continue
		}
		if name := u.scopeName(e); name != "" {
			t.scopes = append(t.scopes, scope{e.Offset, e.Offset, name, inner.scope})
			inner.scope = len(t.scopes) - 1
		}
		if len(open) == maxNesting {
			return errors.New("its entries nest too deeply")
		}
		open = append(open, inner)
	}
	return errCutShort
}

func (u *unit) scopeName(e *dwarf.Entry) string {
	name := u.text(e, dwarf.AttrName)
	switch e.Tag {
	case dwarf.TagNamespace:
		return cmp.Or(name, "(anonymous namespace)")
	case dwarf.TagClassType, dwarf.TagStructType, dwarf.TagUnionType:
		return cmp.Or(name, "{unnamed type}")
	case dwarf.TagSubprogram:
		return name
	}
	return ""
}

// addCopy returns nil for an entry with no code.
func (u *unit) addCopy(e *dwarf.Entry, caller *Copy) (*Copy, error) {
	if e.Tag == dwarf.TagSubprogram {
		caller = nil
	} else if caller == nil {
		return nil, nil
	}
	ranges, err := u.ranges(e)
	if err != nil {
		return nil, err
	}
	if caller == nil && e.Val(dwarf.AttrLowpc) != nil && (len(ranges) == 0 || !u.file.isCode(ranges[0].Start)) {
		u.tree.pending = append(u.tree.pending, pendingCopy{new(Copy), e})
		return nil, nil
	}
	if len(ranges) == 0 {
		return nil, nil
	}
	c := &Copy{Caller: caller, Entry: ranges[0].Start, Ranges: ranges}
	if entry, ok := e.Val(dwarf.AttrEntrypc).(uint64); ok && caller != nil {
		c.Entry = entry
	}
	if caller != nil {
		caller.inlined = append(caller.inlined, c)
	} else if !u.file.isCode(c.Entry) {
		return nil, nil
	}
	u.tree.pending = append(u.tree.pending, pendingCopy{c, e})
	return c, nil
}

func (u *unit) resolve() (err error) {
	var kept []span[*Copy]
	t := u.tree
	for _, c := range t.pending {
		c.Function, err = u.functionOf(c.entry)
		if err != nil {
			return err
		}
		switch {
		case c.Ranges == nil:
			t.dropped = append(t.dropped, c.Function)
		case c.Caller != nil:
			c.From = u.callSite(c.entry)
		case c.Entry == 0 && !u.file.zero.has(c.Function, c.Ranges[0].End):
			t.dropped = append(t.dropped, c.Function)
			t.discarded = append(t.discarded, c.Ranges[0].End)
		default:
			c.Function.OutOfLine = cmp.Or(c.Function.OutOfLine, c.Copy)
			for _, r := range c.Ranges {
				if r.Start != 0 || c.Entry == 0 {
					kept = append(kept, span[*Copy]{r, c.Copy})
				}
			}
		}
	}
	t.spans = disjoint(kept)
	return nil
}

// functionOf gathers what a copy's entry, its abstract origin and their declaration say. After
// link-time optimisation those are in other units.
func (u *unit) functionOf(e *dwarf.Entry) (*Function, error) {
	origin, isCopy := u.follow(e, dwarf.AttrAbstractOrigin)
	if !isCopy {
		origin = reference{u, e.Offset}
	}
	if f := u.tree.byOrigin[origin]; f != nil {
		return f, nil
	}
	f := new(Function)
	u.tree.byOrigin[origin] = f
	var linkageName string
	for range maxReferences {
		f.bareName = cmp.Or(f.bareName, u.text(e, dwarf.AttrName))
		linkageName = cmp.Or(linkageName, u.text(e, dwarf.AttrLinkageName, attrMIPSLinkageName))
		f.Declared = u.completed(f.Declared, e)
		next, refers := u.referenceOf(e)
		if !refers {
			f.Name = linkageName
			if f.Name == "" && f.bareName != "" {
				f.Name = u.walked().qualified(f.bareName, e.Offset)
			}
			return f, nil
		}
		u = next.unit
		if u == nil {
			break
		}
		var err error
		e, err = u.entry(next.offset)
		if err != nil {
			return nil, err
		}
	}
	return nil, errors.New("a function's references lead nowhere")
}

func (t *tree) qualified(name string, at dwarf.Offset) string {
	i := sort.Search(len(t.scopes), func(i int) bool { return t.scopes[i].start >= at }) - 1
	for ; i >= 0; i = t.scopes[i].outer {
		if at <= t.scopes[i].end {
			name = t.scopes[i].name + "::" + name
		}
	}
	return name
}
