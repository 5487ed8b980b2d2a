package profile

import "emutrace/pipeline/internal/event"

// This file lets threads of one name share their call paths, which bounds the memory that thousands of them take.

// pool is the threads that have begun with one name, and share a node.
type pool struct {
	name    string
	node    NodeID
	threads int
}

// manyPaths take about 40 MB.
const manyPaths = 1 << 19

// NewPoolingBuilder returns a Builder for an output that need not tell thousands of threads apart.
func NewPoolingBuilder(table *event.Table) *Builder {
	b := NewTotallingBuilder(table)
	b.pathsBeforePools = manyPaths
	return b
}

// NewTotallingBuilder returns a Builder for the totals of a summary, which tell no threads apart.
func NewTotallingBuilder(table *event.Table) *Builder {
	b := NewBuilder(table)
	b.pools = map[string]*pool{}
	return b
}

func (b *Builder) addThread(id event.ThreadID) NodeID {
	if b.pools == nil || len(b.Nodes) < b.pathsBeforePools {
		return b.addNode(Node{Method: NoMethod, Thread: id})
	}
	name := b.Table.Thread(id).Title()
	if b.pools[name] == nil {
		b.pools[name] = &pool{name: name, node: b.addNode(Node{Method: NoMethod, Thread: id})}
	}
	b.pooled[id] = b.pools[name]
	b.pools[name].threads++
	return b.pools[name].node
}
