package chnative_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/internal/rowcodec"
	"github.com/chnative/chnative/internal/statement"
	"github.com/chnative/chnative/native"
)

type logRow struct {
	At      time.Time
	ID      uint64
	Service string
	Level   string
	Message string
	Trace   uuid.UUID
	Took    float64
	Status  *int32
}

var logSchema = must(native.NewBlock(`at DateTime64(9), id UInt64, service LowCardinality(String), level Enum8('debug' = 1, 'info' = 2, 'error' = 3),
	message String, trace UUID, took Float64, status Nullable(Int32)`))

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func logRows(n int) []logRow {
	random := rand.New(rand.NewPCG(1, 1))
	rows := make([]logRow, n)
	services, levels := strings.Fields("gateway auth search billing inventory"), strings.Fields("debug info error")
	for i := range rows {
		rows[i] = logRow{time.Unix(1e9, int64(i)*999).UTC(), uint64(i), services[random.IntN(5)], levels[random.IntN(3)], fmt.Sprintf("%050d", i), uuid.UUID{byte(i)}, float64(i), nil}
		if random.IntN(10) > 0 {
			rows[i].Status = new(int32(i))
		}
	}
	return rows
}

func seqOf[T any](rows ...T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for i := 0; i < len(rows) && yield(rows[i], nil); i++ {
		}
	}
}

func fileOf[T any](schema *native.Block, rows []T) []byte {
	var file bytes.Buffer
	w := native.NewWriter(&file)
	for block, err := range chnative.Encode(schema, seqOf(rows...)) {
		must(0, w.WriteBlock(must(block, err)))
	}
	return file.Bytes()
}

func rowsOf[T any](file []byte) iter.Seq2[T, error] {
	return chnative.Decode[T](native.NewReader(bytes.NewReader(file)).Blocks())
}

func collect[T any](rows iter.Seq2[T, error]) (all []T, err error) {
	for row, err := range rows {
		if err != nil {
			return all, err
		}
		all = append(all, row)
	}
	return all, nil
}

func drain[T any](values iter.Seq2[T, error]) (err error) {
	for _, err = range values {
	}
	return err
}

func TestAFileOfManyBlocks(t *testing.T) {
	want := logRows(40_000)
	file := fileOf(logSchema, want)
	var got []logRow
	for row, err := range rowsOf[logRow](file) {
		got = append(got, must(row, err))
	}
	if !reflect.DeepEqual(got, want) {
		t.Error("the rows came back changed")
	}
	if err := drain(rowsOf[logRow](file[:len(file)-1])); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a cut file gives %v", err)
	}
}

func TestEncodeOfNothingYieldsTheHeader(t *testing.T) {
	block := must(native.NewReader(bytes.NewReader(fileOf(logSchema, []logRow{}))).ReadBlock())
	if len(block.Fields) != len(logSchema.Fields) || block.Rows() != 0 {
		t.Errorf("the block is %+v", block)
	}
}

func encodeSlice[T any](schema *native.Block, rows []T) {
	send(must(rowcodec.EncodeSlice(rowcodec.Target{Header: schema}, rows)), nil)
}

// send goes through the blocks as an insert does, and writes them if there is a writer.
func send(encoded *rowcodec.Encoded, w *native.Writer) {
	defer encoded.Release()
	for block, err := range encoded.Blocks() {
		must(0, err)
		if w != nil {
			must(0, w.WriteBlock(block))
		}
	}
}

func TestHotPathsRarelyAllocate(t *testing.T) {
	rows := logRows(100_000)
	file := fileOf(logSchema, rows)
	for name, run := range map[string]func(){
		"Decode": func() { must(0, drain(rowsOf[logRow](file))) },
		"Encode": func() { must(0, drain(chnative.Encode(logSchema, seqOf(rows...)))) },
		"Slice":  func() { encodeSlice(logSchema, rows) },
	} {
		if perRow := testing.AllocsPerRun(3, run) / float64(len(rows)); perRow > 0.03 {
			t.Errorf("%s makes %.3f allocations a row", name, perRow)
		}
	}
}

