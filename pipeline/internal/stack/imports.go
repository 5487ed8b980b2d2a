package stack

// This file follows a call of an imported function: through stubs and a lazy-binding resolver, to the code that
// the caller has asked for by name.

// ask tells of the name by which a block is about to be entered for the first time.
func (e *Engine) ask(name string, to *Block) {
	if name != "" && !to.Stub && !to.Binds {
		e.names.Ask(to.Location, name)
	}
}

// enterResolver opens the resolver's frame. That is a stub too, and remembers what was asked for.
func (t *thread) enterResolver(to *Block) {
	t.e.methodAt(to, true)
	resolver := *to
	resolver.Stub = true
	resolver.Import = t.stack.Top().Block.Import
	t.replaceTop(&resolver, byStub)
}

// leaveStub gives the innermost frame's place to its target.
func (t *thread) leaveStub(to *Block) {
	switch name := t.stack.Top().Block.Import; {
	case to.Stub && to.Import == "" && name != "":
		// A PLT in two parts goes on to the second while the function is not yet bound.
		second := *to
		second.Import = name
		to = &second
	case !to.named:
		t.e.ask(name, to)
	}
	t.replaceTop(to, byStub)
}

// jumpThroughSlot notes what a block that ends in such a jump asks for.
func (t *thread) jumpThroughSlot(from, to *Block) {
	if top := t.stack.Top(); top.Block.Stub && top.function == from.ID {
		top.Block = from // Thumb code enters a PLT entry before the block that has its slot
	} else if !to.named {
		t.e.ask(from.Import, to)
	}
}
