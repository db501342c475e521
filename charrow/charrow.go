// Package charrow turns blocks into Apache Arrow records and back, a column at
// a time, and without copying where the layouts agree.
//
//	records, err := charrow.NewReader(client.Blocks(ctx, "SELECT * FROM events"))
//	err = client.InsertBlocks(ctx, "events", charrow.Blocks(records, nil))
//
// # Types
//
//	Integers to 64 bits, floats, Bool   the same; BFloat16 is float32
//	String, Enum                        utf8; a String that is not UTF-8 is an error
//	FixedString, UUID, IPv6             fixed-size binary
//	Integers of 128 and 256 bits        fixed-size binary, little-endian
//	IPv4                                uint32
//	AggregateFunction                   binary
//	Decimal                             decimal128 or decimal256
//	Date, Date32                        date32
//	DateTime, DateTime64                timestamp, in the column's zone
//	Time, Time64, Interval to a second  duration; longer intervals are int64
//	Nullable, LowCardinality            the inner type, nullable for Nullable
//	Array, QBit, Tuple, Map, Variant    list, list, struct, map, dense union
//	Nothing                             null
//
// Dynamic and JSON have no Arrow type: select toString(x) instead. Each field
// keeps its ClickHouse type in its metadata, under [TypeKey].
package charrow

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/chnative/chnative/native"
)

// TypeKey is the key of a field's ClickHouse type in its metadata.
const TypeKey = "clickhouse.type"

// NewReader returns blocks as records. It waits for the first block, which gives
// the schema. Releasing the reader ends the sequence, and so cancels a query.
//
// As always in Arrow, a record is valid until the next unless it is retained.
func NewReader(blocks iter.Seq2[*native.Block, error]) (array.RecordReader, error) {
	r := new(reader)
	r.references.Store(1)
	r.pull, r.stop = iter.Pull2(blocks)
	r.first, r.err, _ = r.pull()
	if r.err == nil {
		r.schema, r.err = schemaOf(r.first)
	}
	if r.err != nil {
		r.stop()
		return nil, r.err
	}
	return r, nil
}

type reader struct {
	references atomic.Int64
	pull       func() (*native.Block, error, bool)
	stop       func()
	first      *native.Block // until Next takes it
	schema     *arrow.Schema
	record     arrow.RecordBatch
	exporter   exporter
	err        error
}

func (r *reader) Schema() *arrow.Schema          { return r.schema }
func (r *reader) RecordBatch() arrow.RecordBatch { return r.record }
func (r *reader) Record() arrow.RecordBatch      { return r.record }
func (r *reader) Err() error                     { return r.err }
func (r *reader) Retain()                        { r.references.Add(1) }

func (r *reader) Release() {
	if r.references.Add(-1) == 0 {
		r.releaseRecord()
		r.stop()
	}
}

func (r *reader) releaseRecord() {
	if r.record != nil {
		r.record.Release()
		r.record = nil
	}
	r.exporter.detachRetained()
}

func (r *reader) Next() bool {
	r.releaseRecord()
	block := r.first
	more := true
	r.first = nil
	for more && r.err == nil && (block == nil || block.Rows() == 0) {
		block, r.err, more = r.pull()
	}
	if more && r.err == nil {
		r.record, r.err = r.exporter.record(r.schema, block)
	}
	if r.err != nil {
		r.stop()
	}
	return r.record != nil
}

// Blocks returns records as blocks, for InsertBlocks or a native.Writer. A block
// is valid until the next, and must not be changed. It does not release records.
//
// A column has the type of the column of its name in schema, which may be nil;
// or else the type under [TypeKey]; or else the one nearest to its Arrow type.
// A value that the type cannot hold exactly is an error.
func Blocks(records array.RecordReader, schema *native.Block) iter.Seq2[*native.Block, error] {
	return func(yield func(*native.Block, error) bool) {
		header, err := headerOf(records.Schema(), schema)
		if err != nil {
			yield(nil, err)
			return
		}
		more := yield(header, nil)
		for more && err == nil && records.Next() {
			var block *native.Block
			if block, err = importRecord(header, records.RecordBatch()); err == nil {
				more = yield(block, nil)
			}
		}
		err = cmp.Or(err, records.Err())
		if err != nil && more {
			yield(nil, err)
		}
	}
}

func inColumn(name string, err error) error {
	return fmt.Errorf("charrow: column %q: %w", name, err)
}

// swapHalves converts UUIDs between their usual bytes and ClickHouse's two little-endian halves.
func swapHalves(uuids []byte) []byte {
	swapped := slices.Clone(uuids)
	for half := range slices.Chunk(swapped, 8) {
		slices.Reverse(half)
	}
	return swapped
}
