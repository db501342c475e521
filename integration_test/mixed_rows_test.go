package integration

import (
	"database/sql"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/chnative/chnative"
)

// Encoding uses what it has learnt from earlier rows, and lets rows wait for
// later ones. These tests are about a row that is not like its neighbours.

func TestBatchRowsAtTheEdges(t *testing.T) {
	e := newEnv(t)
	type row struct {
		ID    int
		I8    int
		U32   int64
		I16   uint
		I64   uint64
		U64   int
		At    time.Time
		Nanos *time.Time
		Text  *string
		Null  sql.Null[int]
	}
	table := e.table("id UInt16, i8 Int8, u32 UInt32, i16 Int16, i64 Int64, u64 UInt64, at DateTime, nanos Nullable(DateTime64(9)), text Nullable(String), null Nullable(UInt8)")
	batch := must(chnative.NewBatch[row](e.ctx, e.client, table))
	last := time.Unix(0, math.MaxInt64)
	good := []row{
		{},
		{I8: -128, U32: math.MaxUint32, I16: math.MaxInt16, I64: math.MaxInt64, U64: math.MaxInt, Null: sql.Null[int]{V: 255, Valid: true}},
		{I8: 127, At: time.Unix(math.MaxUint32, 0), Nanos: &last},
		{At: time.Unix(0, 0), Null: sql.Null[int]{V: -1}},
	}
	bad := []row{
		{I8: 128}, {I8: -129}, {U32: -1}, {U32: math.MaxUint32 + 1}, {I16: math.MaxInt16 + 1}, {I16: math.MaxUint}, {I64: math.MaxInt64 + 1}, {U64: -1},
		{At: time.Unix(-1, 0)}, {At: time.Unix(math.MaxUint32+1, 0)}, {Nanos: new(last.Add(1))}, {Null: sql.Null[int]{V: 256, Valid: true}},
	}
	var text string
	for i := range 2000 {
		// Most rows are the ordinary first one, so that some windows fill.
		r := good[0]
		if i < 100 || i%700 == 0 {
			r = good[i%len(good)]
			fails(t, batch.Append(bad[i%len(bad)]), fmt.Sprintf("row %d", i), "out of range")
		}
		text = fmt.Sprint(i)
		r.ID = i
		r.Text = &text
		check(t, batch.Append(r))
	}
	text = "changed"
	check(t, batch.Send(e.ctx))
	e.holds("SELECT count(), uniqExact(id), countIf(text = toString(id)) FROM "+table, "2000\t2000\t2000")
	e.holds("SELECT id % 4, i8, u32, i16, i64, u64, toUInt32(at), toUnixTimestamp64Nano(nanos), `null` FROM "+table+" WHERE id < 100 GROUP BY ALL ORDER BY 1", strings.Join([]string{
		"0\t0\t0\t0\t0\t0\t0\t\\N\t\\N",
		"1\t-128\t4294967295\t32767\t9223372036854775807\t9223372036854775807\t0\t\\N\t255",
		"2\t127\t0\t0\t0\t0\t4294967295\t9223372036854775807\t\\N",
		"3\t0\t0\t0\t0\t0\t0\t\\N\t\\N",
	}, "\n"))
}

func TestMapsWhoseKeysChange(t *testing.T) {
	e := newEnv(t)
	type row struct {
		Typed     map[string]int
		Reflected map[int8]int
	}
	table := e.table("typed Map(String, Int64), reflected Map(Int8, Int64)")
	check(t, chnative.Insert(e.ctx, e.client, table, []row{
		{map[string]int{"b": 1, "a": 2}, map[int8]int{2: 1, -1: 2}},
		{map[string]int{"b": 3, "a": 4}, nil},
		{map[string]int{"c": 5, "a": 6}, map[int8]int{3: 3, 1: 4, 2: 5}},
		{map[string]int{"c": 7, "a": 8, "b": 9}, nil},
		{nil, nil},
		{map[string]int{"": 0}, nil},
	}))
	e.holds("SELECT * FROM "+table, "{'a':2,'b':1}\t{-1:2,2:1}\n{'a':4,'b':3}\t{}\n{'a':6,'c':5}\t{1:4,2:5,3:3}\n{'a':8,'b':9,'c':7}\t{}\n{}\t{}\n{'':0}\t{}")
}

