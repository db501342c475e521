package chnative_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"math"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/native"
)

func ExampleRecord() {
	var records []chnative.Record
	if err := json.Unmarshal([]byte(`[{"id": 1, "at": 1709632800000}, {"id": 2, "tags": ["a"], "debug": true}]`), &records); err != nil {
		log.Fatal(err)
	}
	schema, err := native.NewBlock("id UInt32, at DateTime64(3), tags Array(String)")
	if err != nil {
		log.Fatal(err)
	}
	each := func(yield func(chnative.Record, error) bool) {
		for _, record := range records {
			if !yield(record, nil) {
				return
			}
		}
	}
	// Insert takes the same options, and gives a missing key the column's DEFAULT.
	blocks := chnative.Encode(schema, each, chnative.WithTimeUnit(time.Millisecond), chnative.IgnoreUnknownColumns())
	for record, err := range chnative.Decode[chnative.Record](blocks) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(record)
	}
	// Output:
	// map[at:2024-03-05 10:00:00 +0000 UTC id:1 tags:[]]
	// map[at:1970-01-01 00:00:00 +0000 UTC id:2 tags:[a]]
}

func ExampleRow_Scan() {
	row := chnative.Row{Values: []any{uint64(3), "gateway"}} // as Query[chnative.Row] yields them
	var count int
	var service string
	if err := row.Scan(&count, &service); err != nil {
		log.Fatal(err)
	}
	fmt.Println(service, count)
	// Output: gateway 3
}

func ExampleRow_MarshalJSON() {
	text, err := json.Marshal(chnative.Row{
		Columns: []string{"ratio", "hash", "bytes"},
		Values:  []any{math.NaN(), uint64(1) << 63, []uint8{1, 2}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(text))
	// Output: {"ratio":null,"hash":"9223372036854775808","bytes":[1,2]}
}

func ExampleQueryColumns() {
	ctx := context.Background()
	client, err := chnative.Open(ctx, "clickhouse://localhost")
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	type Series struct {
		At    []time.Time
		Value []float64
	}
	var sum float64
	for series, err := range chnative.QueryColumns[Series](ctx, client, "SELECT at, value FROM metrics") {
		if err != nil {
			log.Print(err)
			return
		}
		for _, value := range series.Value {
			sum += value
		}
	}
	fmt.Println(sum)
}
