package integration

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/native"
)

// tabSeparated returns the server's text of each value of a query, with nil for NULL.
func (e *env) tabSeparated(query string) (rows [][]any) {
	e.Helper()
	for line := range strings.Lines(e.raw(query + " FORMAT TSV")) {
		var row []any
		for cell := range strings.SplitSeq(strings.TrimSuffix(line, "\n"), "\t") {
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	// TSV escapes scalars, and leaves what is in brackets as it is. TSVRaw tells which each is.
	raw := e.raw(query + " FORMAT TSVRaw")
	for _, row := range rows {
		for i, cell := range row {
			text := cell.(string)
			if !strings.HasPrefix(raw, text) || !strings.Contains("\t\n", raw[len(text):len(text)+1]) {
				text = sqltext.Token{Kind: sqltext.String, Text: "'" + text + "'"}.Value()
			}
			if !strings.HasPrefix(raw, text) {
				e.Fatalf("%q is %.100q in TSVRaw", cell, raw)
			}
			raw = raw[len(text)+1:]
			row[i] = text
			if cell == `\N` {
				row[i] = nil
			}
		}
	}
	return rows
}

// readsAsText checks AsText against the server's output.
func (f fixture) readsAsText() []chnative.Row {
	f.Helper()
	query := "SELECT * FROM " + f.name + " ORDER BY id"
	want := f.tabSeparated(query)
	rows := all[chnative.Row](f.env, query, chnative.AsText())
	equal(f, len(rows), len(want))
	for i, row := range rows {
		for j, value := range row.Values {
			if value != want[i][j] {
				f.Fatalf("%v\n got: %q\nwant: %q", f.structure, value, want[i][j])
			}
		}
	}
	return rows
}

func TestTheTextOfEveryTypeIsTheServers(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	samples := extraTypes
	for _, typ := range documentedTypes(t) {
		if typ.Base().Kind != native.KindNothing {
			samples = append(samples, sample{"Tuple(" + typ.String() + ")", fmt.Sprintf("tuple(CAST(%s, $$%v$$))", someValue(typ), typ)})
		}
	}
	for _, extra := range samples {
		e.run(extra.typ, func(e *env) { e.fixture("", 0, []sample{extra}, 20).readsAsText() })
	}
}

func TestTheTextOfRandomStructuresIsTheServers(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	for seed := 1; seed <= scaled(40, 2000); seed++ {
		e.run(fmt.Sprint(seed), func(e *env) {
			random := rand.New(rand.NewPCG(uint64(seed), 2))
			structure := e.http("SELECT generateRandomStructure(%d, %d) FORMAT TSVRaw", 1+random.IntN(12), seed)
			f := e.fixture(structure, seed, nil, 20)
			f.readsAsText()
			e.http("DROP TABLE %s", f.name)
		})
	}
}

func TestAsTextKeepsTypesAndFollowsOptions(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	const query = "SELECT map('b', 1, 'a', 2, 'b', 3) AS m, [toDateTime(0)] AS times, NULL AS none, count() AS n GROUP BY m, times WITH TOTALS"
	var totals chnative.Record
	row := all[chnative.Row](e, query, chnative.AsText(), chnative.Settings{"session_timezone": "Asia/Tokyo"},
		chnative.WithTotals(func(r chnative.Record) { totals = r }))[0]
	equal(t, row.Values, []any{"{'b':1,'a':2,'b':3}", "['1970-01-01 09:00:00']", nil, "1"})
	equal(t, totals["n"], any("1"))

	row = one[chnative.Row](e, query, chnative.AsText(), chnative.WithLocation(time.FixedZone("", -3600)))
	equal(t, row.Values[1], any("['1969-12-31T23:00:00-01:00']"))
	equal(t, one[[]int](e, "SELECT [1]", chnative.AsText()), []int{1})
}