// heldBy returns the heap that one of the rows keeps alive.
func heldBy[T any](file []byte) int {
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before := heap()
	var kept T
	for row, err := range rowsOf[T](file) {
		kept = must(row, err)
	}
	defer runtime.KeepAlive([]any{kept, file})
	return heap() - before
}

func TestAKeptRowHoldsOnToLittle(t *testing.T) {
	// One block, as a server could send it.
	file := func(structure string, value any) []byte {
		encoder := must(rowcodec.NewEncoder[rowcodec.Row](rowcodec.Target{Header: must(native.NewBlock(structure))}))
		for range 1000 {
			must(0, encoder.Add(&rowcodec.Row{Values: []any{value}}))
		}
		var out bytes.Buffer
		must(0, native.NewWriter(&out).WriteBlock(encoder.Block()))
		return out.Bytes()
	}
	long := strings.Repeat("x", 10_000)
	texts := file("v String", long)
	for name, held := range map[string]int{
		"string":   heldBy[string](texts),
		"*string":  heldBy[*string](texts),
		"any":      heldBy[any](texts),
		"*struct":  heldBy[*struct{ V string }](texts),
		"Row":      heldBy[chnative.Row](texts),
		"[]string": heldBy[[]string](file("v Array(String)", []string{long})),
		"JSON":     heldBy[map[string]any](file("v JSON", map[string]any{"a": long})),
	} {
		if held > 256<<10 {
			t.Errorf("a %s of 10 kB holds on to %d kB", name, held/1000)
		}
	}
}

