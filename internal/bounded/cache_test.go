package bounded

import (
	"sync"
	"testing"
)

func TestTheSizeStaysWithinTheLimit(t *testing.T) {
	c := Cache[int, int]{MaxBytes: 10 * (1000 + entryBytes)}
	var group sync.WaitGroup
	for worker := range 4 {
		group.Go(func() {
			for i := range 100 {
				c.Add(i, i+worker, 1000)
				c.Get(i)
			}
		})
	}
	group.Wait()
	if len(c.entries) != 10 || c.bytes != c.MaxBytes {
		t.Errorf("%d entries take %d bytes", len(c.entries), c.bytes)
	}
	c.Add(-1, 0, c.MaxBytes)
	if _, ok := c.Get(-1); ok || len(c.entries) != 10 {
		t.Error("an entry larger than the cache was stored, or drove others out")
	}
	c.Add(-2, 7, c.MaxBytes-entryBytes)
	if got, _ := c.Get(-2); got != 7 || len(c.entries) != 1 {
		t.Errorf("an entry as large as the cache is %d, among %d", got, len(c.entries))
	}
}
