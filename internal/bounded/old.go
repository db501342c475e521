package bounded

// Put is Add without a size.
func (c *Cache[K, V]) Put(key K, v V) { c.Add(key, v, 4096) }

// Load is GetOrBuild without a size.
func (c *Cache[K, V]) Load(key K, build func() (V, error)) (V, error) {
	return c.GetOrBuild(key, func() (V, int, error) {
		v, err := build()
		return v, 4096, err
	})
}
