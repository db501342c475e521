// Package bounded provides a cache that cannot grow without end.
package bounded

import "sync"

const capacity = 4096

// A Cache remembers values that are costly to make but can be made again.
// The zero Cache is ready, and safe for concurrent use.
type Cache[K comparable, V any] struct {
	mu      sync.RWMutex
	entries map[K]V
}

// Get returns the value stored for key.
func (c *Cache[K, V]) Get(key K) (V, bool) {
	c.mu.RLock()
	v, ok := c.entries[key]
	c.mu.RUnlock()
	return v, ok
}

// Put stores a value. A full cache starts afresh: programs that fill it are
// rare, and tracking use would slow every Get.
func (c *Cache[K, V]) Put(key K, v V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil || len(c.entries) >= capacity {
		c.entries = map[K]V{}
	}
	c.entries[key] = v
}

// Load returns the value stored for key, or builds and stores it.
func (c *Cache[K, V]) Load(key K, build func() (V, error)) (V, error) {
	if v, ok := c.Get(key); ok {
		return v, nil
	}
	v, err := build()
	if err == nil {
		c.Put(key, v)
	}
	return v, err
}
