// Package bounded provides a cache whose memory is limited.
package bounded

import (
	"cmp"
	"sync"
)

const (
	defaultMaxBytes = 16 << 20
	// entryBytes is about what the map itself takes for an entry.
	entryBytes = 128
)

// A Cache remembers values that are costly to make but can be made again.
// The zero Cache is ready, and safe for concurrent use.
type Cache[K comparable, V any] struct {
	// MaxBytes limits the sum of the entries' sizes. Zero means 16 MiB.
	MaxBytes int

	mu      sync.RWMutex
	entries map[K]entry[V]
	bytes   int
}

type entry[V any] struct {
	value V
	bytes int
}

// Get returns the value stored for key.
func (c *Cache[K, V]) Get(key K) (V, bool) {
	c.mu.RLock()
	e, ok := c.entries[key]
	c.mu.RUnlock()
	return e.value, ok
}

// Add stores a value, unless it is larger than the whole cache. Bytes is about
// how much memory the key and the value keep alive.
//
// Room is made by dropping entries at random, since tracking use would slow every Get.
func (c *Cache[K, V]) Add(key K, value V, bytes int) {
	limit := cmp.Or(c.MaxBytes, defaultMaxBytes)
	bytes += entryBytes
	if bytes > limit {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[K]entry[V]{}
	}
	c.remove(key)
	for other := range c.entries {
		if c.bytes+bytes <= limit {
			break
		}
		c.remove(other)
	}
	c.entries[key] = entry[V]{value, bytes}
	c.bytes += bytes
}

func (c *Cache[K, V]) remove(key K) {
	c.bytes -= c.entries[key].bytes
	delete(c.entries, key)
}
