package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chnative/chnative"
)

func TestLimitsAreAdjustableAndNamed(t *testing.T) {
	e := newEnv(t)
	createSparse(e)
	const megabytes = "SELECT repeat('x', 100) FROM numbers(30000)"
	deep := "SELECT " + strings.Repeat("[", 100) + "1" + strings.Repeat("]", 100)
	for _, c := range []struct{ key, value, query string }{
		{"max_block_bytes", "1000000", megabytes},
		{"max_block_bytes", "1000000", "SELECT repeat(toString(number), 100000), arrayJoin(range(100)) FROM numbers(2)"},
		{"max_frame_size", "500000", megabytes},
		{"max_depth", "99", deep},
	} {
		e.exec(c.query)
		limited := e.with(t, func(config *chnative.Config) {
			*config = *must(chnative.ParseDSN(config.DSN() + "?" + c.key + "=" + c.value))
		})
		rejects(limited, c.key, c.query)
		rejects(limited, c.value, c.query)
		limited.works()
	}
}

func TestFiveThousandColumns(t *testing.T) {
	e := newEnv(t)
	row := chnative.Row{}
	var structure []string
	for i := range 5000 {
		row.Columns = append(row.Columns, fmt.Sprint("c", i))
		row.Values = append(row.Values, uint16(i))
		structure = append(structure, row.Columns[i]+" UInt16")
	}
	table := e.table(strings.Join(structure, ", "))
	check(t, chnative.Insert(e.ctx, e.client, table, []chnative.Row{row}))
	e.holds("SELECT c0, c4999 FROM "+table, "0\t4999")
	equal(t, one[chnative.Row](e, "SELECT * FROM "+table), row)
}
