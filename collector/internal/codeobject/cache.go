package codeobject

import "sync"

// A generation holds about this many bytes, and two are kept.
const generationBytes = 2 << 20

// parsed is the content of one file. A malformed file is remembered too, so that it is read only once.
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
	size := len(key.kernelName) + p.estimateBytes()

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.young == nil || c.bytes+size > generationBytes {
		c.old = c.young
		c.young = map[cacheKey]parsed{}
		c.bytes = 0
	}
	c.young[key] = p
	c.bytes += size
}

func (p parsed) estimateBytes() int {
	const fileBytes, targetBytes = 320, 48
	size := fileBytes + targetBytes*len(p.entries)
	for _, group := range p.code.Groups {
		size += targetBytes * len(group.Targets)
	}
	if m := p.code.marker; m != nil {
		size += len(m.kernelName)
		for _, path := range m.searchPaths {
			size += len(path)
		}
	}
	return size
}