func perRow(b *testing.B, rows int, run func()) {
	b.ReportAllocs()
	for b.Loop() {
		run()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/unit")
}

type logColumns struct {
	At                      []time.Time
	ID                      []uint64
	Service, Level, Message []string
	Trace                   []uuid.UUID
	Took                    []float64
	Status                  []*int32
}

func (c *logColumns) add(more logColumns) {
	for field, list := range reflect.ValueOf(c).Elem().Fields() {
		list.Set(reflect.AppendSlice(list, reflect.ValueOf(more).FieldByIndex(field.Index)))
	}
}

// A fileQuerier answers every query with the blocks of a file.
type fileQuerier struct {
	chnative.Querier
	file []byte
}

func (q fileQuerier) Blocks(context.Context, string, ...any) iter.Seq2[*native.Block, error] {
	return native.NewReader(bytes.NewReader(q.file)).Blocks()
}

func BenchmarkLogRows(b *testing.B) {
	rows := logRows(200_000)
	file := fileOf(logSchema, rows)
	b.Run("Slice", func(b *testing.B) { perRow(b, len(rows), func() { encodeSlice(logSchema, rows) }) })
	b.Run("Encode", func(b *testing.B) {
		perRow(b, len(rows), func() { must(0, drain(chnative.Encode(logSchema, seqOf(rows...)))) })
	})
	pointers := make([]*logRow, len(rows))
	for i := range rows {
		pointers[i] = new(rows[i])
	}
	b.Run("SliceOfPointers", func(b *testing.B) { perRow(b, len(rows), func() { encodeSlice(logSchema, pointers) }) })
	b.Run("EncodePointers", func(b *testing.B) {
		perRow(b, len(rows), func() { must(0, drain(chnative.Encode(logSchema, seqOf(pointers...)))) })
	})
	var columns logColumns
	var lists []chnative.Row
	var records []chnative.Record
	for c, err := range chnative.QueryColumns[logColumns](b.Context(), fileQuerier{file: file}, "") {
		columns.add(must(c, err))
	}
	b.Run("EncodeColumns", func(b *testing.B) {
		perRow(b, len(rows), func() { send(must(rowcodec.EncodeColumns(rowcodec.Target{Header: logSchema}, columns)), nil) })
	})
	columns = logColumns{}
	b.Run("SliceOfRows", func(b *testing.B) {
		lists = must(collect(rowsOf[chnative.Row](file)))
		perRow(b, len(rows), func() { encodeSlice(logSchema, lists) })
	})
	b.Run("EncodeRows", func(b *testing.B) {
		lists = must(collect(rowsOf[chnative.Row](file)))
		perRow(b, len(rows), func() { must(0, drain(chnative.Encode(logSchema, seqOf(lists...)))) })
	})
	lists = nil
	b.Run("SliceOfRecords", func(b *testing.B) {
		must(0, json.Unmarshal(must(json.Marshal(must(collect(rowsOf[chnative.Record](file))))), &records))
		perRow(b, len(rows), func() { encodeSlice(logSchema, records) })
	})
	rows, pointers, records = nil, nil, nil
	b.Run("DecodeColumns", func(b *testing.B) {
		perRow(b, 200_000, func() { must(0, drain(chnative.QueryColumns[logColumns](b.Context(), fileQuerier{file: file}, ""))) })
	})
	b.Run("DecodeRecord", func(b *testing.B) { perRow(b, 200_000, func() { must(0, drain(rowsOf[chnative.Record](file))) }) })
	b.Run("ScanRow", func(b *testing.B) {
		var r logRow
		perRow(b, 200_000, func() {
			for row, err := range rowsOf[chnative.Row](file) {
				must(0, must(row, err).Scan(&r.At, &r.ID, &r.Service, &r.Level, &r.Message, &r.Trace, &r.Took, &r.Status))
			}
		})
	})
	b.Run("DecodePointers", func(b *testing.B) { perRow(b, 200_000, func() { must(0, drain(rowsOf[*logRow](file))) }) })
	b.Run("DecodeRow", func(b *testing.B) { perRow(b, 200_000, func() { must(0, drain(rowsOf[chnative.Row](file))) }) })
	b.Run("Blocks", func(b *testing.B) {
		perRow(b, 200_000, func() { must(0, drain(native.NewReader(bytes.NewReader(file)).Blocks())) })
	})
	b.Run("Decode", func(b *testing.B) { perRow(b, 200_000, func() { must(0, drain(rowsOf[logRow](file))) }) })
}

// BenchmarkScaling shows that ten times the work costs about the same for each unit.
func BenchmarkScaling(b *testing.B) {
	roundTrip := func(structure string, rows []chnative.Row) func() {
		return func() { must(0, drain(rowsOf[chnative.Row](fileOf(must(native.NewBlock(structure)), rows)))) }
	}
	numbered := func(n int, format string) (all []string) {
		for i := range n {
			all = append(all, fmt.Sprintf(format, i))
		}
		return all
	}
	for _, n := range []int{500, 5000} {
		object := map[string]any{}
		var ownPaths []chnative.Row
		for _, path := range numbered(n, "k%d") {
			object[path] = path
			ownPaths = append(ownPaths, chnative.Row{Values: []any{map[string]any{path: 1}}})
		}
		names := numbered(n, "c%d")
		backward := slices.Clone(names)
		slices.Reverse(backward)
		values := slices.Repeat([]any{"v"}, n)
		reordered := slices.Repeat([]chnative.Row{{Columns: names, Values: values}, {Columns: backward, Values: values}}, 10)
		rows := logRows(100 * n)
		sql := "INSERT INTO t VALUES " + strings.Join(numbered(n, "($a%d$b, '', ? /* ? */)"), ", ")
		for _, c := range []struct {
			name  string
			units int
			run   func()
		}{
			{"rows", len(rows), func() { must(0, drain(rowsOf[logRow](fileOf(logSchema, rows)))) }},
			{"columns", n, roundTrip(strings.Join(numbered(n, "c%d String"), ","), slices.Repeat([]chnative.Row{{Values: slices.Repeat([]any{"v"}, n)}}, 20))},
			{"columns in another order", n, roundTrip(strings.Join(numbered(n, "c%d String"), ","), reordered)},
			{"paths in a row", n, roundTrip("j JSON", slices.Repeat([]chnative.Row{{Values: []any{object}}}, 20))},
			{"a path for each row", n, roundTrip("j JSON", ownPaths)},
			{"statement", n, func() { statement.Parse(sql) }},
		} {
			b.Run(fmt.Sprint(c.name, "/", c.units), func(b *testing.B) { perRow(b, c.units, c.run) })
		}
	}
}
