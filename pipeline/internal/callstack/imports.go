package callstack

// This file follows a call of an imported function: through stubs and a lazy-binding resolver, to the code that
// the caller has asked for by name.

// ask tells of the name by which a site is about to be entered for the first time.
func (m *Machine) ask(name string, to *Site) {
	if name != "" && !to.Stub && !to.Binds && m.Asked != nil {
		m.Asked(to.Location, name)
	}
}

// enterResolver opens the resolver's frame. That is a stub too, and remembers what was asked for.
func (t *Thread) enterResolver(to *Site) {
	t.m.methodAt(to, true)
	resolver := *to
	resolver.Stub = true
	resolver.Import = t.Top().Site.Import
	t.replaceTop(&resolver, byStub)
}

// leaveStub gives the innermost frame's place to its target.
func (t *Thread) leaveStub(to *Site) {
	switch name := t.Top().Site.Import; {
	case to.Stub && to.Import == "" && name != "":
		// A PLT in two parts goes on to the second while the function is not yet bound.
		second := *to
		second.Import = name
		to = &second
	case !to.named:
		t.m.ask(name, to)
	}
	t.replaceTop(to, byStub)
}

// jumpThroughSlot notes what a block that ends in such a jump asks for.
func (t *Thread) jumpThroughSlot(from, to *Site) {
	if top := t.Top(); top.Site.Stub && top.function == from.ID {
		top.Site = from // Thumb code enters a PLT entry before the block that has its slot
	} else if !to.named {
		t.m.ask(from.Import, to)
	}
}