func TestJSONWhoseShapeChanges(t *testing.T) {
	e := newEnv(t)
	type object = map[string]any
	docs := []object{
		{"a": 1, "b": object{"c": "x"}},
		{"a": "one", "b": object{"d": true}},
		{"a": object{"z": 2}, "b": 3},
		{"a": object{"z": 4}, "a-": 5, "a.y": 6},
		{"a": nil, "t": 7},
		{"a": 8, "t": nil},
	}
	want := `{"a":1,"b":{"c":"x"},"t":0}
{"a":"one","b":{"d":true},"t":0}
{"a":{"z":2},"b":3,"t":0}
{"a-":5,"a":{"y":6,"z":4},"t":0}
{"t":7}
{"a":8,"t":0}`
	// With two listed paths, the others travel as shared data.
	for _, column := range []string{"doc JSON(t UInt8)", "doc JSON(max_dynamic_paths = 2, t UInt8)"} {
		table := e.table(column)
		batch := must(chnative.NewBatch[object](e.ctx, e.client, table))
		for _, doc := range docs {
			check(t, batch.Append(doc))
			fails(t, batch.Append(object{"b": object{"c": 1}, "b.c": 2}), "b.c", "twice")
		}
		check(t, batch.Send(e.ctx))
		e.holds("SELECT doc FROM "+table+" SETTINGS output_format_json_quote_64bit_integers = 0", want)
		equal(t, strings.Join(all[string](e, "SELECT doc FROM "+table), "\n"), want)
	}
}

func TestJSONTextFromOneBuffer(t *testing.T) {
	e := newEnv(t)
	table := e.table("doc JSON(m Map(String, UInt8), SKIP s)")
	batch := must(chnative.NewBatch[[]byte](e.ctx, e.client, table))
	var buffer []byte
	var want []string
	for _, doc := range [][2]string{
		{`{"m":{"a":1,"b":2},"z":"x"}`, `{"m":{"a":1,"b":2},"z":"x"}`},
		{`{"m":{"a":3,"b":4},"z":"y"}`, `{"m":{"a":3,"b":4},"z":"y"}`},
		{`{"m":{"b":5,"b":6},"z":"w"}`, `{"m":{"b":6},"z":"w"}`},
		{`{"m":{"b":7,"c":8},"z":"v"}`, `{"m":{"b":7,"c":8},"z":"v"}`},
		{" {\n\t\"z\" : 1 , \"a\" : { \"s\" : -2.5e0 } , \"s\" : { \"t\" : 3 } }\r\n", `{"a":{"s":-2.5},"m":{},"z":1}`},
		{`{"a":{"b":1},"z":2,"a":{"c":3},"z":null}`, `{"a":{"c":3},"m":{}}`},
		{`{"l":[{"k":"a","o":{"p":[1,2]}},{"k":"b"}],"\u007a":"\"\u00e9\n"}`, `{"l":[{"k":"a","o":{"p":[1,2]}},{"k":"b"}],"m":{},"z":"\"é\n"}`},
	} {
		buffer = append(buffer[:0], doc[0]...)
		check(t, batch.Append(buffer))
		want = append(want, doc[1])
		for bad, cause := range map[string]string{`{"a":1`: "incomplete", `{"a":01}`: "'1' at offset 6", `{} 1`: "more follows", `[]`: "not a JSON object", `{"m":{"a":256}}`: "out of range"} {
			fails(t, batch.Append([]byte(bad)), cause)
		}
	}
	clear(buffer)
	check(t, batch.Send(e.ctx))
	e.holds("SELECT doc FROM "+table+" SETTINGS output_format_json_quote_64bit_integers = 0 FORMAT TSVRaw", strings.Join(want, "\n"))
}

func TestSQLRunsOfAPreparedInsertThatDiffer(t *testing.T) {
	e := newEnv(t)
	table := e.table("a UInt8, b UInt8")
	tx := must(e.db.Begin())
	bare := must(tx.Prepare("INSERT INTO " + table))
	swapped := must(tx.Prepare("INSERT INTO " + table + " VALUES ($2, $1)"))
	for range 2 {
		must(bare.Exec(1, 2))
		must(bare.Exec(3, 4))
		must(bare.Exec(sql.Named("b", 6), sql.Named("a", 5)))
		fails(t, errorOf(bare.Exec(7, 256)), "out of range")
		fails(t, errorOf(bare.Exec(7)), "1 values")
		fails(t, errorOf(bare.Exec(7, chnative.Settings{})), "1 values")
		must(swapped.Exec(10, 9))
		must(swapped.Exec(12, 11))
	}
	check(t, tx.Commit())
	e.holds("SELECT groupArray(a), countIf(b = a + 1) FROM "+table, "[1,3,5,9,11,1,3,5,9,11]\t10")

	tx = must(e.db.Begin())
	bare = must(tx.Prepare("INSERT INTO " + table))
	must(bare.Exec(1, 2))
	_, err := bare.ExecContext(chnative.Context(e.ctx, chnative.Settings{"no_such_setting": 1}), 7, 8)
	fails(t, errors.Join(err, tx.Commit()), "no_such_setting")
}

