package integration

import (
	"fmt"
	"testing"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/sqldriver"
)

func TestWithLocation(t *testing.T) {
	e := newEnv(t).with(t, func(c *chnative.Config) { c.Settings = chnative.Settings{"session_timezone": "Asia/Tokyo"} })
	in := chnative.WithLocation(must(time.LoadLocation("America/St_Johns")))
	const (
		at    = "toDateTime(1700000000)"
		shown = "2023-11-14 18:43:20 -0330 NST"
		text  = "2023-11-14T18:43:20-03:30"
	)
	for _, c := range []struct{ expression, asAny, asText string }{
		{at, shown, text},
		{"toDateTime64(1700000000.5, 1, 'Europe/Paris')", "2023-11-14 18:43:20.5 -0330 NST", "2023-11-14T18:43:20.5-03:30"},
		{"toLowCardinality(toNullable(" + at + "))", shown, text},
		{at + "::Dynamic", shown, text},
		{"[" + at + "]", "[" + shown + "]", "['" + text + "']"},
		{"map('k', " + at + ")", "map[k:" + shown + "]", "{'k':'" + text + "'}"},
		// The SQL's own text and dates stay in the session's zone.
		{"toString(" + at + ")", "2023-11-15 07:13:20", "2023-11-15 07:13:20"},
	} {
		query := "SELECT " + c.expression
		var value any
		var text string
		check(t, e.db.QueryRowContext(chnative.Context(e.ctx, in), query).Scan(&value))
		check(t, e.db.QueryRow(query, in).Scan(sqldriver.Scan(&text)))
		equal(t, []string{fmt.Sprint(value), text}, []string{c.asAny, c.asText})
		equal(t, []string{fmt.Sprint(one[any](e, query, in)), one[string](e, query, in)}, []string{c.asAny, c.asText})
	}
	equal(t, one[time.Time](e, "SELECT "+at, in).String(), shown)
	equal(t, one[time.Time](e, "SELECT toDate('2023-11-15')", in).Format(time.DateOnly), "2023-11-15")
	equal(t, one[time.Time](e, "SELECT "+at).Location().String(), "Asia/Tokyo")

	var totals time.Time
	all[time.Time](e, "SELECT max("+at+") FROM numbers(1) GROUP BY number WITH TOTALS", in, chnative.WithTotals(func(t time.Time) { totals = t }))
	equal(t, totals.String(), shown)

	table := e.table("at DateTime")
	check(t, chnative.Insert(e.ctx, e.client, table, []string{"1970-01-01 09:00:01"}, in))
	must(e.db.Exec("INSERT INTO "+table+" VALUES (?)", "1970-01-01 09:00:02", in))
	e.holds("SELECT toUInt32(at) FROM "+table+" ORDER BY at", "1\n2")
}
