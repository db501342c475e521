package integration

import (
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/internal/valuetext"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/sqldriver"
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
			if !strings.HasPrefix(raw, text+"\t") && !strings.HasPrefix(raw, text+"\n") {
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

// readsAsText checks AsText, and strings of what is in brackets, against the server's output.
func (f fixture) readsAsText() []chnative.Row {
	f.Helper()
	query := "SELECT * FROM " + f.name + " ORDER BY id"
	want := f.tabSeparated(query)
	rows := all[chnative.Row](f.env, query, chnative.AsText())
	equal(f, len(rows), len(want))
	for i, row := range rows {
		for j, value := range row.Values {
			if value != want[i][j] {
				f.Fatalf("%v\n got: %q\nwant: %q", row.Types()[j], value, want[i][j])
			}
		}
	}
	plain := must(f.db.Query(query, chnative.AsText()))
	defer plain.Close()
	wrapped := must(f.db.Query(query))
	defer wrapped.Close()
	for i, row := range rows {
		texts := make([]sql.NullString, 2*len(row.Values))
		var plainDests, wrappedDests []any
		for j := range row.Values {
			plainDests = append(plainDests, &texts[2*j])
			wrappedDests = append(wrappedDests, sqldriver.Scan(&texts[2*j+1]))
		}
		plain.Next()
		wrapped.Next()
		check(f, errors.Join(plain.Scan(plainDests...), wrapped.Scan(wrappedDests...)))
		for j, t := range row.Types() {
			asText, asString := must(texts[2*j].Value()), must(texts[2*j+1].Value())
			if asText != want[i][j] || valuetext.IsComposite(t.Base()) && asString != want[i][j] {
				f.Fatalf("%v through database/sql is %q and %q, want %q", t, asText, asString, want[i][j])
			}
		}
	}
	return rows
}

// takesText copies the table as text, through both APIs. Text does not say which
// type a value in a Variant, a Dynamic or JSON has, nor which bits a NaN has, so
// those need only print the same.
func (f fixture) takesText(rows []chnative.Row) {
	f.Helper()
	asRows := func(to string) error { return chnative.Insert(f.ctx, f.client, to, rows) }
	if !untyped.MatchString(f.structure) && !strings.Contains(fmt.Sprint(rows), "nan") {
		f.copied("as Rows of text", "*", asRows)
		f.copied("as strings in Go's spelling", "*", func(to string) error { return f.copyStrings(to, len(rows[0].Values)) })
		return
	}
	to := f.table(f.structure)
	check(f, asRows(to))
	const raw = " ORDER BY id FORMAT TSVRaw"
	f.holds("SELECT * FROM "+to+raw, f.http("SELECT * FROM "+f.name+raw))
}

var untyped = regexp.MustCompile(`Variant|Dynamic|JSON|Geometry`)

// copyStrings copies the table through strings and a batch of database/sql.
func (f fixture) copyStrings(to string, columns int) error {
	rows := must(f.db.Query("SELECT * FROM " + f.name))
	defer rows.Close()
	tx := must(f.db.Begin())
	insert := must(tx.Prepare("INSERT INTO " + to + " VALUES (?" + strings.Repeat(", ?", columns-1) + ")"))
	texts := make([]any, columns)
	dests := make([]any, columns)
	for i := range texts {
		texts[i] = new(*string)
		dests[i] = sqldriver.Scan(texts[i])
	}
	for rows.Next() {
		check(f, rows.Scan(dests...))
		check(f, errorOf(insert.Exec(texts...)))
	}
	return errors.Join(rows.Err(), tx.Commit())
}

func (f fixture) passesAsText() {
	f.Helper()
	f.takesText(f.readsAsText())
}

func TestEveryTypePassesAsText(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	samples := slices.Clone(extraTypes)
	for _, typ := range documentedTypes(t) {
		if typ.Base().Kind != native.KindNothing {
			samples = append(samples, sample{"Tuple(" + typ.String() + ")", fmt.Sprintf("tuple(CAST(%s, $$%v$$))", someValue(typ), typ)})
		}
	}
	var typed, others []sample
	for _, s := range samples {
		if untyped.MatchString(s.typ) {
			others = append(others, s)
		} else {
			typed = append(typed, s)
		}
	}
	e.fixture("", 0, typed, 20).passesAsText()
	e.fixture("", 0, others, 20).passesAsText()
}

func TestRandomStructuresPassAsText(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	for seed := 1; seed <= scaled(25, 600); seed++ {
		e.run(fmt.Sprint(seed), func(e *env) {
			random := rand.New(rand.NewPCG(uint64(seed), 2))
			structure := e.http("SELECT generateRandomStructure(%d, %d) FORMAT TSVRaw", 1+random.IntN(12), seed)
			f := e.fixture(structure, seed, nil, 20)
			f.passesAsText()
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
	equal(t, fmt.Sprint(row.Types()), "[Map(String, UInt8) Array(DateTime) Nullable(Nothing) UInt64]")
	equal(t, totals["n"], any("1"))
	var n int
	check(t, row.Scan(nil, nil, nil, &n))
	equal(t, n, 1)

	row = one[chnative.Row](e, query, chnative.AsText(), chnative.WithLocation(time.FixedZone("", -3600)))
	equal(t, row.Values[1], any("['1969-12-31T23:00:00-01:00']"))

	const notFinite = `SELECT '{"a":"nan","b":["-inf",1e-7]}'::JSON(a Float64, b Array(Float32))`
	equal(t, one[chnative.Row](e, notFinite, chnative.AsText()).Values, e.tabSeparated(notFinite)[0])
	equal(t, one[[]int](e, "SELECT [1]", chnative.AsText()), []int{1})
}

func TestTextInEveryZone(t *testing.T) {
	t.Parallel()
	e := newEnv(t).with(t, func(c *chnative.Config) { c.Settings = chnative.Settings{"session_timezone": "America/St_Johns"} })
	e.httpSettings = url.Values{"session_timezone": {"America/St_Johns"}}
	const instant = "1700000000 + id * 1000003"
	e.fixture("", 0, []sample{
		{"DateTime", instant},
		{"Array(DateTime)", "[" + instant + "]"},
		{"DateTime('Fixed/UTC+05:45:00')", instant},
		{"Map(DateTime('Asia/Tokyo'), DateTime64(3, 'Fixed/UTC-09:30:00'))", "map(" + instant + ", " + instant + ")"},
	}, 20).passesAsText()

	at := one[time.Time](e, "SELECT toDateTime(0, 'Fixed/UTC+05:45:00')")
	equal(t, at.Format(time.RFC3339), "1970-01-01T05:45:00+05:45")
	twice := e.table("times Array(DateTime('Europe/Berlin'))")
	fails(t, chnative.Insert(e.ctx, e.client, twice, []string{"['2024-10-27 02:30:00']"}), "twice", "offset")
}

func TestTextAsPeopleTypeIt(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	table := e.table("n Array(UInt8), m Map(String, Tuple(Bool, Nullable(Date))), d Array(Dynamic)")
	type row struct{ N, M, D string }
	check(t, chnative.Insert(e.ctx, e.client, table, []row{{" [ 1, 2, ] ", "{ 'it''s' : (TRUE, null) }", "[1, 0.5, '2024-03-05']"}}))
	fails(t, chnative.Insert(e.ctx, e.client, table, []row{{"[]", "{}", "[]"}, {"[300]", "{}", "[]"}}), "row 1", `"n"`, "300", "out of range")
	fails(t, chnative.Insert(e.ctx, e.client, table, []row{{"[]", `{"a": (true, NULL)}`, "[]"}}), "single quotes")
	e.holds("SELECT n, m, arrayMap(x -> dynamicType(x), d) FROM "+table, "[1,2]\t{'it\\'s':(true,NULL)}\t['Int64','Float64','String']")
	equal(t, one[row](e, "SELECT * FROM "+table), row{"[1,2]", `{'it\'s':(true,NULL)}`, "[1,0.5,'2024-03-05']"})

	// These read into a string before the others did, and keep their spelling.
	type scalars struct{ At, Big, Doc string }
	equal(t, one[scalars](e, `SELECT toDateTime(0, 'UTC') AS at, 1e21 AS big, '{"a":"/"}'::JSON AS doc`), scalars{"1970-01-01T00:00:00Z", "1e+21", `{"a":"/"}`})
}

func TestAConsoleKeepsItsSessionWhenItKillsAQuery(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	session := must(e.client.Acquire(e.ctx))
	defer session.Release()
	check(t, session.Exec(e.ctx, "CREATE TEMPORARY TABLE kept AS SELECT 7 AS n"))
	var id string
	var failure error
	for _, err := range chnative.Query[chnative.Row](e.ctx, session, "SELECT sleepEachRow(0.01) FROM system.numbers SETTINGS max_block_size = 1",
		chnative.WithQueryIDFunc(func(own string) { id = own })) {
		failure = err
		e.exec("KILL QUERY WHERE query_id = ?", id)
	}
	fails(t, failure, "394")
	equal(t, must(chnative.QueryOne[int](e.ctx, session, "SELECT n FROM kept")), 7)
}
