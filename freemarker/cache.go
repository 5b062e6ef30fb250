package freemarker

import "sync"

const (
	maxCacheEntries = 4096
	// maxCachedText is the longest pattern or path worth keeping.
	maxCachedText = 300
)

// cache is a map for keys that come from data, and so may never repeat. When full, it starts over.
type cache[K comparable, V any] struct {
	mu      sync.RWMutex
	entries map[K]V
}

func (c *cache[K, V]) get(key K) (V, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	v, ok := c.entries[key]
	return v, ok
}

func (c *cache[K, V]) put(key K, v V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil || len(c.entries) == maxCacheEntries {
		c.entries = map[K]V{}
	}
	c.entries[key] = v
}

// compiled returns what compile makes of a pattern, from the cache if it can. The steps that it
// costs do not depend on the cache, so a template meets its limits on every run or on none.
func compiled[K comparable, V any](
	r *run, c *cache[K, V], key K, pattern string, compile func() (V, error),
) (V, error) {
	r.spend(8 + 2*len(pattern))
	if v, ok := c.get(key); ok {
		return v, nil
	}
	v, err := compile()
	if err == nil && len(pattern) <= maxCachedText {
		c.put(key, v)
	}
	return v, err
}
