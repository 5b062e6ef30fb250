package render

import "sync"

// maxCached bounds a boundedCache.
const maxCached = 256

// A boundedCache is a map whose keys come from outside. When it is full, a new entry replaces any old one.
type boundedCache[K comparable, V any] struct {
	mu      sync.RWMutex // guards entries
	entries map[K]V
}

// get returns the entry for a key, which it makes if there is none. It remembers no error.
func (c *boundedCache[K, V]) get(key K, create func() (V, error)) (V, error) {
	c.mu.RLock()
	value, ok := c.entries[key]
	c.mu.RUnlock()
	if ok {
		return value, nil
	}
	value, err := create()
	if err != nil {
		return value, err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[K]V{}
	}
	for old := range c.entries {
		if len(c.entries) < maxCached {
			break
		}
		delete(c.entries, old)
	}
	c.entries[key] = value
	return value, nil
}
