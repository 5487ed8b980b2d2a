package stack

import (
	"cmp"
	"path"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/isa"
	"emutrace/symbols"
)

// maxCopiedMappings limits the mappings that the forks of all living processes have copied.
const maxCopiedMappings = 1 << 22

// Space is an address space, with the stacks in it. A guest must not change it.
type Space struct {
	symbols.Space
	Number uint32

	pid   int64
	name  string // of its program
	image *image
	// isFirst is true of the program that was started, and of those that have taken its place.
	isFirst bool
	parent  int64 // a pid
	leader  *thread
	ending  string
	copied  int // mappings that its fork copied
	stacks  *stacks
	blamed  []string // where it may have met a fatal signal
}

// image is what is known of one program, whose blocks all processes that run it share.
type image struct {
	evidence   Evidence
	handlers   map[uint64]bool
	callPushes uint64
}

func (e *Engine) newImage(set isa.Set) *image {
	i := &image{evidence: e.traits.Evidence, handlers: map[uint64]bool{}}
	if set == isa.X86 {
		i.callPushes = 8
	}
	return i
}

// spaceOf returns nil, and fails, for a number that the stream has not introduced.
func (e *Engine) spaceOf(number uint32) *Space {
	space := e.spaces[number]
	if space == nil {
		e.refuse("there is no space %d", number)
	}
	return space
}

func (e *Engine) newSpace(n *execution.Note) {
	space := &Space{Number: n.Space, pid: int64(n.Other), image: e.newImage(e.start.Set), isFirst: e.lastPID == 0}
	space.stacks = newStacks(e, space)
	if e.start.Guest != execution.Android {
		space.pid = e.nextPID()
	}
	switch parent := e.spaces[uint32(n.Value)]; {
	case parent == nil:
	case n.Kind == execution.Execute:
		space.parent = parent.pid
		space.isFirst = parent.isFirst
		space.image = e.newImage(isa.Set(n.Other))
		space.name = n.Text
		e.endProcess(parent, "executed "+n.Text)
	default:
		space.parent = parent.pid
		space.Space = *parent.Fork()
		space.name = parent.name
		space.copied = space.Len()
		space.image = parent.image
	}
	e.spaces[n.Space] = space
	e.methods.changes++
	e.mappings += space.copied + 1
	if e.mappings > maxCopiedMappings {
		e.fail(diag.OverLimit("too many mappings in all processes", maxCopiedMappings, "", "trace a shorter run"))
	}
}

// endProcess notes how a process has ended, in a run that has several.
func (e *Engine) endProcess(space *Space, how string) {
	space.ending = how
	if space.leader != nil && e.err() == nil {
		e.table.EndProcess(space.leader.id, how)
	}
}

func (e *Engine) freeSpace(space *Space) {
	e.mappings -= space.copied + 1
	delete(e.spaces, space.Number)
}

func (e *Engine) nextPID() int64 {
	e.lastPID++
	return e.lastPID
}

func (e *Engine) mapFile(r *execution.Map) {
	space := e.spaceOf(r.Space)
	if space == nil {
		return
	}
	m := r.Mapping()
	if r.Unmaps {
		space.Unmap(m.Start, m.End)
	} else {
		space.Map(m)
	}
	isListed := e.start.Guest == execution.Android || e.start.Guest == execution.Process && m.Path != ""
	if e.Mapped != nil && !r.Unmaps && isListed {
		e.Mapped(space.pid, m)
	}
	e.spaceHasChanged(space)
}

func (e *Engine) spaceHasChanged(space *Space) {
	e.methods.changes++
	if space.Len() > execution.MaxMappings {
		e.fail(execution.ErrTooManyMappings)
	}
}

func (e *Engine) startProgram(space *Space, file string, entry uint64) {
	space.name = cmp.Or(space.name, path.Base(file))
	if e.images[file] == nil {
		e.images[file] = space.image
	}
	space.image = e.images[file]
	if space.pid == 1 && e.names.Locate(&space.Space, entry).Name == "" {
		e.table.Warn(path.Base(file) + " is stripped, so its code is named by offset; give a build with symbols as --elf")
	}
}
