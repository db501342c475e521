//go:build unix

package main

import (
	"encoding/json"
	"math/rand/v2"

	"github.com/ClickHouse/ch-go/proto"
)

// The settings with which ch-go and clickhouse-go can read a JSON column.
const (
	jsonAsText    = "output_format_native_write_json_as_string"
	jsonFlattened = "output_format_native_use_flattened_dynamic_and_json_serialization"
)

type documentRow struct {
	ID  uint64
	Doc map[string]any
}

type documentColumns struct {
	ID  []uint64
	Doc []map[string]any
}

var documents = table[documentRow, documentColumns]{
	name:      "JSON",
	rows:      25_000,
	peerBlock: 4_096,
	structure: "ID UInt64, Doc JSON",
	hasJSON:   true,
	generate: func(i int, random *rand.Rand) documentRow {
		return documentRow{uint64(i), map[string]any{
			"event": pick(random, words),
			"count": random.Int64N(1000),
			"score": float64(random.IntN(1000)) + 0.5,
			"ok":    random.IntN(2) == 0,
			"user":  map[string]any{"id": random.Int64N(1e6), "plan": pick(random, services[:3])},
		}}
	},
	sum: func(r documentRow) uint64 {
		event := r.Doc["event"]
		if wrapped, ok := event.(interface{ Any() any }); ok {
			event = wrapped.Any()
		}
		return r.ID + uint64(len(r.Doc)+len(r.Doc["user"].(map[string]any))) + textSum(event.(string))
	},
	row: func(c *documentColumns, i int) documentRow {
		return documentRow{c.ID[i], c.Doc[i]}
	},
	add: func(c *documentColumns, r *documentRow) {
		c.ID = append(c.ID, r.ID)
		c.Doc = append(c.Doc, r.Doc)
	},
	mapping: func() mapping[documentRow, documentColumns] {
		var id proto.ColUInt64
		var doc proto.ColJSONStr
		return mapping[documentRow, documentColumns]{
			columns: columnsOf("ID", &id, "Doc", &doc),
			get: func(i int) documentRow {
				r := documentRow{ID: id[i]}
				check(json.Unmarshal(doc.Str.RowBytes(i), &r.Doc))
				return r
			},
			put: func(r *documentRow) {
				id.Append(r.ID)
				doc.AppendBytes(must(json.Marshal(r.Doc)))
			},
			load: func(c *documentColumns) {
				c.ID = id
				for i := range id {
					c.Doc = append(c.Doc, nil)
					check(json.Unmarshal(doc.Str.RowBytes(i), &c.Doc[i]))
				}
			},
			store: func(c *documentColumns) {
				id = c.ID
				for _, document := range c.Doc {
					doc.AppendBytes(must(json.Marshal(document)))
				}
			},
		}
	},
}

// documentTexts are the documents as text, which the peers leave for the server to parse.
var documentTexts = table[textRow, textColumns]{
	name:      "JSON text",
	rows:      documents.rows,
	peerBlock: 4_096,
	structure: "ID UInt64, Body JSON",
	generate: func(i int, random *rand.Rand) textRow {
		return textRow{uint64(i), string(must(json.Marshal(documents.generate(i, random).Doc)))}
	},
	sum: longStrings.sum,
	row: longStrings.row,
	add: longStrings.add,
	mapping: func() mapping[textRow, textColumns] {
		var id proto.ColUInt64
		var body proto.ColJSONStr
		return mapping[textRow, textColumns]{
			columns: columnsOf("ID", &id, "Body", &body),
			put: func(r *textRow) {
				id.Append(r.ID)
				body.Append(r.Body)
			},
		}
	},
}
