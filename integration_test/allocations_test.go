//go:build !race

package integration

import (
	"fmt"
	"testing"

	"github.com/chnative/chnative"
)

func TestAllocations(t *testing.T) {
	e := newEnv(t)
	const rows = 100_000
	many := make([]cell[string], rows)
	table := e.tableWith("id UInt32, v String", "Null")
	query := fmt.Sprintf("SELECT number AS id, toString(id) AS v FROM numbers(%d)", rows)
	for name, c := range map[string]struct {
		most float64
		run  func() error
	}{
		"a one-row query": {30, func() error {
			return errorOf(chnative.QueryOne[cell[string]](e.ctx, e.client, "SELECT ? AS id, 'a' AS v", 1))
		}},
		"a one-row insert": {55, func() error { return chnative.Insert(e.ctx, e.client, table, many[:1]) }},
		"a large query":    {rows / 100, func() error { return errorOf(chnative.QueryAll[cell[string]](e.ctx, e.client, query)) }},
		"a large insert":   {rows / 100, func() error { return chnative.Insert(e.ctx, e.client, table, many) }},
		"a large scan": {rows / 20, func() error {
			result := must(e.db.Query(query))
			defer result.Close()
			var id uint64
			var v string
			for result.Next() {
				if err := result.Scan(&id, &v); err != nil {
					return err
				}
			}
			return result.Err()
		}},
	} {
		if got := testing.AllocsPerRun(20, func() { check(t, c.run()) }); got > c.most {
			t.Errorf("%s makes %v allocations, want at most %v", name, got, c.most)
		}
	}
}
