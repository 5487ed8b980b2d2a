package symbolize

import (
	"container/list"
	"sync"
)

// Cache shares parsed symbol files between jobs that may run at once. It keeps
// the most recently used, so its memory does not grow with the number of jobs.
// The zero Cache is empty; a nil one keeps nothing.
type Cache struct {
	mu      sync.Mutex
	entries map[cacheKey]*list.Element
	recent  list.List // of *cacheEntry, the latest first
	symbols int
}

const cachedSymbols = 1 << 19

type cacheKey struct{ kind, roots, file string }

// parsed is the content of a symbol file.
type parsed interface{ Len() int }

type cacheEntry struct {
	key       cacheKey
	once      sync.Once
	content   parsed
	err       error
	consulted []string
	weight    int
}

func (c *Cache) entry(key cacheKey) *cacheEntry {
	if c == nil {
		return new(cacheEntry)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[cacheKey]*list.Element{}
	}
	if c.entries[key] == nil {
		c.entries[key] = c.recent.PushFront(&cacheEntry{key: key})
	}
	c.recent.MoveToFront(c.entries[key])
	return c.entries[key].Value.(*cacheEntry)
}

// weigh counts a loaded entry, and drops old ones to make room.
func (c *Cache) weigh(e *cacheEntry, symbols int) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if kept := c.entries[e.key]; kept != nil && kept.Value == e {
		const overhead = 16
		e.weight = min(symbols+overhead, cachedSymbols/2)
		c.symbols += e.weight
	}
	for c.symbols > cachedSymbols {
		old := c.recent.Remove(c.recent.Back()).(*cacheEntry)
		delete(c.entries, old.key)
		c.symbols -= old.weight
	}
}

// load runs read, unless another job has. Either way, every path that read passes
// to consult is recorded as one that this library depends on.
func load[T parsed](l *Library, key cacheKey, read func(consult func(path string)) (T, error)) (T, error) {
	e := l.sharing.Cache.entry(key)
	e.once.Do(func() {
		e.content, e.err = read(func(path string) {
			e.consulted = append(e.consulted, path)
			l.consult(path)
		})
		l.sharing.Cache.weigh(e, e.content.Len())
	})
	for _, path := range e.consulted {
		l.consult(path)
	}
	return e.content.(T), e.err
}
