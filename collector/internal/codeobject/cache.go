package codeobject

import "sync"

// A generation holds about this many bytes, and two are kept.
const generationBytes = 2 << 20

// parsed is what one file said. A malformed file is remembered too, so that it costs once.
type parsed struct {
	code    Code
	entries []entry
	err     error
}

type cacheKey struct {
	file       identity
	kernelName string // an archive is read for one binary at a time
}

// cache forgets the files that went unused while a whole generation filled.
type cache struct {
	mu         sync.Mutex
	young, old map[cacheKey]parsed
	bytes      int
}

func (c *cache) get(key cacheKey) (parsed, bool) {
	c.mu.Lock()
	found, young := c.young[key]
	older, old := c.old[key]
	c.mu.Unlock()
	if old && !young {
		c.put(key, older)
		return older, true
	}
	return found, young
}

func (c *cache) put(key cacheKey, p parsed) {
	size := 320 + len(key.kernelName) + 48*len(p.entries)
	for _, group := range p.code.Groups {
		size += 48 * len(group.Targets)
	}
	if m := p.code.marker; m != nil {
		size += len(m.kernelName)
		for _, path := range m.searchPaths {
			size += len(path)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.young == nil || c.bytes+size > generationBytes {
		c.young, c.old, c.bytes = map[cacheKey]parsed{}, c.young, 0
	}
	c.young[key] = p
	c.bytes += size
}
