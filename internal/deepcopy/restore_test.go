package deepcopy

import (
	"math"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/chnative/chnative/internal/rowcodec"
	"github.com/chnative/chnative/native"
)

type Embedded struct{ Inner []string }

type stored struct {
	Embedded
	Bytes, Nullable []byte
	Names           []string
	Counts          map[string]int64
	Status          *int
	Ratio           *float64
	// No column gives these back as they were.
	Padded  []byte
	Rounded *float64
	Times   []time.Time
	Nested  [][]string
	Months  []time.Month
}

var storedColumns = []string{
	"inner", "Array(String)", "bytes", "String", "nullable", "Nullable(String)", "names", "Array(LowCardinality(String))",
	"counts", "Map(String, Nullable(Int8))", "status", "Nullable(UInt16)", "ratio", "Nullable(Float64)",
	"padded", "FixedString(4)", "rounded", "Nullable(Float32)", "times", "Array(DateTime)", "nested", "Array(Array(String))", "months", "Array(String)",
}

// storedRow returns a row that is full, has nils, or has empty values.
func storedRow(n int) *stored {
	switch n % 3 {
	case 0:
		return new(stored)
	case 1:
		return &stored{Bytes: []byte{}, Nullable: []byte{}, Names: []string{}, Counts: map[string]int64{}, Status: new(0)}
	}
	return &stored{
		Embedded{[]string{"i"}}, []byte{byte(n)}, []byte{0}, []string{"b", "a"}, map[string]int64{"x": -1, "y": 0}, new(n), new(math.Pi),
		[]byte{1}, new(0.1), []time.Time{time.Unix(1, 2)}, [][]string{nil, {}}, []time.Month{time.March},
	}
}

func TestRestoreGivesBackWhatDetachLeft(t *testing.T) {
	header := new(native.Block)
	for i := 0; i < len(storedColumns); i += 2 {
		columnType, err := native.ParseType(storedColumns[i+1])
		if err != nil {
			t.Fatal(err)
		}
		header.Fields = append(header.Fields, native.Field{Name: storedColumns[i], Column: native.NewColumn(columnType)})
	}
	encoder, err := rowcodec.NewEncoder[*stored](rowcodec.Target{Header: header})
	if err != nil {
		t.Fatal(err)
	}
	copier := New[*stored](encoder.Block())
	if len(copier.encoded) != 6 {
		t.Errorf("%d fields are left to the block, want 6", len(copier.encoded))
	}
	rows := &List[*stored]{Pool: new(sync.Pool)}
	for n := range 2 * chunkRows {
		given := storedRow(n)
		if err := encoder.Add(&given); err != nil {
			t.Fatal(err)
		}
		kept := rows.Extend()
		*kept = given
		copier.Detach(kept)
		for _, field := range reflect.ValueOf(given).Elem().Fields() {
			if field.Kind() == reflect.Slice || field.Kind() == reflect.Map {
				field.Clear()
			} else if field.Kind() == reflect.Pointer && !field.IsNil() {
				field.Elem().SetZero()
			}
		}
		clear(given.Inner)
	}
	copier.Restore(rows, encoder.Block())
	for n := range rows.Len() {
		if got := *rows.At(n); !reflect.DeepEqual(got, storedRow(n)) {
			t.Fatalf("row %d is %#v", n, got)
		}
	}
}

func TestAnIgnoredFieldIsNotRestoredFromAnotherColumn(t *testing.T) {
	type row struct{ TAGS, Tags []string }
	header, err := native.NewBlock("tags Array(String), Tags Array(String)")
	if err != nil {
		t.Fatal(err)
	}
	encoder, err := rowcodec.NewEncoder[row](rowcodec.Target{
		Header:      header,
		DefaultKind: func(column string) string { return map[string]string{"Tags": "ALIAS"}[column] },
		Options:     rowcodec.Options{IgnoreUnknownColumns: true},
	})
	if err != nil {
		t.Fatal(err)
	}
	copier := New[row](encoder.Block())
	given := row{[]string{"stored"}, []string{"ignored"}}
	if err := encoder.Add(&given); err != nil {
		t.Fatal(err)
	}
	rows := &List[row]{Pool: new(sync.Pool)}
	kept := rows.Extend()
	*kept = given
	copier.Detach(kept)
	copier.Restore(rows, encoder.Block())
	if !reflect.DeepEqual(*kept, given) {
		t.Errorf("the row is %v, want %v", *kept, given)
	}
}

func TestAListReusesOnlyClearedChunks(t *testing.T) {
	list := List[int]{Pool: new(sync.Pool)}
	for _, length := range []int{1, 3*chunkRows + 5, chunkRows, 7, 0, 2 * chunkRows} {
		list.Clear()
		for list.Len() < length {
			row := list.Extend()
			if *row != 0 {
				t.Fatalf("a new row is %d", *row)
			}
			*row = list.Len()
		}
		if list.Len() != length || length > 0 && *list.At(length - 1) != length {
			t.Errorf("at length %d, the list has %d rows", length, list.Len())
		}
	}
}