func TestRowsBehindPointers(t *testing.T) {
	e := newEnv(t)
	type Extra struct {
		Small int
		Note  *string
	}
	type row struct {
		ID   uint32
		Name string
		Tags []string
		*Extra
	}
	const structure = "id UInt32, name String, tags Array(String), small UInt8, note Nullable(String)"
	table := e.table(structure)
	rows := make([]*row, 3000)
	for i := range rows {
		rows[i] = &row{uint32(i), fmt.Sprint(i), []string{"t"}, &Extra{Small: i % 256}}
		if i%2 == 0 {
			rows[i].Note = &rows[i].Name
		}
	}
	rows[2900].Small = 256
	fails(t, chnative.Insert(e.ctx, e.client, table, rows), "row 2900", "out of range")
	rows[2900].Small = 2900 % 256
	rows[1].Extra = nil
	check(t, chnative.Insert(e.ctx, e.client, table, rows))
	e.holds("SELECT countIf(name = toString(id)), countIf(small = id % 256), countIf(note = name) FROM "+table, "3000\t2999\t1500")
	batched := e.table(structure)
	reused := new(row)
	batch := must(chnative.NewBatch[*row](e.ctx, e.client, batched))
	for _, r := range rows {
		*reused = *r
		check(t, batch.Append(reused))
		fails(t, batch.Append(nil), "is nil")
	}
	check(t, batch.Send(e.ctx))
	e.holds("SELECT * FROM "+batched+" ORDER BY id", e.http("SELECT * FROM %s ORDER BY id", table))
	rows[1].Extra = new(Extra)
	equal(t, all[*row](e, "SELECT * FROM "+table+" ORDER BY id"), rows)
}

func TestNullsBehindPointersStayNull(t *testing.T) {
	e := newEnv(t)
	type Inner struct {
		Text   *string
		Number sql.Null[int32]
	}
	type row struct {
		ID    int
		Twice **int32
		*Inner
	}
	rows := make([]row, 300)
	for i := range rows {
		rows[i].ID = i
		switch i % 3 {
		case 1:
			rows[i].Twice = new(*int32)
			rows[i].Inner = new(Inner)
		case 2:
			rows[i].Twice = new(new(int32(0)))
			rows[i].Inner = &Inner{new(""), sql.Null[int32]{Valid: true}}
		}
	}
	for _, text := range []string{"Nullable(String)", "LowCardinality(Nullable(String))"} {
		table := e.table("id Int32, twice Nullable(Int32), number Nullable(Int32), text " + text)
		check(t, chnative.Insert(e.ctx, e.client, table, rows))
		check(t, chnative.InsertSeq(e.ctx, e.client, table, seqOf(rows...)))
		e.holds("SELECT id % 3 AS k, count(twice), count(number), count(text) FROM "+table+" GROUP BY k ORDER BY k",
			"0\t0\t0\t0\n1\t0\t0\t0\n2\t200\t200\t200")
	}
}

// A state has no length on the wire, so an empty one would shift all that follows it.
func TestAnAggregateStateCannotBeLeftEmpty(t *testing.T) {
	e := newEnv(t)
	for _, function := range []string{"sum", "topK(3)"} {
		table := e.table("state AggregateFunction(" + function + ", UInt64), n UInt64")
		batch := must(chnative.NewBatch[chnative.Row](e.ctx, e.client, table))
		fails(t, batch.Append(chnative.Row{Values: []any{nil, 1}}), `"state"`)
		fails(t, batch.Append(chnative.Row{Values: []any{[]byte{}, 1}}), "not one state")
		check(t, batch.Send(e.ctx))
		e.holds("SELECT count() FROM "+table, "0")
	}
}
