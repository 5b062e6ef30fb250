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

// compileCached compiles a pattern, or takes the result from the cache. It spends the same steps either way, so
// that a template passes its limits on every run or on none.
func compileCached[K comparable, V any](
	r *run, known *cache[K, V], key K, pattern string, compile func() (V, error),
) (V, error) {
	r.spend(8 + 2*len(pattern))
	if v, ok := known.get(key); ok {
		return v, nil
	}
	v, err := compile()
	if err == nil && len(pattern) <= maxCachedText {
		known.put(key, v)
	}
	return v, err
}
